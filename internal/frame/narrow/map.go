// Package narrow lets codecs that know only float32 and float64 keep a bound on integers and on floats of 16 bits.
//
// A [Map] turns each value into a position on a scale whose unit is the widest run of values that one of them can
// stand for. A codec keeps the positions to within half a unit, and the nearest value is then within the bound.
// What must come back exactly travels in the payload of a NaN, which every codec keeps and none predicts from.
package narrow

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/element"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
)

// A Map takes values to positions and back. narrow.cu is its twin.
//
// A position that comes nearest to a fill value decodes to the next value above that is none. That could pass the
// bound only for a value whose greatest possible result is itself a fill value, so such a value is kept exactly.
type Map struct {
	element.Format
	Bound     float64
	Pointwise bool      // whether the bound is; only floats take one
	Verbatim  bool      // whether every value travels as its bits, which suits a lossless codec
	Fills     []float64 // with the conventional codes
}

// Unit returns what a codec sees for a position of one. It is so small that no position is a conventional code.
func Unit(f element.Format) float64 { return math.Ldexp(1, -4*f.WideSize()) }

// Forward sets dst to the positions of the values in src, and returns the range of the ordinary values.
// Those outside a valid range, which may be nil, are not ordinary.
func (m Map) Forward(dst, src []byte, within *codec.Interval) codec.Interval {
	valid := codec.Interval{Min: math.Inf(-1), Max: math.Inf(1)}
	if within != nil {
		valid = *within
	}
	switch m.Size {
	case 1:
		return forward(newLoops[float32](m), raw.View[float32](dst), src, valid)
	case 2:
		return forward(newLoops[float32](m), raw.View[float32](dst), raw.View[uint16](src), valid)
	}
	return forward(newLoops[float64](m), raw.View[float64](dst), raw.View[uint32](src), valid)
}

// Inverse sets dst to the values of the positions in src. The ordinary ones stay within a range, unless it is empty.
func (m Map) Inverse(dst, src []byte, within codec.Interval) {
	switch m.Size {
	case 1:
		inverse(newLoops[float32](m), dst, raw.View[float32](src), within)
	case 2:
		inverse(newLoops[float32](m), raw.View[uint16](dst), raw.View[float32](src), within)
	default:
		inverse(newLoops[float64](m), raw.View[uint32](dst), raw.View[float64](src), within)
	}
}

type (
	wide interface{ float32 | float64 }
	word interface{ uint8 | uint16 | uint32 }
)

// loops is what follows from a map, for floats of type T.
type loops[T wide] struct {
	Map
	fills         missing.Fills[T]
	scale         scale // of floats
	unit, inverse T     // of integers: how many of them make a unit
}

func newLoops[T wide](m Map) *loops[T] {
	l := &loops[T]{Map: m, fills: missing.NewFills[T](m.Fills)}
	switch {
	case m.Pointwise && m.Fraction != 0:
		l.scale = newPointwiseScale(m.Format, m.Bound)
	case m.Fraction != 0:
		l.scale = newScale(m.Format, m.Bound)
	default:
		l.unit = T(2*math.Floor(min(m.Bound, math.Ldexp(1, 8*m.Size))) + 1)
		l.inverse = 1 / l.unit
	}
	return l
}

func (l *loops[T]) position(x T, bits uint32) T {
	if l.Fraction != 0 {
		return T(l.scale.position(l.Format, float32(x), bits))
	}
	return x * l.inverse
}

// top returns the greatest value that a position can decode to, if fill values and the range are left aside.
func (l *loops[T]) top(position T) T {
	furthest := max(T(position)+reach, whole(position))
	if l.Fraction != 0 {
		return T(l.Value(l.BitsAt(l.scale.ordinal(l.Format, float32(furthest)))))
	}
	return whole(T(furthest * l.unit))
}

// positionOf is position for a value whose bits are not at hand.
func (l *loops[T]) positionOf(x T) T {
	if l.Fraction == 0 {
		return x * l.inverse
	}
	return l.position(x, l.Nearest(float64(x)))
}

// A run stays in the first cache through all its passes, and a task is what one goroutine takes at a time.
const runLen, taskLen = 1 << 11, 1 << 17

// tableGain is how many values must share each entry of a table, for it to be quicker than the arithmetic.
const tableGain = 2
