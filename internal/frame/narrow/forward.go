package narrow

import (
	"math"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/element"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// box returns the quiet NaN whose payload is a value's bits.
func box[T wide](bits uint32) T {
	if raw.Size[T]() == 4 {
		return T(math.Float32frombits(0x7fc00000 | bits))
	}
	return T(math.Float64frombits(0x7ff8<<48 | uint64(bits)))
}

func forward[T wide, B word](l *loops[T], dst []T, src []B, valid codec.Interval) codec.Interval {
	convert := func(positions []T, elements []B) (low, high T) {
		low, high = ordinary(l, positions, elements, valid)
		l.hideNearFills(positions, low, high)
		place(l, positions, elements)
		return low, high
	}
	if l.Size <= 2 && len(src) >= tableGain<<(8*l.Size) {
		convert = tabulate(l, convert, valid)
	}
	var mu sync.Mutex
	found := codec.Interval{Min: math.Inf(1), Max: math.Inf(-1)}
	parallel.Each(len(src), taskLen, func(first, end int) {
		least, greatest := T(math.Inf(1)), T(math.Inf(-1))
		for start := first; start < end; start += runLen {
			stop := min(start+runLen, end)
			low, high := convert(dst[start:stop], src[start:stop])
			least, greatest = min(least, low), max(greatest, high)
		}
		mu.Lock()
		defer mu.Unlock()
		found = codec.Interval{Min: min(found.Min, float64(least)), Max: max(found.Max, float64(greatest))}
	})
	return found
}

// A conversion sets the positions of a run of elements, and returns the range of the ordinary ones.
type conversion[T wide, B word] = func(positions []T, elements []B) (low, high T)

// tabulate converts every pattern of up to 16 bits once, and returns the conversion that looks the results up.
func tabulate[T wide, B word](l *loops[T], convert conversion[T, B], valid codec.Interval) conversion[T, B] {
	patterns := make([]B, 1<<(8*l.Size))
	for i := range patterns {
		patterns[i] = B(i)
	}
	values, results := make([]T, len(patterns)), make([]T, len(patterns))
	ordinary(l, values, patterns, valid)
	// In runs, of which few come near a fill value.
	for start := 0; start < len(patterns); start += 256 {
		convert(results[start:][:256], patterns[start:][:256])
	}
	return func(positions []T, elements []B) (low, high T) {
		lookUp(positions, elements, values)
		low, high = missing.Extremes(positions)
		lookUp(positions, elements, results)
		return low, high
	}
}

func lookUp[T wide, B word](dst []T, elements []B, table []T) {
	dst = dst[:len(elements)]
	for i, bits := range elements {
		dst[i] = table[bits]
	}
}

// ordinary widens a run of elements, with NaN for those that are not ordinary, and returns the range of the others.
func ordinary[T wide, B word](l *loops[T], values []T, elements []B, valid codec.Interval) (low, high T) {
	l.Widen(raw.View[byte](values), raw.View[byte](elements))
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
	top := func(x T) T { return l.top(T(l.positionOf(x))) }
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
	elements, unit := elements[:len(values)], T(Unit(l.Format))
	switch {
	case l.Verbatim:
		for i, bits := range elements {
			values[i] = box[T](uint32(bits))
		}
	case l.Fraction == 0:
		factor := l.inverse * unit
		for i, x := range values {
			values[i] = x * factor
			if math.IsNaN(float64(x)) {
				values[i] = box[T](uint32(elements[i]))
			}
		}
	default:
		// Both zeros have one position.
		keepsSign := l.Pointwise || l.Bound == 0
		for i, x := range values {
			if bits := uint32(elements[i]); math.IsNaN(float64(x)) || keepsSign && bits == element.SignBit {
				values[i] = box[T](bits)
			} else {
				values[i] = T(l.scale.position(l.Format, float32(x), bits)) * unit
			}
		}
	}
}
