package pointwise

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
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
		if m.size.bits(max(code, -code))%m.step == 0 {
			others = append(others, code)
		} else {
			lone = append(lone, code)
		}
	}
	s.lone, s.count = uint64(len(lone)), uint64(copy(s.specials[:], slices.Concat(lone, others, m.fills[:m.count])))
}

// takesShortcut reports whether no code or fill value touches any of the values.
func takesShortcut[T missing.Float](m *Map, values []T) bool {
	low, high := missing.Extremes(values)
	s, margin := &m.shortcut, float64(max(-low, high))*(2*float64(m.step)/float64(m.unit))
	from, to := float64(low)-margin, float64(high)+margin
	for k, special := range s.specials[:s.count] {
		if !(special < from || special > to) && (k >= int(s.lone) || missing.Contains(values, T(special))) {
			return false
		}
	}
	return s.isUsable != 0
}

// vector returns the map as the vector code takes it, which is for 32 bits.
func (m *Map) vector() simd.LogTransform {
	s := &m.shortcut
	return simd.LogTransform{
		Step: uint32(m.step), Reciprocal: uint32(s.reciprocal), Shift: uint32(s.shift), One: uint32(m.one),
		Negative: uint32(m.negative), Scale: uint32(s.scale), Plus: uint32(s.plus), Minus: uint32(s.minus),
		EscapedZero: uint32(m.forward(0)),
	}
}

func forwardRun[T missing.Float, B uint32 | uint64](m *Map, dst, src []T) {
	to, from := raw.View[B](dst), raw.View[B](src)
	isShort, s, top := takesShortcut(m, src), m.shortcut, 8*raw.Size[B]()-1
	done := 0
	if isShort && raw.Size[B]() == 4 {
		done = m.vector().Forward(raw.View[uint32](dst), raw.View[uint32](src))
	}
	for i := done; i < len(from); i++ {
		sign, magnitude := uint64(from[i]>>top), uint64(from[i]<<1>>1)
		if !isShort || magnitude-m.unit >= m.infinity-m.unit {
			to[i] = B(m.forward(uint64(from[i])))
			continue
		}
		q, _ := bits.Mul64(magnitude+m.step/2, s.reciprocal<<(63-top))
		dst[i] = T(int64(q>>(s.shift%64)*s.scale + s.plus + sign*(s.minus-s.plus)))
	}
}

func inverseRun[T missing.Float, B uint32 | uint64](m *Map, values, _ []T) {
	words, top := raw.View[B](values), 8*raw.Size[B]()-1
	reach := float64(m.shortcut.isUsable * m.unit / 2)
	done := 0
	if reach > 0 && raw.Size[B]() == 4 {
		done = m.vector().Inverse(raw.View[uint32](values))
	}
	for i := done; i < len(values); i++ {
		x := float64(values[i])
		if !(math.Abs(x) < reach) {
			words[i] = B(m.inverse(uint64(words[i])))
			continue
		}
		q, sign := m.split(uint64(int64(math.RoundToEven(x))))
		words[i] = B(min(max(q*m.step, m.unit), m.infinity-1) | sign<<top)
	}
}
