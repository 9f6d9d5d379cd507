// Package transpose swaps the rows and columns of a matrix of 4-byte or 8-byte elements, on either device.
package transpose

import (
	_ "embed"
	"strconv"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/frame/runner"
)

// A Matrix describes an array in C order.
type Matrix struct{ Rows, Columns, ElementSize int }

// Transposed describes what [Matrix.Apply] makes.
func (m Matrix) Transposed() Matrix { return Matrix{m.Columns, m.Rows, m.ElementSize} }

// Size returns its bytes.
func (m Matrix) Size() int { return m.Rows * m.Columns * m.ElementSize }

// Apply writes the transpose of src to dst, on the CPU.
func (m Matrix) Apply(dst, src []byte) {
	axes.Transpose(dst, src, []int{m.Rows, m.Columns}, m.ElementSize)
}

// tiles returns the extents and the number of the tiles, which fit a thread block's shared memory.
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

// Around makes a runner's tasks work on a transposed copy of its array.
func (m Matrix) Around(r *runner.Runner) {
	moved := r.Alloc(nil, m.Size()).Ptr
	r.Encoding = runner.Tasks{m.OnDevice(r, moved, runner.Array), r.Encoding.On(moved)}
	r.Decoding = runner.Tasks{r.Decoding.On(moved), m.Transposed().OnDevice(r, runner.Array, moved)}
}
