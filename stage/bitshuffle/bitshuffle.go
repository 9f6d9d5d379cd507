// Package bitshuffle turns a block of 32 integers into bit planes, and back.
//
// Plane p holds bit p of every value. Value i is at bit 8·(i mod 4) + i/4, the order that the transposition makes cheapest.
package bitshuffle

import "github.com/gosz/gosz/stage/tile"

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
