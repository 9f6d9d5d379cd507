// Package cuszpstream decodes the streams that the original cuSZp, version 2 or 3, saved.
// Such a stream has no header, so the caller must know how it was made.
package cuszpstream

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
)

// Modes are cuSZp's encodings.
var Modes = []string{"fixed", "plain", "outlier"}

// Params are what cuSZp was told.
type Params struct {
	Type  codec.Type
	Shape codec.Shape // slowest first
	Mode  string      // one of Modes
	Rank  int         // of its blocks, which its -d gave; version 2 has only 1

	// Bound is absolute. cuSZp's command and its generic functions round it to float32, even for float64 data.
	Bound float64
}

// A layout says how blocks cover the array. Its arrays go x, y, z.
type layout struct {
	Params
	extents, sides, counts [3]int
	blocks, width, table   int // the bytes of a bitmap, and of the padded table
}

func newLayout(p Params) (layout, error) {
	l := layout{Params: p, extents: [3]int{p.Shape.Len(), 1, 1}}
	if err := cmp.Or(p.Type.Check(), p.Shape.Check(), codec.Abs(p.Bound).Check()); err != nil {
		return l, err
	}
	if !slices.Contains(Modes, p.Mode) || p.Rank < 1 || p.Rank > 3 {
		return l, fmt.Errorf("cuSZp has the modes fixed, plain and outlier, and blocks of 1, 2 or 3 axes, not %q and %d", p.Mode, p.Rank)
	}
	if p.Rank > 1 {
		if len(p.Shape) < 2 || len(p.Shape) > 3 {
			return l, fmt.Errorf("blocks of %d axes need a shape of 2 or 3, not %v", p.Rank, p.Shape)
		}
		s := append(codec.Shape{1}[len(p.Shape)-2:], p.Shape...)
		l.extents = [3]int{s[2], s[1], s[0]}
	}
	l.sides, l.blocks = [][3]int{1: {32, 1, 1}, 2: {8, 8, 1}, 3: {4, 4, 4}}[p.Rank], 1
	for axis, extent := range l.extents {
		l.counts[axis] = parallel.Count(extent, l.sides[axis])
		l.blocks *= l.counts[axis]
	}
	if l.width, l.table = 8, 4*parallel.Count(l.blocks, 4); p.Rank == 1 {
		l.width, l.table = 4, 1024*parallel.Count(l.blocks, 1024)
	}
	return l, nil
}

// form reads a byte of the table: the bytes of a first value that is stored apart, the planes, and the payload's size.
func (l layout) form(entry byte) (head, planes, size int) {
	if planes = int(entry); l.Mode == "outlier" && entry >= 0x80 {
		head, planes = int(entry>>5&3)+1, int(entry&31)
	} else if planes == 0 {
		return 0, 0, 0
	}
	return head, planes, head + l.width*(1+planes)
}

// Decode returns the array in a stream.
//
// With blocks of 2 or 3 axes, cuSZp often leaves off a stream's last few bytes. The values that depend on them cannot be
// known. They are NaN, and `lost` counts them.
func Decode(stream []byte, p Params) (a codec.Array, lost int, err error) {
	l, err := newLayout(p)
	if err != nil {
		return a, 0, err
	}
	mismatch := func(format string, args ...any) (codec.Array, int, error) {
		return a, 0, fmt.Errorf("%w, or not a cuSZp stream with these parameters: %s", codec.ErrCorrupt, fmt.Sprintf(format, args...))
	}
	if len(stream) < l.blocks {
		return mismatch("%d bytes cannot hold the table of %d blocks", len(stream), l.blocks)
	}
	size := l.table
	for block, entry := range stream[:l.blocks] {
		_, planes, payload := l.form(entry)
		if size += payload; planes > 32 {
			return mismatch("block %d has %d bit planes", block, planes)
		}
	}
	switch short := size - len(stream); {
	case short == 0 || p.Rank > 1 && short == l.table-l.blocks:
	case len(stream) == l.table || len(stream) == l.blocks:
		return mismatch("it has a table and no values, which is all that cuSZp saves of an array as small as one warp's share")
	default:
		return mismatch("it has %d bytes, but its table accounts for %d", len(stream), size)
	}
	if a = codec.NewArray(p.Type, p.Shape); p.Type == codec.Float32 {
		return a, decode(codec.Values[float32](a), stream, l), nil
	}
	return a, decode(codec.Values[float64](a), stream, l), nil
}

func decode[T codec.Float](values []T, stream []byte, l layout) (lost int) {
	at, bound := l.table, T(l.Bound)
	for block, entry := range stream[:l.blocks] {
		head, planes, size := l.form(entry)
		codes, unknown := l.residuals(stream[min(at, len(stream)):min(at+size, len(stream))], head, planes, size)
		at += size
		origin := [3]int{block % l.counts[0], block / l.counts[0] % l.counts[1], block / l.counts[0] / l.counts[1]}
		for i := range 8 * l.width {
			place, index, inside := [3]int{i % l.sides[0], i / l.sides[0] % l.sides[1], i / l.sides[0] / l.sides[1]}, 0, true
			// The neighbour is one step back along the fastest axis that has one.
			if axis := slices.IndexFunc(place[:], func(k int) bool { return k > 0 }); axis >= 0 && l.Mode != "fixed" {
				before := i - codec.Shape(l.sides[:axis]).Len()
				codes[i], unknown[i] = codes[i]+codes[before], unknown[i] || unknown[before]
			}
			for axis := 2; axis >= 0; axis-- {
				k := origin[axis]*l.sides[axis] + place[axis]
				index, inside = index*l.extents[axis]+k, inside && k < l.extents[axis]
			}
			if inside && unknown[i] {
				values[index], lost = T(math.NaN()), lost+1
			} else if inside {
				values[index] = T(T(codes[i])*bound) * 2
			}
		}
	}
	return lost
}

// residuals reads a block's payload, which should have `size` bytes but may lack some of its last bitmap.
func (l layout) residuals(payload []byte, head, planes, size int) (codes [64]int32, unknown [64]bool) {
	for i := 0; i < 8*l.width && size > 0; i++ {
		bit := func(bitmap int) int32 {
			if at := head + bitmap*l.width + i/8; at < len(payload) {
				return int32(payload[at] >> (7 - i%8) & 1)
			}
			unknown[i] = bitmap > 0
			return 0
		}
		negative := bit(0)
		for plane := range planes {
			codes[i] |= bit(1+plane) << plane
		}
		for k := 0; k < head && i == 0; k++ {
			codes[i] |= int32(payload[k]) << (8 * k)
		}
		codes[i] *= 1 - 2*negative
	}
	return codes, unknown
}
