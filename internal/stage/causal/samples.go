package causal

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/base/space"
)

const (
	// Three times as many samples gain about 1% of the ratio, and cost a CPU a fifth of its speed.
	valuesPerSample = 80
	leastSamples    = 384
	mostSamples     = 32768

	groupLen = 128
	probes   = 32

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
	least := leastSamples
	if g.hasSets() {
		least *= 2
	}
	return parallel.Count(min(max(g.len/valuesPerSample, least), mostSamples, g.len), groupLen)
}

func scatter(k uint32) uint32 {
	k = (k ^ k>>16) * 0x7feb352d
	k = (k ^ k>>15) * 0x846ca68b
	return k ^ k>>16
}

// sites are the places that samples are taken from: those whose stencils lie within the array, as far as there are any.
type sites struct {
	first, counts [space.Rank]int
	spacing       uint32           // between samples, as a fraction of the sites
	rows          [1 + maxRows]int // from a site to the same place in its own row, and in each other
}

func (g *grid) sites() sites {
	s := sites{spacing: uint32(1 << 32 / uint64(g.groups()*groupLen))}
	before, after := [...]int{g.own, 5 - g.rank, 2 * (g.rank / 3), 0}, [...]int{quadLen - 1, 1, 0, 0}
	for axis, extent := range g.Extents {
		s.first[axis], s.counts[axis] = min(before[axis], extent-1), max(extent-before[axis]-after[axis], 1)
	}
	// An axis that is too short has one site, for which the nearest row stands in.
	back := func(axis, steps int) int {
		return (min(max(s.first[axis]-steps, 0), g.Extents[axis]-1) - s.first[axis]) * g.Strides[axis]
	}
	for j, r := range g.rows {
		s.rows[1+j] = back(1, r.dy) + back(2, r.dz)
	}
	return s
}

// A sampler reads an array's codes for the fit.
type sampler struct {
	*grid
	settings
	sites     sites
	mostShift uint32
	codes     []int32
	isWide    bool
	codeAt    func(index int) (int64, bool)
	offsets   simd.Offsets
}

func newSampler[T codec.Float](g *grid, src *source[T]) *sampler {
	s := &sampler{
		grid: g, sites: g.sites(), mostShift: mostShift(raw.Size[T]()),
		codes: src.codes, isWide: src.isWide, codeAt: src.codeAt,
	}
	offsetOf := func(p spot) int32 { return int32(s.sites.rows[1+p.row] + p.x*g.Strides[0]) }
	for k, tap := range g.taps {
		s.offsets.Taps[k] = offsetOf(tap)
	}
	for k, pair := range g.pairs {
		s.offsets.Pairs[0][k], s.offsets.Pairs[1][k] = offsetOf(pair[0]), offsetOf(pair[1])
	}
	// A vector has room for one more pair, whose ends are the same.
	s.offsets.Pairs[0][pairs], s.offsets.Pairs[1][pairs] = s.offsets.Pairs[0][0], s.offsets.Pairs[0][0]
	return s
}

// locate returns where in the array a sample's row starts, and its place in that. Each sample lies at random in its
// own share of the sites, so they come in the array's order, which a CPU's caches need.
func (s *sampler) locate(number int) (start, x int) {
	spacing := uint64(s.sites.spacing)
	fraction := uint64(number)*spacing + uint64(scatter(uint32(number)))*spacing>>32
	for axis := space.Rank - 1; axis > 0; axis-- {
		product := fraction * uint64(s.sites.counts[axis])
		start, fraction = start+(s.sites.first[axis]+int(product>>32))*s.Strides[axis], product%(1<<32)
	}
	return start, s.sites.first[0] + int(fraction*uint64(s.sites.counts[0])>>32)
}

// probe sets the centre and the shift from a few samples' places, each with the two before it.
func (s *sampler) probe() {
	length := func(d int64) int { return bits.Len64(uint64(max(d, -d))) }
	var good, slopes, bends, span int
	for k := range probes {
		start, x := s.locate(k * s.groups() * (groupLen / probes))
		var codes [3]int64
		isGood := true
		for back := 0; back < len(codes) && isGood; back++ {
			codes[back], isGood = s.codeAt(start + max(x-back, 0)*s.Strides[0])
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
	start, x := s.locate(number)
	if s.takeUsual(to, start, x) {
		return false
	}
	countAt := func(p spot, x int) int64 {
		code, hasCode := s.codeAt(start + s.sites.rows[1+p.row] + min(max(x+p.x, 0), s.Extents[0]-1)*s.Strides[0])
		isForeign = isForeign || !hasCode
		return s.countOf(code)
	}
	*to = sample{}
	var all int64 // the bits of the distances' magnitudes
	own := countAt(spot{ownRow, 0}, x)
	for k := 0; k < len(s.taps) && !isForeign; k++ {
		d := countAt(s.taps[k], x) - own
		to.distances[k], all = int32(d), all|max(d, -d)
	}
	for k := 0; k < pairs && !isForeign; k++ {
		d := countAt(s.pairs[k][0], x&^3) - countAt(s.pairs[k][1], x&^3)
		to.variation, all = to.variation+int32(max(d, -d)), all|max(d, -d)
	}
	if isForeign || all >= reach {
		*to = sample{}
	}
	return isForeign
}

// takeUsual is a quicker way to a sample whose stencil lies in its row, and whose distances are all in reach.
// An unusual code is out of reach of any small one.
func (s *sampler) takeUsual(to *sample, start, x int) (isUsual bool) {
	at, quad := start+x*s.Strides[0], start+x&^3*s.Strides[0]
	if s.isWide || s.shift != 0 || s.Extents[0] < s.own+quadLen || s.len > math.MaxInt32 || s.codes[at] == unusual {
		return false
	}
	variation, all := s.measure(&to.distances, at, quad)
	to.variation = variation
	return uint32(all) < reach
}

// measure sets the distances of a site's taps. It returns its quad's variation, and the bits of all the magnitudes.
func (s *sampler) measure(distances *[maxTaps]int32, at, quad int) (variation, all int32) {
	codes, own := s.codes, s.codes[at]
	if variation, all, ok := simd.Distances(distances, &codes[at], &codes[quad], &s.offsets); ok {
		return variation, all
	}
	for k, offset := range &s.offsets.Taps {
		d := codes[at+int(offset)] - own
		distances[k], all = d, all|magnitude(d)
	}
	for k := range pairs {
		a, b := codes[quad+int(s.offsets.Pairs[0][k])], codes[quad+int(s.offsets.Pairs[1][k])]
		d := magnitude(a - b)
		variation, all = variation+d, all|d|magnitude(a-own)
	}
	return variation, all
}

// magnitude takes no branch, which max may.
func magnitude(x int32) int32 { return x ^ x>>31 - x>>31 }
