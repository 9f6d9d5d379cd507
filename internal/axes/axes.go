// Package axes converts between C order, with the slowest axis first, and Fortran order, with the fastest first.
package axes

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
)

// Reversed returns a copy of a shape or a region with its axes in the opposite order.
func Reversed[S ~[]E, E any](axes S) S {
	axes = slices.Clone(axes)
	slices.Reverse(axes)
	return axes
}

// Owned turns a shape or a region in memory order into the order in which the array's owner numbers its axes, or back.
func Owned[S ~[]E, E any](axes S, fortran bool) S {
	if fortran {
		return Reversed(axes)
	}
	return slices.Clone(axes)
}

// Transpose returns a copy of an array with its axes in the opposite order. That turns Fortran order into C order.
func Transpose(a codec.Array) codec.Array {
	out := codec.NewArray(a.Type, Reversed(a.Shape))
	switch a.Type.Size() {
	case 1:
		transpose(out.Data, a.Data, a.Shape)
	case 2:
		transpose(raw.View[uint16](out.Data), raw.View[uint16](a.Data), a.Shape)
	case 4:
		transpose(raw.View[uint32](out.Data), raw.View[uint32](a.Data), a.Shape)
	case 8:
		transpose(raw.View[uint64](out.Data), raw.View[uint64](a.Data), a.Shape)
	default:
		transpose(raw.Cast[[2]uint64](out.Data), raw.Cast[[2]uint64](a.Data), a.Shape)
	}
	return out
}

// transpose swaps the first and the last axes in each plane, which is a place along the axes between them.
func transpose[E any](dst, src []E, shape codec.Shape) {
	if len(shape) < 2 || len(src) == 0 {
		copy(dst, src)
		return
	}
	// A band of rows stays in the cache while its columns are read.
	const band, planesPerTask = 32, 16
	rows, middle, columns := shape[0], shape[1:len(shape)-1], shape[len(shape)-1]
	planes := middle.Len()
	parallel.Each(planes, planesPerTask, func(first, end int) {
		for from := first; from < end; from++ {
			to := reversedIndex(from, middle)
			for top := 0; top < rows; top += band {
				for column := range columns {
					for row := top; row < min(top+band, rows); row++ {
						dst[(column*planes+to)*rows+row] = src[(row*planes+from)*columns+column]
					}
				}
			}
		}
	})
}

// reversedIndex returns where an element lies once the axes of its shape are reversed.
func reversedIndex(index int, shape codec.Shape) (reversed int) {
	for _, extent := range slices.Backward(shape) {
		reversed = reversed*extent + index%extent
		index /= extent
	}
	return reversed
}
