package evidence

import (
	"math"

	"github.com/gosz/gosz/codec"
)

// A tally is what the second pass finds, in the unit of the scales.
type tally struct {
	sums
	fine     [2]fineCounts
	profiles []profile // for each outer axis
	ssim     similarity
	plots    *plotTally // nil without plots

	room [2][stripLen]float64
	rows [2]row // the latest, and the one above
}

// A row is a strip's part of one, and then the next value if there is one.
type row struct{ values, errors [stripLen + 1]float64 }

// sums are of the values that are valid, and of the pairs of neighbours that are.
type sums struct {
	total                         total
	zeros                         [2]int // in each file
	zerosKept                     int
	offsets, offsetSquares        float64 // of the original, from the middle of its range
	errorSquares, offsetsByErrors float64

	pairs                  int     // along the rows
	pairSums, pairProducts float64 // of their errors

	slopeSquares, slopeErrorSquares float64 // of the differences along the rows and the columns
}

func (s *sums) merge(o sums) {
	s.total.merge(o.total)
	s.zeros, s.zerosKept = [2]int{s.zeros[0] + o.zeros[0], s.zeros[1] + o.zeros[1]}, s.zerosKept+o.zerosKept
	s.offsets, s.offsetSquares = s.offsets+o.offsets, s.offsetSquares+o.offsetSquares
	s.errorSquares, s.offsetsByErrors = s.errorSquares+o.errorSquares, s.offsetsByErrors+o.offsetsByErrors
	s.pairs, s.pairSums, s.pairProducts = s.pairs+o.pairs, s.pairSums+o.pairSums, s.pairProducts+o.pairProducts
	s.slopeSquares, s.slopeErrorSquares = s.slopeSquares+o.slopeSquares, s.slopeErrorSquares+o.slopeErrorSquares
}

// A total sums up some values of the original, and their errors.
type total struct {
	count                      int
	values, magnitudes, errors float64
}

func (t *total) add(value, miss float64) {
	t.merge(total{1, value, math.Abs(value), miss})
}

func (t *total) merge(o total) {
	t.count, t.values = t.count+o.count, t.values+o.values
	t.magnitudes, t.errors = t.magnitudes+o.magnitudes, t.errors+o.errors
}

// meanError is NaN where there are no values.
func (t total) meanError() float64 { return t.errors / float64(t.count) }

// drift returns the mean error in percent of the mean magnitude. It is NaN where the original is all zeros.
func (t total) drift() float64 {
	if t.magnitudes == 0 {
		return math.NaN()
	}
	return 100 * t.errors / t.magnitudes
}

// A profile has a total for each index along an axis, or for each `stride` of them.
type profile struct {
	totals []total
	stride int
}

func newProfile(extent, most int) profile {
	stride := (extent-1)/most + 1
	return profile{make([]total, (extent-1)/stride+1), stride}
}

// mostSlices is the most totals along an outer axis.
const mostSlices = 1000

func (s *Study) newTally() *tally {
	t := &tally{ssim: similarity{least: math.Inf(1)}}
	for _, axis := range s.outerAxes {
		t.profiles = append(t.profiles, newProfile(s.Shape[axis], mostSlices))
	}
	if s.withPlots {
		whole := codec.Whole(s.Shape)
		t.plots = newPlotTally(s.known(), rangeOf(whole, s.xAxis).Len(), rangeOf(whole, s.yAxis).Len())
	}
	return t
}

func (t *tally) merge(o *tally) {
	t.sums.merge(o.sums)
	for file := range t.fine {
		for k := range t.fine[file] {
			t.fine[file][k].merge(&o.fine[file][k])
		}
	}
	for k, p := range o.profiles {
		mergeTotals(t.profiles[k].totals, p.totals)
	}
	t.ssim.merge(&o.ssim)
	if t.plots != nil {
		t.plots.merge(o.plots)
	}
}

func mergeTotals(into, from []total) {
	for i, t := range from {
		into[i].merge(t)
	}
}

// Measure takes in a box of the second pass.
func (s *Study) Measure(box Box) {
	known := s.known()
	s.tallies.with(s.newTally, func(t *tally) {
		s.eachSheet(box, func(m sheet) {
			isSampled := s.samples(m.number)
			var found sums
			for column := 0; column < m.columns.Len(); column += stripLen {
				found.merge(t.addStrip(m, column, known, isSampled))
			}
			t.sums.merge(found)
			for k, p := range t.profiles {
				p.totals[m.outer[k]/p.stride].merge(found.total)
			}
			if isSampled && found.total.count > 0 {
				t.ssim.add(m, &t.room)
			}
		})
	})
}

// sampleLen is about the most values that go into the SSIM and the spectra, which cost more than all the rest.
const sampleLen = 1 << 24

// samples reports whether a map is among those. Multiples of the golden ratio spread them over every level and season.
func (s *Study) samples(number int) bool {
	_, place := math.Modf(float64(number) * math.Phi)
	return place*float64(s.Shape.Len()) < sampleLen
}

func (t *tally) addStrip(m sheet, column int, known *scales, isSampled bool) (found sums) {
	n, withNext := min(stripLen, m.columns.Len()-column), min(stripLen+1, m.columns.Len()-column)
	perUnit, middle := 1/known.unit, (known.span.low+known.span.high)/2
	latest, above := &t.rows[0], &t.rows[1]
	for row := range m.rows.Len() {
		xs, ys := latest.values[:withNext], latest.errors[:withNext]
		m.read(xs, ys, row, column)
		t.fine[0].add(xs[:n], known.ranks[0])
		t.fine[1].add(ys[:n], known.ranks[1])
		found.addZeros(xs[:n], ys[:n])
		// From here on, the copy's values make way for their errors.
		errors := ys
		for i, x := range xs {
			xs[i], errors[i] = x*perUnit, ys[i]*perUnit-x*perUnit
		}
		found.addValues(xs[:n], errors[:n], middle)
		found.addPairs(errors)
		found.addSlopes(xs[1:], errors[1:], xs, errors)
		if row > 0 {
			found.addSlopes(xs[:n], errors[:n], above.values[:n], above.errors[:n])
		}
		if t.plots != nil {
			t.plots.add(xs[:n], errors[:n], m.rows.Start+row, m.columns.Start+column, isSampled)
		}
		latest, above = above, latest
	}
	return found
}

func (s *sums) addZeros(xs, ys []float64) {
	for i, x := range xs {
		if x == 0 {
			s.zeros[0]++
		}
		if ys[i] == 0 {
			s.zeros[1]++
			if x == 0 {
				s.zerosKept++
			}
		}
	}
}

func (s *sums) addValues(xs, errors []float64, middle float64) {
	var part total
	var offsets, offsetSquares, errorSquares, products float64
	for i, x := range xs {
		if offset, miss := x-middle, errors[i]; !math.IsNaN(x) {
			part.add(x, miss)
			offsets, offsetSquares = offsets+offset, offsetSquares+offset*offset
			errorSquares, products = errorSquares+miss*miss, products+offset*miss
		}
	}
	s.merge(sums{
		total: part, offsets: offsets, offsetSquares: offsetSquares,
		errorSquares: errorSquares, offsetsByErrors: products,
	})
}

func (s *sums) addPairs(errors []float64) {
	var pairs int
	var both, products float64
	for i, next := range errors[1:] {
		if sum := errors[i] + next; !math.IsNaN(sum) {
			pairs, both, products = pairs+1, both+sum, products+errors[i]*next
		}
	}
	s.pairs, s.pairSums, s.pairProducts = s.pairs+pairs, s.pairSums+both, s.pairProducts+products
}

// addSlopes takes some values and their errors, and those of the neighbours before them.
func (s *sums) addSlopes(xs, errors, xsBefore, errorsBefore []float64) {
	var squares, errorSquares float64
	for i, x := range xs {
		if slope, miss := x-xsBefore[i], errors[i]-errorsBefore[i]; !math.IsNaN(slope) {
			squares, errorSquares = squares+slope*slope, errorSquares+miss*miss
		}
	}
	s.slopeSquares, s.slopeErrorSquares = s.slopeSquares+squares, s.slopeErrorSquares+errorSquares
}
