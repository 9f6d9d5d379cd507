package pointwise

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/missing"
)

// A shortcut numbers a run of values that no code or fill value touches, with no division and no search.
// map.cuh has the same layout.
type shortcut struct {
	reciprocal, shift uint64 // the upper half of a product with the first, shifted, divides by the step
	scale             uint64 // of the multiple
	plus, minus       uint64 // what is added to that, by the sign
	isUsable          uint64 // whether every ordinary number is small enough for the shortcut

	// The specials are the codes and the fill values. The first `lone` of them touch no value but themselves.
	lone, count uint64
	specials    [missing.MaxCodes + MaxFills]float64
}

func (m *Map) setShortcut() {
	s := &m.shortcut
	// This is exact for all numerators that lack the top bit (Granlund and Montgomery).
	s.shift = uint64(bits.Len64(m.step)) - 1
	if m.size == 4 {
		s.reciprocal = 1<<(32+s.shift)/m.step + 1
	} else {
		quotient, _ := bits.Div64(1<<s.shift, 0, m.step)
		s.reciprocal = quotient + 1
	}
	s.scale, s.plus, s.minus = 2, -(2 * m.one), 1-2*m.one
	if m.negative != 0 {
		s.scale, s.plus, s.minus = 1, -m.one, m.negative-m.one
	}
	if m.infinity/m.step < m.unit/4 && m.step < m.unit/2 {
		s.isUsable = 1
	}
	var lone, others []float64
	for _, code := range missing.Codes(int(m.size)) {
		if m.bits(max(code, -code))%m.step == 0 {
			others = append(others, code)
		} else {
			lone = append(lone, code)
		}
	}
	s.lone, s.count = uint64(len(lone)), uint64(copy(s.specials[:], slices.Concat(lone, others, m.fills[:m.count])))
}
