package cdm

import (
	"iter"
	"slices"

	"github.com/gosz/gosz/codec"
)

// Tiles cuts a region into boxes of one shape, in C order. Those at its far edges may be smaller.
func Tiles(region codec.Region, tile codec.Shape) iter.Seq[codec.Region] {
	return func(yield func(codec.Region) bool) {
		for i := range CountTiles(region.Shape(), tile) {
			if !yield(Tile(region, tile, i)) {
				return
			}
		}
	}
}

// CountTiles returns how many boxes [Tiles] yields for a region of some shape.
func CountTiles(shape, tile codec.Shape) int {
	count := 1
	for axis, extent := range shape {
		count *= (extent + tile[axis] - 1) / tile[axis]
	}
	return count
}

// Tile returns one of those boxes.
func Tile(region codec.Region, tile codec.Shape, index int) codec.Region {
	box := make(codec.Region, len(region))
	for axis, r := range slices.Backward(region) {
		count := (r.End - r.Start + tile[axis] - 1) / tile[axis]
		start := r.Start + index%count*tile[axis]
		box[axis], index = codec.Range{Start: start, End: min(start+tile[axis], r.End)}, index/count
	}
	return box
}

// Grow returns the largest tile of an array that is made of whole units and has at most so many elements, or else
// the unit. It grows along the fastest axes first. A nil unit is one element.
func Grow(shape, unit codec.Shape, most int) codec.Shape {
	tile := slices.Repeat(codec.Shape{1}, len(shape))
	for axis, extent := range unit {
		tile[axis] = max(min(extent, shape[axis]), 1)
	}
	for axis, extent := range slices.Backward(shape) {
		tile[axis] = max(min(tile[axis]*max(most/tile.Len(), 1), extent), 1)
	}
	return tile
}
