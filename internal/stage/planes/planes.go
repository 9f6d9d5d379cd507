// Package planes turns each block of 32 integers into bit planes, and back, for the coders that store those.
// Its twin is stage/bitshuffle/bitshuffle.cuh.
//
// Plane p holds bit p of every value. Value i is at bit 8·(i mod 4) + i/4, the order that the transposition makes
// cheapest.
package planes

import (
	"math/bits"
	"sync"

	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/stage/tile"
)

// A Set holds a strip's planes: a row for each, with a word for each block.
type Set = [tile.BlockLen][tile.StripBlocks]uint32

var planesPool sync.Pool

// Borrow returns planes whose words are undefined. Unlike a variable, they need no clearing and start on a cache line.
func Borrow() *Set { return reuse.From[Set](&planesPool) }

// Return takes back what [Borrow] gave.
func Return(planes *Set) { planesPool.Put(planes) }

// Widths returns the planes that each block needs in two's complement.
func Widths(strip *tile.Strip) (widths Column) {
	if simd.Widths((*tile.Mask)(&widths), strip) {
		return widths
	}
	for b := range strip {
		var changes uint32
		for _, x := range &strip[b] {
			changes |= x ^ x<<1
		}
		widths[b] = uint32(bits.Len32(changes))
	}
	return widths
}

// Split sets the first count planes from a strip, and leaves the others undefined.
func Split(planes *Set, strip *tile.Strip, count int) {
	for low := 0; low < count; low += 8 {
		rows, shift := (*[8]tile.Mask)(planes[low:]), uint(low)&31
		if simd.ToPlanes(rows, strip, low) {
			continue
		}
		for b := range strip {
			var group [8]uint32
			for j := range group {
				row := (*[4]uint32)(strip[b][4*j:])
				group[j] = row[0]>>shift&0xff | row[1]>>shift&0xff<<8 | row[2]>>shift&0xff<<16 | row[3]>>shift<<24
			}
			transpose(&group)
			for p, plane := range &group {
				rows[p][b] = plane
			}
		}
	}
}

// Join sets a strip from the first count planes, of which the last is the sign. It overwrites the others.
func Join(strip *tile.Strip, planes *Set, count int) {
	if count == 0 {
		*strip = tile.Strip{}
		return
	}
	for p := count; p%8 != 0; p++ {
		planes[p] = planes[count-1]
	}
	top := (count - 1) &^ 7
	for low := top; low >= 0; low -= 8 {
		rows := (*[8]tile.Mask)(planes[low:])
		if simd.FromPlanes(strip, rows, low == top) {
			continue
		}
		for b := range strip {
			group := [8]uint32{
				rows[0][b], rows[1][b], rows[2][b], rows[3][b], rows[4][b], rows[5][b], rows[6][b], rows[7][b],
			}
			transpose(&group)
			for j, w := range &group {
				row := (*[4]uint32)(strip[b][4*j:])
				if low == top {
					row[0], row[1], row[2], row[3] = uint32(int8(w)), uint32(int8(w>>8)), uint32(int8(w>>16)),
						uint32(int8(w>>24))
				} else {
					row[0], row[1], row[2], row[3] = row[0]<<8|w&0xff, row[1]<<8|w>>8&0xff, row[2]<<8|w>>16&0xff,
						row[3]<<8|w>>24
				}
			}
		}
	}
}

// ToSignMagnitude turns planes in two's complement into the sign's plane and then those of the magnitude, whose high
// planes are mostly zero. The most negative value becomes minus zero.
func ToSignMagnitude(planes []tile.Mask) {
	for b := 0; b < tile.StripBlocks && len(planes) > 0; b++ {
		sign := planes[len(planes)-1][b]
		last, seen := sign, uint32(0)
		for p := range planes {
			plane := planes[p][b]
			planes[p][b], last, seen = last, plane^sign&seen, seen|plane
		}
	}
}

// FromSignMagnitude is the inverse of [ToSignMagnitude].
func FromSignMagnitude(planes []tile.Mask) {
	for b := 0; b < tile.StripBlocks && len(planes) > 0; b++ {
		sign, seen := planes[0][b], uint32(0)
		for p := 1; p < len(planes); p++ {
			plane := planes[p][b]
			planes[p-1][b], seen = plane^sign&seen, seen|plane
		}
		planes[len(planes)-1][b] = sign
	}
}

// transpose swaps bit j of word i with bit i of word j, in each of the four bytes.
func transpose(w *[8]uint32) {
	swap := func(a, b uint32, distance uint, mask uint32) (uint32, uint32) {
		t := (a>>distance ^ b) & mask
		return a ^ t<<distance, b ^ t
	}
	a, e := swap(w[0], w[4], 4, 0x0f0f0f0f)
	b, f := swap(w[1], w[5], 4, 0x0f0f0f0f)
	c, g := swap(w[2], w[6], 4, 0x0f0f0f0f)
	d, h := swap(w[3], w[7], 4, 0x0f0f0f0f)
	a, c = swap(a, c, 2, 0x33333333)
	b, d = swap(b, d, 2, 0x33333333)
	e, g = swap(e, g, 2, 0x33333333)
	f, h = swap(f, h, 2, 0x33333333)
	w[0], w[1] = swap(a, b, 1, 0x55555555)
	w[2], w[3] = swap(c, d, 1, 0x55555555)
	w[4], w[5] = swap(e, f, 1, 0x55555555)
	w[6], w[7] = swap(g, h, 1, 0x55555555)
}
