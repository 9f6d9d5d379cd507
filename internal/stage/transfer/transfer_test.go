package transfer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/tile"
)

// The large shapes reach the stores that pass the caches by, which the offset then misaligns.
func TestStripsCoverTheArray(t *testing.T) {
	shapes := []codec.Shape{
		{1}, {9000}, {900, 7}, {70, 13}, {33, 130}, {9, 40, 24}, {17, 33, 67},
		{streamLen + 5}, {1030, 2064}, {1030, 2056}, {33, 260, 272}, {66, 2000, 16},
	}
	for _, shape := range shapes {
		for _, offset := range []int{0, 1} {
			t.Run(fmt.Sprint(shape, "+", offset), func(t *testing.T) {
				copyByStrips[uint32](t, shape, offset)
				copyByStrips[uint64](t, shape, offset)
			})
		}
	}
}

// copyByStrips checks each strip's values against their places, and that the copy has nothing more or less.
func copyByStrips[T uint32 | uint64](t *testing.T, shape codec.Shape, offset int) {
	const margin = 64
	g, want := tile.Fit(shape), make([]T, offset+shape.Len()+margin)
	src := want[offset:][:shape.Len()]
	for i := range src {
		src[i] = T(i + 1)
	}
	stored, streamed := make([]T, len(want)), make([]T, len(want))
	var cell Tile
	var values, placed Values[T]
	for index := range g.Tiles() {
		cell.Locate(g, index)
		for s := range tile.Strips {
			clear(placed[:])
			for b, i := range tile.Members(StripOf(&cell.Valid, s)) {
				x, y, z := g.Place(s*tile.StripBlocks+b, i)
				placed[b][i] = src[cell.Origin+(z*g.Y+y)*g.X+x]
			}
			Prefetch(src, &cell, 2*s)
			Prefetch(src, &cell, 2*s+1)
			Load(&values, src, &cell, s)
			require.True(t, values == placed, "strip %d of tile %d", s, index)
			Store(stored[offset:][:len(src)], &values, &cell, s)
			Stream(streamed[offset:][:len(src)], &values, &cell, s)
		}
	}
	Flush()
	require.True(t, slices.Equal(want, stored), "Store")
	require.True(t, slices.Equal(want, streamed), "Stream")
}
