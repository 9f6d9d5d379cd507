package format2

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/records"
)

// settings are what the first record of a model holds.
type settings struct {
	shift       uint32                // the low bits of each code that are too noisy to predict, and go raw
	columns     uint32                // the candidates that are taps, and whether zero is one
	sizeWeights [sizeTaps]uint32      // from 1 to 64
	thresholds  [innerSets - 1]uint32 // the last class of size in each inner set
}

const maxShift = 20

func readSettings(record []uint32) (s settings) {
	r := records.Reader{Record: record}
	s.shift, s.columns = min(r.Take(5), maxShift), tapsAmong(r.Take(32))
	for k := range s.sizeWeights {
		s.sizeWeights[k] = r.Take(6) + 1
	}
	for i := range s.thresholds {
		s.thresholds[i] = r.Take(5)
	}
	return s
}

// tapsAmong returns the fixed taps and the nearest of the other columns, as many as there is room for.
func tapsAmong(columns uint32) uint32 {
	taps := columns&^(1<<zeroColumn) | (1<<fixedTaps - 1)
	for bits.OnesCount32(taps) > codeTaps {
		taps &^= 1 << (bits.Len32(taps) - 1)
	}
	return taps | columns&(1<<zeroColumn)
}

// setOf returns the inner set for a class of size.
func (s *settings) setOf(sizeClass uint32) (set uint32) {
	for _, threshold := range s.thresholds {
		if sizeClass > threshold {
			set++
		}
	}
	return set
}

// allowed returns the columns that can have a weight in a class's filter.
func (s *settings) allowed(c class) uint32 {
	if c.base < 0 {
		return 0
	}
	return s.columns & (c.available | 1<<zeroColumn) &^ (1 << c.base)
}

// classOf returns the class that a filter serves.
func (g *boxGrid) classOf(number int) int {
	if number >= classes {
		return g.inner
	}
	return number
}

// A model is a fit as the lanes use it.
type model struct {
	settings
	classes      [classes]class
	taps         [codeTaps]int // candidates
	weights      [filters][codeTaps]int32
	classWeights [classes][sizeTaps]int32 // of the sizes, which add up to 64
}

// load reads a model's records, which may be damaged.
func (g *boxGrid) load(stored [][]uint32) *model {
	m := &model{settings: readSettings(stored[0]), classes: g.classes()}
	taps := 0
	for k := range g.candidates {
		if m.columns>>k&1 != 0 {
			m.taps[taps] = k
			taps++
		}
	}
	var r records.Reader
	for number := range filters {
		if number%filtersInRecord == 0 {
			r = records.Reader{Record: stored[1+number/filtersInRecord]}
		}
		c := m.classes[g.classOf(number)]
		f, weights := readFilter(&r, m.allowed(c)), &m.weights[number]
		if number >= classes && f == (filter{}) {
			*weights = m.weights[g.inner]
		} else if c.base >= 0 {
			for tap, k := range m.taps[:taps] {
				weights[tap] = f[k]
			}
			weights[c.base] = 1 << weightBits
			for _, weight := range f {
				weights[c.base] -= weight
			}
		}
	}
	for number, c := range m.classes {
		m.classWeights[number] = m.sizeWeightsOf(c)
	}
	return m
}

func (s *settings) sizeWeightsOf(c class) (weights [sizeTaps]int32) {
	if c.base < 0 {
		return weights
	}
	var total uint32
	for k, weight := range s.sizeWeights {
		total += weight * (c.available >> k & 1)
	}
	left := int32(64)
	for k, weight := range s.sizeWeights {
		weights[k] = int32(weight * (c.available >> k & 1) * 64 / total)
		left -= weights[k]
	}
	weights[c.base] += left
	return weights
}
