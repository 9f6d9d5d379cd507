package missing

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/simd"
)

// Float is the set of element types.
type Float interface{ ~float32 | ~float64 }

// Fills are fill values in an array's own type, sorted.
//
// With the conventional codes there are dozens, too many to compare with each value. But the extremes of a tile
// rule out nearly all of them, so loops first ask for those that are [Fills.Near].
type Fills[T Float] []T

// NewFills rounds values to T and sorts them.
func NewFills[T Float](values []float64) Fills[T] {
	fills := make(Fills[T], len(values))
	for i, x := range values {
		fills[i] = T(x)
	}
	slices.Sort(fills)
	return slices.Compact(fills)
}

// Has reports whether x is a fill value.
func (f Fills[T]) Has(x T) bool {
	if len(f) <= 4 {
		return slices.Contains(f, x)
	}
	_, found := slices.BinarySearch(f, x)
	return found
}

// IsOrdinary reports whether x is finite and no fill value.
func (f Fills[T]) IsOrdinary(x T) bool { return x-x == 0 && !f.Has(x) }

// Between returns the fill values from low to high.
func (f Fills[T]) Between(low, high T) Fills[T] {
	first, _ := slices.BinarySearch(f, low)
	end := first
	for end < len(f) && f[end] <= high {
		end++
	}
	return f[first:end]
}

// Near returns the fill values that some of the values could equal, or decode to within the bound.
func (f Fills[T]) Near(values []T, bound T) Fills[T] {
	if len(f) == 0 {
		return nil
	}
	low, high := Extremes(values)
	return f.Between(low-bound, high+bound)
}

// Hide replaces each fill value with NaN, and returns the fill values that are near those that remain.
func (f Fills[T]) Hide(values []T, bound T) Fills[T] {
	near, changed := f.Near(values, bound), false
	for _, fill := range near {
		if !Contains(values, fill) {
			continue
		}
		changed = true
		for i, x := range values {
			if x == fill {
				values[i] = T(math.NaN())
			}
		}
	}
	if changed {
		return near.Near(values, bound)
	}
	return near
}

// Extremes returns the least and the greatest value that is not NaN. With none, the least is the greater.
func Extremes[T Float](values []T) (low, high T) {
	low, high, done := simd.Extremes(values)
	for _, x := range values[done:] {
		if x < low {
			low = x
		}
		if x > high {
			high = x
		}
	}
	return low, high
}

// Contains is [slices.Contains] with vector code.
func Contains[T Float](values []T, x T) bool {
	found, done := simd.Contains(values, x)
	return found || slices.Contains(values[done:], x)
}

// Within returns a bit for each of 32 times 32 values that lies from low to high.
func Within[T Float](values *[32][32]T, low, high T) (marks [32]uint32) {
	if simd.Within(&marks, values, low, high) {
		return marks
	}
	for b := range values {
		for i, x := range &values[b] {
			if x >= low && x <= high {
				marks[b] |= 1 << i
			}
		}
	}
	return marks
}

// Survey reports whether no value is NaN, an infinity or a fill value, and whether none is even within a distance of a
// fill value. It uses all cores.
func (f Fills[T]) Survey(values []T, distance T) (allOrdinary, allClear bool) {
	var found, comesNear atomic.Bool
	parallel.Each(len(values), 1<<12, func(first, end int) {
		run := values[first:end]
		areFinite := !slices.ContainsFunc(run, func(x T) bool { return x-x != 0 })
		near := f.Near(run, distance)
		if !areFinite || slices.ContainsFunc(near, func(fill T) bool { return Contains(run, fill) }) {
			found.Store(true)
		} else if len(near) > 0 {
			comesNear.Store(true)
		}
	})
	return !found.Load(), !found.Load() && !comesNear.Load()
}
