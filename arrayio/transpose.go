package arrayio

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
)

// Transpose returns a copy of an array with its axes in the opposite order. That turns Fortran order into C order.
func Transpose(a codec.Array) codec.Array {
	out := codec.NewArray(a.Type, Owned(a.Shape, true))
	if a.Type == codec.Float32 {
		transpose(raw.View[uint32](out.Data), raw.View[uint32](a.Data), a.Shape)
	} else {
		transpose(raw.View[uint64](out.Data), raw.View[uint64](a.Data), a.Shape)
	}
	return out
}

func transpose[E any](dst, src []E, shape codec.Shape) {
	if len(shape) < 2 || len(src) == 0 {
		copy(dst, src)
		return
	}
	// For each place along the middle axes, a matrix of the first and the last is transposed, a band of rows at a time.
	const band = 32
	rows, middle, columns := shape[0], shape[1:len(shape)-1], shape[len(shape)-1]
	planes := middle.Len()
	parallel.Each(planes, 16, func(first, end int) {
		for from := first; from < end; from++ {
			to, rest := 0, from
			for axis := len(middle) - 1; axis >= 0; axis-- {
				to, rest = to*middle[axis]+rest%middle[axis], rest/middle[axis]
			}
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
