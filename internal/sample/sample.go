// Package sample finds which of several encoders will make an array smallest, by trying them on parts of it.
package sample

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/folding"
	"github.com/gosz/gosz/internal/parallel"
)

// blockLen is enough values that a block's edges and its tables hardly count.
const blockLen = 1 << 18

// An encoder may lie behind by so many percent after the first block, and by less after each other. It may also by so
// many bytes, since a block that is all mask tells nothing.
const margin, slack = 40, 1024

// Smallest returns the number of the encoder with the least total size on some blocks of the array, the first in a tie.
// An array of up to two blocks is tried whole.
//
// It is a race. After each block it drops the encoders that lie well behind, and it ends when one is left.
func Smallest(a codec.Array, blocks, encoders int, size func(encoder int, part codec.Array) (int, error)) (int, error) {
	running, totals := make([]int, encoders), make([]int, encoders)
	for i := range running {
		running[i] = i
	}
	add := func(to []int, part codec.Array) error {
		return parallel.Ranges(len(running), 1, func(i, _ int) error {
			// The slowest come last in the list, and must start first.
			encoder := running[len(running)-1-i]
			n, err := size(encoder, part)
			to[encoder] += n
			return err
		})
	}
	byTotal := func(i, k int) int { return totals[i] - totals[k] }
	if a.Shape.Len() <= 2*blockLen {
		err := add(totals, a)
		return slices.MinFunc(running, byTotal), err
	}
	// Each block pays fixed costs that the array pays once. A blank corner shows them.
	extents := folding.Extents(a.Shape)
	fixed, shape := make([]int, encoders), blockShape(extents, blockLen)
	if err := add(fixed, codec.NewArray(a.Type, blockShape(extents, 1<<10))); err != nil {
		return 0, err
	}
	for k := 0; k < blocks && len(running) > 1; k++ {
		if err := add(totals, cut(a, shape, k, blocks)); err != nil {
			return 0, err
		}
		for _, encoder := range running {
			totals[encoder] -= fixed[encoder] - fixed[encoder]*shape.Len()/a.Shape.Len()
		}
		least := totals[slices.MinFunc(running, byTotal)]
		limit := least + least*margin/100/(k+1) + slack
		running = slices.DeleteFunc(running, func(encoder int) bool { return totals[encoder] > limit })
	}
	return slices.MinFunc(running, byTotal), nil
}

// blockShape returns that of about so many values, as near to a cube as the array allows. It has the axes that the
// array has, so that a folding means the same for both.
func blockShape(extents []int, values int) codec.Shape {
	shape := slices.Repeat(codec.Shape{1}, len(extents))
	for axis := 0; shape.Len() <= 3*values/4; axis = (axis + 1) % len(shape) {
		shape[len(shape)-1-axis] = min(2*shape[len(shape)-1-axis], extents[axis])
	}
	return shape
}

// cut copies out block number k of some that are spread evenly along every axis. The first lies near the middle.
func cut(a codec.Array, shape codec.Shape, k, count int) codec.Array {
	extents := folding.Extents(a.Shape)
	slices.Reverse(extents)
	region := make(codec.Region, len(shape))
	for i, extent := range extents {
		turn := (count/2 + k*[folding.MaxAxes]int{7, 11, 1, 5, 13}[len(shape)-1-i]) % count
		start := (extent - shape[i]) * (2*turn + 1) / (2 * count)
		region[i] = codec.Range{Start: start, End: start + shape[i]}
	}
	size := a.Type.Size()
	block := codec.Array{Type: a.Type, Shape: shape, Data: make([]byte, 0, shape.Len()*size)}
	for index, n := range region.Runs(extents) {
		block.Data = append(block.Data, a.Data[index*size:][:n*size]...)
	}
	return block
}
