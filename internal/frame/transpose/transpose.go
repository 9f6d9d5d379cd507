// Package transpose swaps the rows and columns of a matrix of 4-byte or 8-byte elements. transpose.cu is its twin.
package transpose

import (
	_ "embed"
	"strconv"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/runner"
)

// A Matrix describes an array in C order.
type Matrix struct{ Rows, Columns, ElementSize int }

// Transposed describes what [Matrix.Apply] makes.
func (m Matrix) Transposed() Matrix { return Matrix{m.Columns, m.Rows, m.ElementSize} }

// Size returns its bytes.
func (m Matrix) Size() int { return m.Rows * m.Columns * m.ElementSize }

// Apply writes the transpose of src to dst, using all cores. The matrix must not be empty.
func (m Matrix) Apply(dst, src []byte) {
	if m.ElementSize == 4 {
		apply(raw.View[uint32](dst), raw.View[uint32](src), m)
	} else {
		apply(raw.View[uint64](dst), raw.View[uint64](src), m)
	}
}

// tiles returns the extents and the number of the tiles, which fit the first cache or a thread block's shared memory.
func (m Matrix) tiles() (height, width, count int) {
	const tileLen, side = 2048, 32
	// Whole sides keep each run on the memory's lines.
	height = min(m.Rows, tileLen/min(m.Columns, side)/side*side)
	if width = tileLen / height; width < m.Columns {
		width = width / side * side
	}
	width = min(width, m.Columns)
	return height, width, parallel.Count(m.Rows, height) * parallel.Count(m.Columns, width)
}

// apply runs along each tile's longer side.
func apply[T any](dst, src []T, m Matrix) {
	height, width, tiles := m.tiles()
	across := parallel.Count(m.Columns, width)
	parallel.Each(tiles, 32, func(first, end int) {
		for tile := first; tile < end; tile++ {
			row, column := tile/across*height, tile%across*width
			rows, columns := min(height, m.Rows-row), min(width, m.Columns-column)
			to, from := dst[column*m.Rows+row:], src[row*m.Columns+column:]
			if rows >= columns {
				for k := range columns {
					gather(to[k*m.Rows:][:rows], from[k:], m.Columns)
				}
				continue
			}
			for k := range rows {
				scatter(to[k:], from[k*m.Columns:][:columns], m.Rows)
			}
		}
	})
}

func gather[T any](dst, src []T, stride int) {
	for i := range dst {
		dst[i] = src[i*stride]
	}
}

func scatter[T any](dst, src []T, stride int) {
	for i, x := range src {
		dst[i*stride] = x
	}
}

//go:embed transpose.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "transpose.cu")

const threads = 256

// OnDevice returns the task that is [Matrix.Apply]. Either address may be a field of the call.
func (m Matrix) OnDevice(r *runner.Runner, dst, src any) runner.Task {
	height, width, tiles := m.tiles()
	name := "transpose_" + strconv.Itoa(8*m.ElementSize)
	return r.Launch(module, gpu.Launch{Name: name, Label: "transpose", Blocks: tiles, Threads: threads},
		dst, src, m.Rows, m.Columns, height, width)
}
