// Package axes converts between C order, with the slowest axis first, and Fortran order, with the fastest first.
package axes

import (
	"slices"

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

// Transpose sets dst to the elements of src, which has a shape, with the axes in the opposite order. That turns Fortran
// order into C order, and a matrix into its transpose. It uses all cores.
func Transpose(dst, src []byte, shape []int, elementSize int) {
	switch {
	case len(shape) < 2 || len(src) == 0:
		copy(dst, src)
	case elementSize == 1:
		transpose(dst, src, shape)
	case elementSize == 2:
		transpose(raw.View[uint16](dst), raw.View[uint16](src), shape)
	case elementSize == 4:
		transpose(raw.View[uint32](dst), raw.View[uint32](src), shape)
	case elementSize == 8:
		transpose(raw.View[uint64](dst), raw.View[uint64](src), shape)
	default:
		transpose(raw.Cast[[2]uint64](dst), raw.Cast[[2]uint64](src), shape)
	}
}

// A square stays in the first cache, however far apart its rows lie. A tile is a strip of so many elements.
const side, tileLen = 16, 2048

// transpose swaps the first and the last axes in each plane, which is a place along the axes between them.
func transpose[E any](dst, src []E, shape []int) {
	rows, middle, columns := shape[0], shape[1:len(shape)-1], shape[len(shape)-1]
	planes, height, width := len(src)/rows/columns, min(rows, side), min(columns, tileLen/side)
	if columns < side {
		height = min(rows, tileLen/side*(side/columns))
	} else if rows < side {
		width = min(columns, tileLen/side*(side/rows))
	}
	down, across := parallel.Count(rows, height), parallel.Count(columns, width)
	const taskLen = 1 << 16 // is large enough to be worth a core
	parallel.Each(planes*down*across, parallel.Count(taskLen, height*width), func(first, end int) {
		for tile := first; tile < end; tile++ {
			plane, top, left := tile/across/down, tile/across%down*height, tile%across*width
			to := dst[(left*planes+reversedIndex(plane, middle))*rows+top:]
			from := src[(top*planes+plane)*columns+left:]
			swap(to, from, planes*rows, planes*columns, min(height, rows-top), min(width, columns-left))
		}
	})
}

// swap transposes a tile. Where one side is short it runs along the other, and otherwise it goes through squares.
func swap[E any](dst, src []E, dstPitch, srcPitch, rows, columns int) {
	switch {
	case columns < side:
		for k := range columns {
			gather(dst[k*dstPitch:][:rows], src[k:], srcPitch)
		}
	case rows < side:
		for k := range rows {
			scatter(dst[k:], src[k*srcPitch:][:columns], dstPitch)
		}
	default:
		var square [side][side]E
		for left := 0; left < columns; left += side {
			width := min(side, columns-left)
			for row := range side {
				for column, x := range src[row*srcPitch+left:][:width] {
					square[column%side][row] = x
				}
			}
			for column := range width {
				copy(dst[(left+column)*dstPitch:], square[column][:])
			}
		}
	}
}

// Inlined into their caller, these two lose their registers and take a third longer.
//
//go:noinline
func gather[T any](dst, src []T, stride int) {
	for i := range dst {
		dst[i] = src[i*stride]
	}
}

//go:noinline
func scatter[T any](dst, src []T, stride int) {
	for i, x := range src {
		dst[i*stride] = x
	}
}

// reversedIndex returns where an element lies once the axes of its shape are reversed.
func reversedIndex(index int, shape []int) (reversed int) {
	for _, extent := range slices.Backward(shape) {
		reversed = reversed*extent + index%extent
		index /= extent
	}
	return reversed
}
