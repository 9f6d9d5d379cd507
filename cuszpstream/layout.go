package cuszpstream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
)

// A triple has a number for each axis. x is the fastest.
type triple struct{ x, y, z int }

// place returns the coordinates of the element that has an index in a box of these extents.
func (t triple) place(index int) triple {
	return triple{index % t.x, index / t.x % t.y, index / t.x / t.y}
}

// blockSides has the extents of a block for each rank.
var blockSides = map[int]triple{1: {32, 1, 1}, 2: {8, 8, 1}, 3: {4, 4, 4}}

// A layout says how blocks cover the array.
type layout struct {
	Params
	extents, sides, counts triple // of the array, of a block, and of the array in blocks
	blocks                 int
	tableSize              int // with its padding
}

func newLayout(p Params) (layout, error) {
	if err := cmp.Or(p.Type.Check(), p.Shape.Check(), codec.Abs(p.Bound).Check()); err != nil {
		return layout{}, err
	}
	if p.Type != p.Type.Wide() {
		return layout{}, fmt.Errorf("a cuSZp stream holds f32 or f64 values, not %v", p.Type)
	}
	sides, ok := blockSides[p.Rank]
	if !ok || !slices.Contains([]string{"fixed", "plain", "outlier"}, p.Mode) {
		return layout{}, fmt.Errorf(
			"cuSZp has the modes fixed, plain and outlier, and blocks of 1, 2 or 3 axes, not %q and %d", p.Mode, p.Rank)
	}
	l := layout{Params: p, sides: sides}
	padding := 4
	switch s := p.Shape; {
	case p.Rank == 1:
		l.extents, padding = triple{s.Len(), 1, 1}, 1024
	case len(s) == 2:
		l.extents = triple{s[1], s[0], 1}
	case len(s) == 3:
		l.extents = triple{s[2], s[1], s[0]}
	default:
		return layout{}, fmt.Errorf("blocks of %d axes need a shape of 2 or 3, not %v", p.Rank, s)
	}
	e := l.extents
	l.counts = triple{parallel.Count(e.x, sides.x), parallel.Count(e.y, sides.y), parallel.Count(e.z, sides.z)}
	l.blocks = l.counts.x * l.counts.y * l.counts.z
	l.tableSize = padding * parallel.Count(l.blocks, padding)
	return l, nil
}

func (l layout) blockLen() int   { return l.sides.x * l.sides.y * l.sides.z }
func (l layout) bitmapSize() int { return l.blockLen() / 8 }

// neighbour returns the element of a block that predicts element i: one step back along the fastest axis that has one.
func (l layout) neighbour(i int) int {
	switch p := l.sides.place(i); {
	case p.x > 0:
		return i - 1
	case p.y > 0:
		return i - l.sides.x
	}
	return i - l.sides.x*l.sides.y
}

// position returns the index in the array from which cuSZp read element i of a block, or -1 if it read none.
//
// It reads aligned groups of four. So a row that starts off a multiple of 4 begins with the end of the row before, and
// a row's last group may run on into the next row, or past the array.
func (l layout) position(block, i int) int {
	const group = 4
	origin, p := l.counts.place(block), l.sides.place(i)
	x, y, z := origin.x*l.sides.x+p.x, origin.y*l.sides.y+p.y, origin.z*l.sides.z+p.z
	if x/group*group >= l.extents.x || y >= l.extents.y || z >= l.extents.z {
		return -1
	}
	rowStart := (z*l.extents.y + y) * l.extents.x
	return rowStart/group*group + x
}

// A form is what a byte of the table says of a block's payload.
type form struct {
	outlierSize int // the bytes of a first value that is stored apart
	planes      int
	size        int
}

func (l layout) form(entry byte) form {
	if entry == 0 {
		return form{}
	}
	f := form{planes: int(entry)}
	if l.Mode == "outlier" && entry >= 0x80 {
		f = form{outlierSize: int(entry>>5&3) + 1, planes: int(entry & 31)}
	}
	f.size = f.outlierSize + l.bitmapSize()*(1+f.planes)
	return f
}

// check compares a stream's size with its table, which is the only sign that the parameters are right.
func (l layout) check(stream []byte) error {
	if len(stream) < l.blocks {
		return fmt.Errorf("%d bytes cannot hold the table of %d blocks", len(stream), l.blocks)
	}
	size := l.tableSize
	for block, entry := range stream[:l.blocks] {
		f := l.form(entry)
		if f.planes > 32 {
			return fmt.Errorf("block %d has %d bit planes", block, f.planes)
		}
		size += f.size
	}
	// With blocks of 2 or 3 axes, cuSZp forgets the table's padding when it reports the size to save.
	cutShort := l.Rank > 1 && len(stream) == size-(l.tableSize-l.blocks)
	switch {
	case len(stream) == size || cutShort:
		return nil
	case len(stream) == l.tableSize || len(stream) == l.blocks:
		return errors.New("it has a table and no values, " +
			"which is all that cuSZp saves of an array as small as one warp's share")
	}
	return fmt.Errorf("it has %d bytes, but its table accounts for %d", len(stream), size)
}
