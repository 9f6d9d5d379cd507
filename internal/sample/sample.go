// Package sample finds which of several encoders will make an array smallest, by trying them on parts of it.
package sample

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/stage/tile"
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
func cut(a codec.Array, count int) []codec.Array {
	extents, size := tile.Fold(a.Shape), [3]int{1, 1, 1}
	for axis := 0; size[0]*size[1]*size[2] <= 3<<blockBits/4; axis = (axis + 1) % 3 {
		size[axis] = min(2*size[axis], extents[axis])
	}
	blocks := make([]codec.Array, count)
	for k := range blocks {
		var origin [3]int
		for axis, stride := range [3]int{7, 11, 1} {
			origin[axis] = (extents[axis] - size[axis]) * (2*((k*stride+axis)%count) + 1) / (2 * count)
		}
		blocks[k] = codec.NewArray(a.Type, codec.Shape{size[2], size[1], size[0]})
		for row := range size[1] * size[2] {
			start := ((origin[2]+row/size[1])*extents[1]+origin[1]+row%size[1])*extents[0] + origin[0]
			copy(blocks[k].Data[row*size[0]*a.Type.Size():], a.Data[start*a.Type.Size():][:size[0]*a.Type.Size()])
		}
	}
	return blocks
}
