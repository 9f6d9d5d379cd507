// Package transfer moves a tile's values between an array and the order of its blocks. Its twin is
// stage/tile/transfer.cuh.
package transfer

import (
	"slices"
	"unsafe"

	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/stage/tile"
)

// Values holds the values of one strip.
type Values[T any] = [tile.StripBlocks][tile.BlockLen]T

// StripOf returns the part of a tile's blocks, or of their masks, that belongs to strip s.
func StripOf[E any](blocks *[tile.Blocks]E, s int) *[tile.StripBlocks]E {
	return (*[tile.StripBlocks]E)(blocks[s*tile.StripBlocks:])
}

// FirstPlaces returns the mask of a strip in which the first so many values are valid.
func FirstPlaces(values int) (valid tile.Mask) {
	for b := range valid {
		valid[b] = 1<<min(max(values-b*tile.BlockLen, 0), tile.BlockLen) - 1
	}
	return valid
}

// A Tile also knows where its blocks, and the next tile, lie in the array.
type Tile struct {
	tile.Tile
	starts [tile.Blocks]int // of each block, from the origin
	ahead  int              // from the origin to that of the next tile
}

// Locate makes t the grid's tile number index.
func (t *Tile) Locate(g tile.Grid, index int) {
	if t.Grid != g {
		for b := range t.starts {
			x, y, z := g.Place(b, 0)
			t.starts[b] = (z*g.Y+y)*g.X + x
		}
	}
	t.Tile.Locate(g, index)
	x, y, z := g.Corner(index + 1)
	t.ahead = (z*g.Y+y)*g.X + x - t.Origin
}

// streamLen is the length from which an array would not stay in the caches anyway.
const streamLen = 1 << 21

var whole = tile.Mask(slices.Repeat([]uint32{1<<tile.BlockLen - 1}, tile.StripBlocks))

// Load copies strip s of the tile from an array of 4-byte or 8-byte elements. Places outside the array get zero.
func Load[T any](values *Values[T], array []T, t *Tile, s int) {
	moveStrip(values, array, t, s, simd.FromArray)
}

// Store copies strip s of the tile to the array.
func Store[T any](array []T, values *Values[T], t *Tile, s int) {
	moveStrip(values, array, t, s, simd.ToArray)
}

// Stream is [Store] for an array that is only written. It passes the caches by where that saves reading the array into
// them. The goroutine must call [Flush] before another reads the array.
func Stream[T any](array []T, values *Values[T], t *Tile, s int) {
	if len(array) < streamLen {
		Store(array, values, t, s)
	} else {
		moveStrip(values, array, t, s, simd.PastCaches)
	}
}

// Flush completes the goroutine's calls of [Stream]. It waits for memory, so call it seldom.
func Flush() { simd.Fence() }

// Add moves a tile's codes to another base.
func Add(codes *tile.Codes, x uint32) {
	if simd.Add(codes[:], x) {
		return
	}
	for b := range codes {
		for i := range &codes[b] {
			codes[b][i] += x
		}
	}
}

// Prefetch asks for a half strip of the tile after t, numbered from 0 to 15. The processor stalls on more at a time,
// so spread the calls over the work on t.
func Prefetch[T any](array []T, t *Tile, half int) {
	const halfLen = tile.Len / tile.Strips / 2
	// A cache line that a row shares with t is there already.
	at, width := t.Origin+t.ahead+simd.CacheLine/int(unsafe.Sizeof(array[0]))-1, halfLen
	if t.Grid.Layout == tile.Line {
		at += half * halfLen
	} else {
		width = tile.BrickColumns << t.Grid.Across
		row := half * halfLen / tile.BrickColumns >> t.Grid.Across
		at += t.starts[row/tile.BrickRows<<t.Grid.Across] + row%tile.BrickRows*t.Grid.X
	}
	prefetchRows(array, at, width-1, halfLen/width, t.Grid.X)
}

// prefetchRows asks for so many rows from an index on, unless that lies outside the array.
func prefetchRows[T any](array []T, at, length, rows, pitch int) {
	if at >= 0 && at < len(array) {
		simd.Prefetch(array[at:], length, rows, pitch)
	}
}

func moveStrip[T any](values *Values[T], array []T, t *Tile, s int, way simd.Way) {
	array = array[t.Origin:]
	toArray := way != simd.FromArray
	switch {
	case *StripOf(&t.Valid, s) != whole:
		if !toArray {
			clear(values[:])
		}
		moveRows(values, array, t, s, toArray)
	case t.Grid.Layout == tile.Line:
		if first := array[t.starts[s*tile.StripBlocks]:]; way != simd.PastCaches || !simd.Stream(first, values) {
			if toArray {
				prefetchRows(first, t.ahead, tile.StripBlocks*tile.BlockLen, 1, 0)
			}
			move(unsafe.Slice(&values[0][0], tile.StripBlocks*tile.BlockLen), first, toArray)
		}
	case !simd.MoveBricks(values, array[t.starts[s*tile.StripBlocks]:], 1<<t.Grid.Across, t.Grid.X, t.ahead, way):
		moveRows(values, array, t, s, toArray)
	}
}

func move[T any](own, inArray []T, toArray bool) {
	if toArray {
		copy(inArray, own)
	} else {
		copy(own, inArray)
	}
}

// moveRows moves the valid values of a strip, four at a time. The array starts at the tile's origin.
func moveRows[T any](values *Values[T], array []T, t *Tile, s int, toArray bool) {
	pitch := t.Grid.X
	if t.Grid.Layout == tile.Line {
		pitch = tile.BrickColumns
	}
	for b := range values {
		at, valid := t.starts[s*tile.StripBlocks+b], t.Valid[s*tile.StripBlocks+b]
		switch {
		case valid == 0:
		case toArray:
			if b%4 == 0 && pitch > tile.BrickColumns {
				prefetchRows(array, at+t.ahead, 1, tile.BrickRows, pitch)
			}
			storeBlock(array[at:], &values[b], pitch, valid)
		default:
			loadBlock(&values[b], array[at:], pitch, valid)
		}
	}
}

// loadBlock spells out each element, as storeBlock does, since a call of copy would take longer than all four.
func loadBlock[T any](block *[tile.BlockLen]T, array []T, pitch int, valid uint32) {
	for i, at := 0, 0; valid != 0; i, at, valid = i+tile.BrickColumns, at+pitch, valid>>tile.BrickColumns {
		switch own := (*[tile.BrickColumns]T)(block[i%tile.BlockLen:]); valid & 15 {
		case 15:
			row := (*[tile.BrickColumns]T)(array[at:])
			own[0], own[1], own[2], own[3] = row[0], row[1], row[2], row[3]
		case 7:
			own[2], own[1], own[0] = array[at+2], array[at+1], array[at]
		case 3:
			own[1], own[0] = array[at+1], array[at]
		default:
			own[0] = array[at]
		}
	}
}

func storeBlock[T any](array []T, block *[tile.BlockLen]T, pitch int, valid uint32) {
	for i, at := 0, 0; valid != 0; i, at, valid = i+tile.BrickColumns, at+pitch, valid>>tile.BrickColumns {
		switch own := (*[tile.BrickColumns]T)(block[i%tile.BlockLen:]); valid & 15 {
		case 15:
			row := (*[tile.BrickColumns]T)(array[at:])
			row[0], row[1], row[2], row[3] = own[0], own[1], own[2], own[3]
		case 7:
			array[at+2], array[at+1], array[at] = own[2], own[1], own[0]
		case 3:
			array[at+1], array[at] = own[1], own[0]
		default:
			array[at] = own[0]
		}
	}
}
