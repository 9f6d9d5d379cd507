// Package sample finds which of several encoders will make an array smallest, by trying them on parts of it.
package sample

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
)

// blockLen is enough values that a block's edges and its tables hardly count.
const blockLen = 1 << 18

// A block that is nearly blank tells little. So an encoder stays in the race while it lies within some percent and some
// bytes of the best, and the race goes on until the best has made enough bytes.
const margin, slack, enough = 40, 4 << 10, 32 << 10

// Smallest returns the number of the encoder with the least total size on some blocks of the array, the first in a tie.
// An array of up to two blocks is tried whole.
//
// It is a race, in rounds of two blocks. After each it drops the encoders that lie well behind.
func Smallest(a codec.Array, blocks, encoders int, size func(encoder int, part codec.Array) (int, error)) (int, error) {
	running, totals := make([]int, encoders), make([]int, encoders)
	for i := range running {
		running[i] = i
	}
	// round adds each part's size, times its weight, to the totals.
	round := func(parts []codec.Array, weights ...float64) error {
		sizes := make([]int, len(running)*len(parts))
		err := parallel.Ranges(len(sizes), 1, func(task, _ int) (err error) {
			// The slowest come last in the list, and must start first.
			i := len(sizes) - 1 - task
			sizes[i], err = size(running[i/len(parts)], parts[i%len(parts)])
			return err
		})
		for i, n := range sizes {
			totals[running[i/len(parts)]] += int(float64(n) * weights[i%len(parts)])
		}
		return err
	}
	best := func() int { return slices.MinFunc(running, func(i, k int) int { return totals[i] - totals[k] }) }
	if a.Shape.Len() <= 2*blockLen {
		err := round([]codec.Array{a}, 1)
		return best(), err
	}
	extents := folding.Extents(a.Shape)
	shape := blockShape(extents, blockLen)
	// Each block pays fixed costs that the array pays once. A blank corner shows them.
	blank, overpaid := codec.NewArray(a.Type, blockShape(extents, 1<<10)), 1-float64(shape.Len())/float64(a.Shape.Len())
	for k := 0; k < blocks && len(running) > 1 && totals[best()] < enough; k += 2 {
		parts := []codec.Array{blank, cut(a, shape, k, blocks), cut(a, shape, k+1, blocks)}
		if err := round(parts, -2*overpaid, 1, 1); err != nil {
			return 0, err
		}
		limit := max(totals[best()], 0)*(100+margin)/100 + slack
		running = slices.DeleteFunc(running, func(encoder int) bool { return totals[encoder] > limit })
	}
	return best(), nil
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
