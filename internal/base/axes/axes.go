// Package axes converts between C order, with the slowest axis first, and Fortran order, with the fastest first.
package axes

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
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
	// A square stays in the first cache, however far apart its rows lie, and a task is large enough to be worth a core.
	const side, taskLen = 16, 1 << 16
	rows, middle, columns := shape[0], shape[1:len(shape)-1], shape[len(shape)-1]
	planes, bands := middle.Len(), parallel.Count(rows, side)
	parallel.Each(planes*bands, parallel.Count(taskLen, side*columns), func(first, end int) {
		var square [side][side]E
		for task := first; task < end; task++ {
			from, top := task/bands, task%bands*side
			to, height := reversedIndex(from, middle), min(side, rows-top)
			for left := 0; left < columns; left += side {
				width := min(side, columns-left)
				for row := range height {
					for column, x := range src[((top+row)*planes+from)*columns+left:][:width] {
						square[column%side][row%side] = x
					}
				}
				for column := range width {
					copy(dst[((left+column)*planes+to)*rows+top:], square[column][:height])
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
