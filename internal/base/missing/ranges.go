package missing

import (
	"math"
	"slices"

	"github.com/gosz/gosz/internal/base/simd"
)

// closeLook is how many values plain code takes wherever vectors stop.
const closeLook = 32

// Widen returns the range from low to high, widened to take in the ordinary values.
func (f Fills[T]) Widen(low, high T, values []T) (T, T) {
	least, greatest := Extremes(values)
	if least >= low && greatest <= high {
		return low, high
	}
	if f.IsOrdinary(least) && f.IsOrdinary(greatest) {
		return min(low, least), max(high, greatest)
	}
	// A mask hides the extremes. Vectors pass over it, and stop only near a value that may be a new extreme.
	var masks []T
	for _, x := range []T{least, greatest} {
		if !f.IsOrdinary(x) {
			masks = append(masks, x)
		}
	}
	for len(values) > 0 {
		values = values[simd.SkipInside(values, low, high, masks):]
		count := min(len(values), closeLook)
		for _, x := range values[:count] {
			if (x < low || x > high) && x != masks[0] && f.IsOrdinary(x) {
				low, high = min(low, x), max(high, x)
			}
		}
		values = values[count:]
	}
	return low, high
}

// A Clamp moves decoded values back into the range of the originals, which only shrinks their errors.
type Clamp[T Float] struct {
	low, high T
	// A lossy value lies within the bound of the range. What lies further out was stored exactly.
	lowest, highest T
	fills           Fills[T] // that lie between those, and outside the range
}

// NewClamp returns the clamp for a range that is not empty, and the error that each of its ends allows.
func NewClamp[T Float](low, high, lowError, highError float64, fills Fills[T]) Clamp[T] {
	c := Clamp[T]{low: T(low), high: T(high), lowest: T(low - 2*lowError), highest: T(high + 2*highError)}
	for _, fill := range fills.Between(c.lowest, c.highest) {
		if fill < c.low || fill > c.high {
			c.fills = append(c.fills, fill)
		}
	}
	return c
}

// Apply clamps each value that is finite and no fill value.
func (c Clamp[T]) Apply(values []T) {
	values = values[simd.Clamp(values, c.low, c.high, c.lowest, c.highest, c.fills):]
	for i, x := range values {
		isNear := x >= c.lowest && x <= c.highest
		if (x < c.low || x > c.high) && isNear && !math.IsInf(float64(x), 0) && !c.fills.Has(x) {
			values[i] = min(max(x, c.low), c.high)
		}
	}
}

// Outside returns the distinct finite values that lie outside a range and are not yet known, sorted.
// It gives up, and reports false, once it has found more than `most`.
func Outside[T Float](values []T, low, high float64, known []float64, most int) (found []float64, ok bool) {
	var skipped []T // the latest that were met, which vectors pass over
	for len(values) > 0 {
		values = values[simd.SkipInside(values, T(low), T(high), skipped):]
		count := min(len(values), closeLook)
		for _, value := range values[:count] {
			x := float64(value)
			if !(x < low || x > high) || slices.Contains(skipped, value) {
				continue
			}
			skipped = append(skipped[max(len(skipped)+1-simd.MaxSkipped, 0):], value)
			if !math.IsInf(x, 0) && !slices.Contains(known, x) && !slices.Contains(found, x) {
				found = append(found, x)
			}
		}
		if len(found) > most {
			return nil, false
		}
		values = values[count:]
	}
	slices.Sort(found)
	return found, true
}
