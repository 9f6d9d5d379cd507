package tile

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/internal/simd"
)

var whole = Mask(slices.Repeat([]uint32{1<<BlockLen - 1}, StripBlocks))

// Load copies strip s of the tile from an array of 4-byte or 8-byte elements. Places outside the array get zero.
func Load[T any](values *[StripBlocks][BlockLen]T, array []T, t *Tile, s int) {
	transfer(values, array, t, s, false)
}

// Store copies strip s of the tile to the array.
func Store[T any](array []T, values *[StripBlocks][BlockLen]T, t *Tile, s int) {
	transfer(values, array, t, s, true)
}

// Fill sets every element of the tile to its first row.
func Fill[T any](array []T, t *Tile) {
	first := array[t.Origin:][:t.X]
	for row := range t.Rows {
		prefetch(array[row:], t.ahead, min(t.X, StripBlocks*BlockLen))
		copy(array[row:], first)
	}
}

func prefetch[T any](array []T, at, length int) {
	if at >= 0 && at < len(array) {
		simd.Prefetch(array[at:], length, 1, 0)
	}
}

func transfer[T any](values *[StripBlocks][BlockLen]T, array []T, t *Tile, s int, toArray bool) {
	move := func(own, inArray []T) {
		if toArray {
			copy(inArray, own)
		} else {
			copy(own, inArray)
		}
	}
	array, pitch := array[t.Origin:], t.Grid.X
	if t.Grid.Layout == Line {
		pitch = BrickColumns
	}
	if *StripOf(&t.Valid, s) == whole {
		if first := array[t.starts[s*StripBlocks]:]; t.Grid.Layout == Line {
			prefetch(first, t.ahead, StripBlocks*BlockLen)
			move(unsafe.Slice(&values[0][0], StripBlocks*BlockLen), first)
			return
		} else if simd.MoveBricks(values, first, 1<<t.Grid.Across, pitch, t.ahead, toArray) {
			return
		}
	} else if !toArray {
		clear(values[:])
	}
	for b := range values {
		block, at := &values[b], t.starts[s*StripBlocks+b]
		for i, valid := 0, t.Valid[s*StripBlocks+b]; valid != 0; i, at, valid = i+BrickColumns, at+pitch, valid>>BrickColumns {
			if b%4 == 0 {
				prefetch(array, at+t.ahead, 1)
			}
			switch own := (*[BrickColumns]T)(block[i:]); {
			case valid&15 != 15:
				move(own[:bits.Len32(valid&15)], array[at:])
			case toArray:
				row := (*[BrickColumns]T)(array[at:])
				row[0], row[1], row[2], row[3] = own[0], own[1], own[2], own[3]
			default:
				row := (*[BrickColumns]T)(array[at:])
				own[0], own[1], own[2], own[3] = row[0], row[1], row[2], row[3]
			}
		}
	}
}
