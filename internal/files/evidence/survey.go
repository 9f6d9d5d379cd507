package evidence

import "math"

// A survey is what the first pass finds. Its pairs are of the original and of the copy.
type survey struct {
	count        int
	ranges       [2]interval
	bins         [2]counts // by the coarse part of a value's key
	largestError float64
	covered      coverage

	room [2][stripLen]float64
}

func newSurvey() *survey {
	return &survey{ranges: [2]interval{noInterval, noInterval}}
}

// Survey takes in a box of the first pass.
func (s *Study) Survey(box Box) {
	s.surveys.with(newSurvey, func(found *survey) {
		s.eachSheet(box, func(m sheet) {
			m.eachRow(&found.room, func(xs, ys []float64) {
				for i, x := range xs {
					if !math.IsNaN(x) {
						found.add(x, ys[i])
					}
				}
				if s.withPlots {
					found.covered.add(xs)
				}
			})
		})
	})
}

func (s *survey) add(x, y float64) {
	s.count++
	s.ranges[0].add(x)
	s.ranges[1].add(y)
	s.bins[0].add(keyOf(x)>>fineBits, 1)
	s.bins[1].add(keyOf(y)>>fineBits, 1)
	if size := math.Abs(y - x); size > s.largestError {
		s.largestError = size
	}
}

func (s *survey) merge(other *survey) {
	s.count, s.largestError = s.count+other.count, max(s.largestError, other.largestError)
	for file := range s.ranges {
		s.ranges[file] = s.ranges[file].join(other.ranges[file])
		s.bins[file].merge(&other.bins[file])
	}
	for k, count := range other.covered {
		s.covered[k] += count
	}
}

// scales are what the second pass needs of the first.
type scales struct {
	count  int
	ranges [2]interval
	ranks  [2][]rank // of the quantiles

	// Values are summed in a unit that is a power of two, so that no square overflows or vanishes.
	// The rest of these are in that unit.
	unit         float64
	span         interval // of both files
	largestError float64

	segmentLen int // for the spectra; zero for none
}

func (s *Study) endSurvey() *scales {
	whole := newSurvey()
	for _, share := range s.surveys.idle {
		whole.merge(share)
	}
	s.surveys.idle = nil
	known := new(scales)
	if known.count, known.ranges = whole.count, whole.ranges; whole.count == 0 {
		return known
	}
	span := whole.ranges[0].join(whole.ranges[1])
	_, exponent := math.Frexp(max(-span.low, span.high))
	known.unit = math.Ldexp(1, min(max(exponent, -1000), 1000))
	known.span = interval{span.low / known.unit, span.high / known.unit}
	known.largestError = whole.largestError / known.unit
	for file := range known.ranks {
		known.ranks[file] = ranksIn(&whole.bins[file], whole.count)
	}
	known.segmentLen = whole.covered.segmentLen(whole.count)
	return known
}

// HasValues reports, after the first pass, whether any value is valid in both files. The second needs one.
func (s *Study) HasValues() bool { return s.known().count > 0 }
