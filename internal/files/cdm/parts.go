package cdm

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// MostChunks is how many chunks one call of libhdf5 should meet. It takes kilobytes for each, however small they are.
const MostChunks = 1 << 10

// Covering returns the smallest region of whole chunks that holds a box. It may pass the array's edge.
func Covering(box codec.Region, chunk codec.Shape) codec.Region {
	covered := slices.Clone(box)
	for axis, extent := range chunk {
		covered[axis] = codec.Range{
			Start: box[axis].Start / extent * extent, End: parallel.Count(box[axis].End, extent) * extent,
		}
	}
	return covered
}

// ReadInParts fills data with a box of an array, by reads that each meet at most [MostChunks]. The chunk may be nil.
// The memory that read is given starts out zero, if data does.
func ReadInParts(box codec.Region, chunk codec.Shape, data []byte, read func(codec.Region, []byte)) {
	if len(chunk) != len(box) || len(data) == 0 {
		read(box, data)
		return
	}
	covered, size := Covering(box, chunk), len(data)/box.Shape().Len()
	if CountTiles(covered.Shape(), chunk) <= MostChunks {
		read(box, data)
		return
	}
	for tile := range Tiles(covered, Grow(covered.Shape(), chunk, MostChunks*chunk.Len())) {
		for axis, r := range box {
			tile[axis] = codec.Range{Start: max(tile[axis].Start, r.Start), End: min(tile[axis].End, r.End)}
		}
		part := make([]byte, tile.Shape().Len()*size)
		read(tile, part)
		raw.Scatter(data, part, size, tile.Within(box).Runs(box.Shape()))
	}
}
