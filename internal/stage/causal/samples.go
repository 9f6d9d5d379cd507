package causal

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/space"
)

const (
	groupLen        = 128
	valuesPerSample = 24
	leastSamples    = 1024
	mostSamples     = 32768

	probes = 32

	// Counts serve their neighbours in so many bits, so a sample's taps must lie within half of that.
	countBits = 20
	reach     = 1 << (countBits - 1)
)

// A sample is how far each tap's count lies from a place's own, and the variation of its quad.
// It is all zeros if it meets a foreign value, or a distance that is out of reach.
type sample struct {
	distances [maxTaps]int32
	variation int32
}

// groups returns how many groups of samples the fit looks at.
func (g *grid) groups() int {
	return parallel.Count(min(max(g.len/valuesPerSample, leastSamples), mostSamples, g.len), groupLen)
}

func scatter(k uint32) uint32 {
	k = (k ^ k>>16) * 0x7feb352d
	k = (k ^ k>>15) * 0x846ca68b
	return k ^ k>>16
}

// pick returns a place along an axis that has so many before and after it, if there is room.
func pick(seed, extent, before, after int) int {
	return min(before+int(uint64(scatter(uint32(seed)))*uint64(max(extent-before-after, 1))>>32), extent-1)
}

// sampleRoom returns the places that a stencil needs before and after its own, along each axis.
func (s *stencil) sampleRoom() (before, after [space.Rank]int) {
	return [...]int{s.own, 5 - s.rank, 2 * (s.rank / 3), 0}, [...]int{2, 1, 0, 0}
}

// locate returns where a sample lies in its row, and where in the array that row and then the stencil's others start.
func (g *grid) locate(number int) (x int, starts [1 + maxRows]int) {
	before, after := g.sampleRoom()
	along := func(axis int) int { return pick(4*number+axis, g.Extents[axis], before[axis], after[axis]) }
	x, y, z, w := along(0), along(1), along(2), along(3)
	starts[0] = w*g.Strides[3] + z*g.Strides[2] + y*g.Strides[1]
	for j := range g.rows {
		r := &g.rows[j]
		starts[1+j] = w*g.Strides[3] + max(z-r.dz, 0)*g.Strides[2] + min(max(y-r.dy, 0), g.Extents[1]-1)*g.Strides[1]
	}
	return x, starts
}

// magnitude takes no branch, which the compiler's max may.
func magnitude(x int64) int64 { return x ^ x>>63 - x>>63 }

// A sampler reads an array's codes for the fit.
type sampler struct {
	*grid
	settings
	mostShift uint32
	codes     []int32
	codeAt    func(index int) (int64, bool)
}

// probe sets the centre and the shift from the first samples' places, each with the two before it.
func (s *sampler) probe() {
	length := func(d int64) int { return bits.Len64(uint64(magnitude(d))) }
	var good, slopes, bends, span int
	for number := range probes {
		x, starts := s.locate(number)
		var codes [3]int64
		isGood := true
		for k := 0; k < len(codes) && isGood; k++ {
			codes[k], isGood = s.codeAt(starts[0] + max(x-k, 0)*s.Strides[0])
		}
		if !isGood {
			continue
		}
		if good++; good == 1 {
			s.centre = codes[0]
		}
		slopes, bends = slopes+length(codes[0]-codes[1]), bends+length(codes[0]-2*codes[1]+codes[2])
		span = max(span, length(codes[0]-s.centre))
	}
	// Noise must fit the finer symbols. And counts wrap, so either all must be in reach, or few stencils span a wrap.
	good = max(good, 1)
	forNoise, forWraps := bends/good-10, min(span-(countBits-1), slopes/good-11)
	s.shift = min(uint32(max(forNoise, forWraps, 0)), s.mostShift)
}

// take sets a sample, and reports whether it meets a foreign value.
func (s *sampler) take(to *sample, number int) (isForeign bool) {
	x, starts := s.locate(number)
	var counts sampleCounts
	if !s.readUsual(&counts, x, &starts) && !s.readAny(&counts, x, &starts) {
		*to = sample{}
		return true
	}
	var all, variation int64 // all has the bits of the distances' magnitudes
	*to = sample{}
	for k, count := range counts.taps[:len(s.taps)] {
		d := count - counts.own
		to.distances[k], all = int32(d), all|magnitude(d)
	}
	for _, pair := range &counts.pairs {
		d := magnitude(pair[0] - pair[1])
		variation, all = variation+d, all|d
	}
	if to.variation = int32(variation); all >= reach {
		*to = sample{}
	}
	return false
}

// sampleCounts are those that a sample is made of.
type sampleCounts struct {
	own   int64
	taps  [maxTaps]int64
	pairs [pairs][2]int64
}

// readAny sets a sample's counts, unless it meets a foreign value.
func (s *sampler) readAny(counts *sampleCounts, x int, starts *[1 + maxRows]int) (hasCodes bool) {
	hasCodes = true
	countAt := func(p spot, x int) int64 {
		code, hasCode := s.codeAt(starts[1+p.row] + min(max(x+p.x, 0), s.Extents[0]-1)*s.Strides[0])
		hasCodes = hasCodes && hasCode
		return s.countOf(code)
	}
	counts.own = countAt(spot{ownRow, 0}, x)
	for k := 0; k < len(s.taps) && hasCodes; k++ {
		counts.taps[k] = countAt(s.taps[k], x)
	}
	for k := 0; k < pairs && hasCodes; k++ {
		counts.pairs[k] = [2]int64{countAt(s.pairs[k][0], x&^3), countAt(s.pairs[k][1], x&^3)}
	}
	return hasCodes
}

// readUsual is readAny for a sample that lies away from its row's ends, and has no unusual code. No branch depends on
// a code, so its cache misses overlap.
func (s *sampler) readUsual(counts *sampleCounts, x int, starts *[1 + maxRows]int) (isUsual bool) {
	if x < s.own || x+quadLen > s.Extents[0] {
		return false
	}
	codes, stride, centre, shift, least := s.codes, s.Strides[0], s.centre, s.shift&31, int32(0)
	countAt := func(p spot, x int) int64 {
		code := codes[starts[1+p.row]+(x+p.x)*stride]
		least = min(least, code)
		return (int64(code) - centre) >> shift
	}
	counts.own = countAt(spot{ownRow, 0}, x)
	for k, tap := range s.taps {
		counts.taps[k] = countAt(tap, x)
	}
	for k := range &s.pairs {
		counts.pairs[k] = [2]int64{countAt(s.pairs[k][0], x&^3), countAt(s.pairs[k][1], x&^3)}
	}
	return least != unusual
}
