package narrow

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/missing"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
)

// A Map takes values to positions and back. narrow.cu is its twin.
//
// A position that comes nearest to a fill value decodes to the next value above that is none. That could pass the
// bound only for a value whose greatest possible result is itself a fill value, so such a value is kept exactly.
type Map struct {
	Format
	Bound     float64
	Pointwise bool      // whether the bound is; only floats take one
	Verbatim  bool      // whether every value travels as its bits, which suits a lossless codec
	Fills     []float64 // with the conventional codes
}

// An Interval is the numbers from Min to Max. It is empty if Min is the greater.
type Interval struct{ Min, Max float64 }

// Unit returns what a codec sees for a position of one. It is so small that no position is a conventional code.
func (f Format) Unit() float64 { return math.Ldexp(1, -4*f.WideSize()) }

// Forward sets dst to the positions of the values in src, and returns the range of the ordinary values.
// Those outside `valid` are not ordinary.
func (m Map) Forward(dst, src []byte, valid Interval) Interval {
	switch m.Size {
	case 1:
		return forward(newLoops[float32](m), raw.View[float32](dst), src, valid)
	case 2:
		return forward(newLoops[float32](m), raw.View[float32](dst), raw.View[uint16](src), valid)
	}
	return forward(newLoops[float64](m), raw.View[float64](dst), raw.View[uint32](src), valid)
}

// Inverse sets dst to the values of the positions in src. The ordinary ones stay within a range, unless it is empty.
func (m Map) Inverse(dst, src []byte, within Interval) {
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
		return T(l.Value(l.bitsAt(l.scale.ordinal(l.Format, float32(furthest)))))
	}
	return whole(T(furthest * l.unit))
}

// box returns the quiet NaN whose payload is a value's bits.
func box[T wide](bits uint32) T {
	if raw.Size[T]() == 4 {
		return T(math.Float32frombits(0x7fc00000 | bits))
	}
	return T(math.Float64frombits(0x7ff8<<48 | uint64(bits)))
}

// A run stays in the first cache through all its passes, and a task is what one goroutine takes at a time.
const runLen, taskLen = 1 << 11, 1 << 17

func forward[T wide, B word](l *loops[T], dst []T, src []B, valid Interval) Interval {
	var mu sync.Mutex
	found := Interval{math.Inf(1), math.Inf(-1)}
	parallel.Each(len(src), taskLen, func(first, end int) {
		least, greatest := T(math.Inf(1)), T(math.Inf(-1))
		for start := first; start < end; start += runLen {
			stop := min(start+runLen, end)
			values, elements := dst[start:stop], src[start:stop]
			l.Widen(raw.View[byte](values), raw.View[byte](elements))
			low, high := l.hideMissing(values, valid)
			least, greatest = min(least, low), max(greatest, high)
			l.hideNearFills(values, low, high)
			place(l, values, elements)
		}
		mu.Lock()
		defer mu.Unlock()
		found = Interval{min(found.Min, float64(least)), max(found.Max, float64(greatest))}
	})
	return found
}

// hideMissing makes NaN of the values that are not ordinary, and returns the range of the others.
func (l *loops[T]) hideMissing(values []T, valid Interval) (low, high T) {
	least, greatest := T(max(valid.Min, -math.MaxFloat32)), T(min(valid.Max, math.MaxFloat32))
	low, high = missing.Extremes(values)
	if low >= least && high <= greatest && len(l.fills.Between(low, high)) == 0 {
		return low, high
	}
	for i, x := range values {
		if x < least || x > greatest {
			values[i] = T(math.NaN())
		}
	}
	l.fills.Hide(values, 0)
	return missing.Extremes(values)
}

// hideNearFills makes NaN of each value whose top is a fill value. The values lie from low to high.
func (l *loops[T]) hideNearFills(values []T, low, high T) {
	if low > high {
		return
	}
	top := func(x T) T {
		if l.Fraction == 0 {
			return l.top(T(x * l.inverse))
		}
		return l.top(l.position(x, l.Nearest(float64(x))))
	}
	near := l.fills.Between(top(low), top(high))
	if len(near) == 0 {
		return
	}
	for i, x := range values {
		if !math.IsNaN(float64(x)) && near.Has(top(x)) {
			values[i] = T(math.NaN())
		}
	}
}

// place replaces each value with its position, or with its own bits in a NaN.
func place[T wide, B word](l *loops[T], values []T, elements []B) {
	elements, unit := elements[:len(values)], T(l.Unit())
	switch {
	case l.Verbatim:
		for i, bits := range elements {
			values[i] = box[T](uint32(bits))
		}
	case l.Fraction == 0:
		factor := l.inverse * unit
		for i, x := range values {
			if values[i] = x * factor; math.IsNaN(float64(x)) {
				values[i] = box[T](uint32(elements[i]))
			}
		}
	default:
		// Both zeros have one position.
		keepsSign := l.Pointwise || l.Bound == 0
		for i, x := range values {
			if bits := uint32(elements[i]); math.IsNaN(float64(x)) || keepsSign && bits == signBit {
				values[i] = box[T](bits)
			} else {
				values[i] = T(l.scale.position(l.Format, float32(x), bits)) * unit
			}
		}
	}
}

func inverse[T wide, B word](l *loops[T], dst []B, src []T, within Interval) {
	low, high := l.ordinals()
	if within.Min <= within.Max {
		ordinal := func(x float64) int64 { return min(max(l.ordinalOf(l.Nearest(x)), low), high) }
		low, high = ordinal(within.Min), ordinal(within.Max)
	}
	// The ordinals of the fill values within the range. A damaged frame may list numbers that are no values.
	var barred []int64
	for _, fill := range l.fills {
		bits := l.Nearest(float64(fill))
		if at := l.ordinalOf(bits); T(l.Value(bits)) == fill && at >= low && at < high {
			barred = append(barred, at)
		}
	}
	format, perUnit := l.Format, T(1/l.Unit())
	parallel.Each(len(dst), taskLen, func(start, end int) {
		elements := dst[start:end]
		for i, y := range src[start:end] {
			if math.IsNaN(float64(y)) {
				elements[i] = B(raw.Bits(y))
				continue
			}
			var at int64
			if format.Fraction == 0 {
				at = int64(whole(clamp(T(y*perUnit*l.unit), T(low), T(high))))
			} else {
				at = min(max(l.scale.ordinal(format, float32(y*perUnit)), low), high)
			}
			for slices.Contains(barred, at) {
				at++
			}
			elements[i] = B(format.bitsAt(at))
		}
	})
}
