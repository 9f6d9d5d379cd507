// Package bitshuffle turns a block of 32 integers into bit planes, and back.
//
// Plane p holds bit p of every value. Value i is at bit 8·(i mod 4) + i/4, the order that the transposition makes cheapest.
package bitshuffle

import (
	"math/bits"

	"github.com/gosz/gosz/stage/tile"
)

// Width returns the planes that the values need in two's complement.
func Width(values *tile.Block) int {
	var changes uint32
	for _, x := range values {
		changes |= x ^ x<<1
	}
	return bits.Len32(changes)
}

// ToPlanes sets the first count planes from values, and leaves the others undefined.
func ToPlanes(planes, values *tile.Block, count int) {
	for low := 0; low < count; low += 8 {
		group, shift := (*[8]uint32)(planes[low:]), uint(low)&31
		for j := range group {
			row := (*[4]uint32)(values[4*j:])
			group[j] = row[0]>>shift&0xff | row[1]>>shift&0xff<<8 | row[2]>>shift&0xff<<16 | row[3]>>shift<<24
		}
		transpose(group)
	}
}

// FromPlanes sets values from the first count planes, of which the last is the sign. It overwrites planes.
func FromPlanes(values, planes *tile.Block, count int) {
	if count == 0 {
		*values = tile.Block{}
		return
	}
	for p := count; p%8 != 0; p++ {
		planes[p] = planes[count-1]
	}
	top := (count - 1) &^ 7
	for low := top; low >= 0; low -= 8 {
		group := (*[8]uint32)(planes[low:])
		transpose(group)
		for j, w := range group {
			row := (*[4]uint32)(values[4*j:])
			if low == top {
				row[0], row[1], row[2], row[3] = uint32(int8(w)), uint32(int8(w>>8)), uint32(int8(w>>16)), uint32(int8(w>>24))
			} else {
				row[0], row[1], row[2], row[3] = row[0]<<8|w&0xff, row[1]<<8|w>>8&0xff, row[2]<<8|w>>16&0xff, row[3]<<8|w>>24
			}
		}
	}
}

// ToSignMagnitude turns planes in two's complement into the sign's plane and then those of the magnitude, whose high planes
// are mostly zero. The most negative value becomes minus zero.
func ToSignMagnitude(planes []uint32) {
	if len(planes) == 0 {
		return
	}
	sign := planes[len(planes)-1]
	last, seen := sign, uint32(0)
	for p, plane := range planes {
		planes[p], last, seen = last, plane^sign&seen, seen|plane
	}
}

// FromSignMagnitude is the inverse of [ToSignMagnitude].
func FromSignMagnitude(planes []uint32) {
	if len(planes) == 0 {
		return
	}
	sign, seen := planes[0], uint32(0)
	for p, plane := range planes[1:] {
		planes[p], seen = plane^sign&seen, seen|plane
	}
	planes[len(planes)-1] = sign
}

// Coder is the stage alone. A strip's words are plane 0 of each block, then plane 1, and so on.
type Coder struct{}

// Encode appends a strip's 1,024 words to dst.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var rows tile.Strip
	for b := range strip {
		var planes tile.Block
		ToPlanes(&planes, &strip[b], len(planes))
		for p, plane := range &planes {
			rows[p][b] = plane
		}
	}
	return append(dst, tile.Flatten(&rows)[:]...), 0
}

// Decode sets a strip from its words, and reports whether there are 1,024.
func (Coder) Decode(strip *tile.Strip, src []uint32, _ uint32, _ *tile.Mask) bool {
	if len(src) != tile.StripBlocks*tile.BlockLen {
		return false
	}
	for b := range strip {
		var planes tile.Block
		for p := range planes {
			planes[p] = src[p*tile.StripBlocks+b]
		}
		FromPlanes(&strip[b], &planes, len(planes))
	}
	return true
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
