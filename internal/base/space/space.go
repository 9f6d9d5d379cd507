// Package space arranges a shape's axes for a predictor that works along up to four of them.
package space

import (
	"cmp"
	"slices"

	"github.com/gosz/gosz/internal/base/folding"
)

// Rank is the most axes.
const Rank = 4

// ShortAxis is the length up to which an axis, such as that of a vector's components, is not worth interpolating along.
const ShortAxis = 4

// Axes are an array's axes, with the one that a warp or a vector runs along first. Unused ones have an extent of one.
type Axes struct{ Extents, Strides [Rank]int }

// wide is the extent that fills a warp.
const wide = 32

// Of leaves out axes of one value, and joins those past the fourth to it. A short fastest axis, such as that of a
// vector's components, goes last. The array must not be empty.
func Of(shape []int) Axes {
	extents := make([]int, Rank)
	extents = extents[:folding.Into(extents, shape)]
	strides, stride := make([]int, len(extents)), 1
	for i, extent := range extents {
		strides[i], stride = stride, stride*extent
	}
	first := slices.IndexFunc(extents, func(extent int) bool { return extent >= min(wide, slices.Max(extents)) })
	a := Axes{Extents: [Rank]int{1, 1, 1, 1}}
	for i := range extents {
		from := (first + i) % len(extents)
		a.Extents[i], a.Strides[i] = extents[from], strides[from]
	}
	return a
}

// An Offset counts steps along each axis.
type Offset [Rank]int

// Distance returns the square of its length.
func (o Offset) Distance() int { return o[0]*o[0] + o[1]*o[1] + o[2]*o[2] + o[3]*o[3] }

// Backward returns the offsets from `low` to `high` whose slowest step that is not zero is positive, nearest first.
// Subtracted from a place, they give the neighbours that come before it.
func Backward(low, high Offset) (all []Offset) {
	for w := 0; w <= high[3]; w++ {
		for z := low[2]; z <= high[2]; z++ {
			for y := low[1]; y <= high[1]; y++ {
				for x := low[0]; x <= high[0]; x++ {
					if cmp.Or(w, z, y, x) > 0 {
						all = append(all, Offset{x, y, z, w})
					}
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Offset) int { return a.Distance() - b.Distance() })
	return all
}

// Words returns a number for each axis as kernels take it.
func Words(numbers [Rank]int) (words [Rank]uint32) {
	for axis, n := range numbers {
		words[axis] = uint32(n)
	}
	return words
}
