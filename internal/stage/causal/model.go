package causal

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/internal/base/records"
)

const (
	weightBits = 12
	one        = 1 << weightBits

	// The inner class needs so many places to pay for a filter for each set.
	leastForSets = 1 << 14

	// From so many values on, each part of a model has a record of its own, since a GPU reads a record with one thread.
	leastForRecords = 1 << 20
)

// A model is what the fit finds.
type model struct {
	settings
	filters [filters]filter
	edges   [classes]filter // for a row's first place, which has only the places straight behind it
}

// settings are what holds for the whole array.
type settings struct {
	shift      uint32           // the low bits of each code that are too noisy to predict, and go raw
	isMasked   bool             // whether foreign values have a say in guesses and contexts
	centre     int64            // the code that counts are taken from
	variations [sets - 1]uint32 // the least class of variation in each set but the first
}

// countOf returns a code as the filters take it.
func (s *settings) countOf(code int64) int64 { return (code - s.centre) >> (s.shift & 31) }

// The classes of variation are quarter octaves.
const variationClasses = 128

func variationClass(variation int32) uint32 {
	return math.Float32bits(float32(variation+1))>>21 - 4*127
}

// limits are the least variation of each set but the first.
type limits [sets - 1]int32

func (s *settings) limits() (l limits) {
	for i, class := range s.variations {
		l[i] = int32((uint64(4+class%4)<<(class/4)+3)/4 - 1)
	}
	return l
}

func (l *limits) setOf(variation int32) int {
	return int(sets - 1 + (variation-l[0])>>31 + (variation-l[1])>>31 + (variation-l[2])>>31)
}

// A filter has a weight for each tap, in 4,096ths. They add up to one, and are multiples of 2^coarseness.
type filter struct {
	coarseness int
	weights    [maxTaps]int32
}

// plainFilter copies the first of some taps.
func plainFilter(taps uint32) (f filter) {
	if taps != 0 {
		f.weights[bits.TrailingZeros32(taps)] = one
	}
	return f
}

// setWeight takes a tap's weight from the first tap's.
func (f *filter) setWeight(taps uint32, tap int, steps int32) {
	f.weights[tap] = steps << f.coarseness
	f.weights[bits.TrailingZeros32(taps)] -= f.weights[tap]
}

func (f *filter) order() int { return max(9-f.coarseness, 0) }

func (g *grid) hasSets() bool { return g.populations[inner] >= leastForSets }

// isStored reports whether a filter with these taps takes any bits.
func (g *grid) isStored(filter int, taps uint32) bool {
	return bits.OnesCount32(taps) > 1 && g.populations[min(filter, inner)] > 0 && (filter <= inner || g.hasSets())
}

func (g *grid) modelRecords() int {
	if g.len >= leastForRecords {
		return 1 + filters
	}
	return 1
}

// setFilters sets each filter that is stored to what a function gives, in the order of the records.
func (g *grid) setFilters(m *model, find func(number int, taps uint32, isEdge bool) filter) {
	for number := range filters {
		taps, edge := g.tapsOf(number)
		if g.isStored(number, taps) {
			m.filters[number] = find(number, taps, false)
		} else if number > inner {
			m.filters[number] = m.filters[inner]
		} else {
			m.filters[number] = plainFilter(taps)
		}
		if g.isStored(number, edge) {
			m.edges[number] = find(number, edge, true)
		} else if number <= inner {
			m.edges[number] = plainFilter(edge)
		}
	}
}

// store returns a model's records.
func (g *grid) store(m *model) [][]uint32 {
	writers := make([]records.Writer, g.modelRecords())
	w, centre := &writers[0], uint64(m.centre<<1^m.centre>>63)
	w.Put(m.shift, 5)
	w.PutFlag(m.isMasked)
	w.Put(uint32(bits.Len64(centre)), 6)
	w.Put(uint32(centre), min(bits.Len64(centre), 32))
	w.Put(uint32(centre>>32), bits.Len64(centre>>32))
	for i := 0; g.hasSets() && i < len(m.variations); i++ {
		w.Put(m.variations[i], 7)
	}
	put := func(number int, f *filter, taps uint32) {
		w := &writers[(1+number)%len(writers)]
		w.Put(uint32(f.coarseness), 4)
		for taps &= taps - 1; taps != 0; taps &= taps - 1 {
			w.PutSigned(f.weights[bits.TrailingZeros32(taps)]>>f.coarseness, f.order())
		}
	}
	for number := range filters {
		taps, edge := g.tapsOf(number)
		if g.isStored(number, taps) {
			put(number, &m.filters[number], taps)
		}
		if g.isStored(number, edge) {
			put(number, &m.edges[number], edge)
		}
	}
	stored := make([][]uint32, len(writers))
	for i := range writers {
		stored[i] = writers[i].Record()
	}
	return stored
}

// load is the inverse of store. Any bits give a model that is safe to use.
func (g *grid) load(m *model, stored [][]uint32) {
	readers := make([]records.Reader, len(stored))
	for i, record := range stored {
		readers[i].Record = record
	}
	r := &readers[0]
	m.settings = settings{}
	m.shift, m.isMasked = r.Take(5), r.Take(1) == 1
	width := int(r.Take(6))
	centre := uint64(r.Take(min(width, 32)))
	centre |= uint64(r.Take(max(width-32, 0))) << 32
	m.centre = int64(centre>>1) ^ -int64(centre&1)
	for i := 0; g.hasSets() && i < len(m.variations); i++ {
		m.variations[i] = r.Take(7)
	}
	g.setFilters(m, func(number int, taps uint32, _ bool) filter {
		r, f := &readers[(1+number)%len(readers)], plainFilter(taps)
		f.coarseness = int(r.Take(4))
		for left := taps & (taps - 1); left != 0; left &= left - 1 {
			f.setWeight(taps, bits.TrailingZeros32(left), r.TakeSigned(f.order()))
		}
		return f
	})
}
