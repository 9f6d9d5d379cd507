// Package sample finds which of several encoders will make an array smallest, by trying them on parts of it.
package sample

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/folding"
	"github.com/gosz/gosz/internal/parallel"
)

// A block has up to 1 << blockBits values: enough that its edges and its codebooks hardly count.
const blockBits = 18

// Smallest returns the number of the encoder with the least total size on some blocks of the array, the first in a tie.
// An array no larger than twice those blocks is tried whole.
func Smallest(a codec.Array, blocks, encoders int, size func(encoder int, part codec.Array) (int, error)) (int, error) {
	parts, shares := []codec.Array{a}, []int{1}
	if a.Shape.Len() > 2*blocks<<blockBits {
		parts, shares = cut(a, blocks), slices.Repeat([]int{1}, blocks)
		// Each block pays fixed costs that the array pays once. Twice half a blank block, less a whole one, is those
		// costs.
		whole := parts[0].Shape
		half, longest := slices.Clone(whole), slices.Index(whole, slices.Max(whole))
		half[longest] /= 2
		parts, shares = append(parts, codec.NewArray(a.Type, half), codec.NewArray(a.Type, whole)),
			append(shares, -2*blocks, blocks)
	}
	sizes := make([]int, encoders*len(parts))
	err := parallel.Ranges(len(sizes), 1, func(i, _ int) (err error) {
		sizes[i], err = size(i/len(parts), parts[i%len(parts)])
		return err
	})
	totals := make([]int, encoders)
	for i, size := range sizes {
		totals[i/len(parts)] += shares[i%len(parts)] * size
	}
	return slices.Index(totals, slices.Min(totals)), err
}

// cut copies out blocks that are as near to cubes as the shape allows, spread evenly along every axis.
// They have the axes that the array has, so that a folding means the same for both.
func cut(a codec.Array, count int) []codec.Array {
	extents := folding.Extents(a.Shape)
	shape := slices.Repeat(codec.Shape{1}, len(extents))
	for axis := 0; shape.Len() <= 3<<blockBits/4; axis = (axis + 1) % len(shape) {
		shape[len(shape)-1-axis] = min(2*shape[len(shape)-1-axis], extents[axis])
	}
	slices.Reverse(extents)
	blocks, size := make([]codec.Array, count), a.Type.Size()
	for k := range blocks {
		region := make(codec.Region, len(shape))
		for i, extent := range slices.Backward(extents) {
			axis := len(shape) - 1 - i
			turn := (k*[folding.MaxAxes]int{7, 11, 1, 5, 13}[axis] + axis) % count
			start := (extent - shape[i]) * (2*turn + 1) / (2 * count)
			region[i] = codec.Range{Start: start, End: start + shape[i]}
		}
		blocks[k] = codec.Array{Type: a.Type, Shape: shape, Data: make([]byte, 0, shape.Len()*size)}
		for index, n := range region.Runs(extents) {
			blocks[k].Data = append(blocks[k].Data, a.Data[index*size:][:n*size]...)
		}
	}
	return blocks
}
