// Package bitpack is cuSZp's fixed-length coder: each block keeps as many bit planes as its widest residual needs.
//
// Residuals are in two's complement, which needs the same width as zigzag and no work. A strip's words are the blocks'
// widths, then plane 0 of every block that has one, then plane 1, and so on, so that a warp moves each plane in one
// access.
package bitpack

import (
	"slices"

	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/planes"
	"github.com/gosz/gosz/stage/tile"
)

// A strip's tag holds its least width, and above that the number of planes in which the widths exceed it.
const leastBits = 6

// A Coder packs strips. The zero value packs all 32 residuals of a block alike.
type Coder struct {
	// HeadsApart stores each block's first residual after the planes, so that it does not set the block's width.
	HeadsApart bool
}

// Encode appends a strip's words to dst and returns its tag. It overwrites the strip.
func (c Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var heads planes.Column
	for b := 0; c.HeadsApart && b < len(strip); b++ {
		heads[b], strip[b][0] = strip[b][0], 0
	}
	rows := planes.Borrow()
	defer planes.Return(rows)
	widths := planes.Widths(strip)
	total, widest := sumAndMax(&widths)
	planes.Split(rows, strip, widest)
	least, spread := widths.Span()
	dst = slices.Grow(widths.Append(dst, least, spread), total+simd.Slack)
	pack(dst[len(dst):cap(dst)], total, rows[:widest], &widths)
	dst = dst[:len(dst)+total]
	if heads != (planes.Column{}) {
		leastHead, spread := heads.Span()
		dst = heads.Append(append(dst, leastHead), leastHead, spread)
	}
	return dst, least | uint32(spread)<<leastBits
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (c Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, _ *tile.Mask) bool {
	spread := int(tag >> leastBits)
	if spread > len(src) {
		return false
	}
	widths := planes.ReadColumn(src[:spread], tag&(1<<leastBits-1))
	src = src[spread:]
	total, widest := sumAndMax(&widths)
	if extra := len(src) - total; widest > tile.BlockLen || extra < 0 || extra > c.maxHeadWords() {
		return false
	}
	rows := planes.Borrow()
	defer planes.Return(rows)
	unpack(rows[:widest], src[:cap(src)], total, &widths)
	planes.Join(strip, rows, widest)
	if src = src[total:]; len(src) > 0 {
		for b, head := range planes.ReadColumn(src[1:], src[0]) {
			strip[b][0] = head
		}
	}
	return true
}

func sumAndMax(widths *planes.Column) (total, widest int) {
	for b := 0; b < len(widths); b += 4 {
		four := (*[4]uint32)(widths[b:])
		total, widest = total+int(four[0]+four[1]+four[2]+four[3]),
			max(widest, int(max(max(four[0], four[1]), max(four[2], four[3]))))
	}
	return total, widest
}

// pack also writes the word after the last.
func pack(dst []uint32, total int, rows []tile.Mask, widths *planes.Column) {
	if simd.PackPlanes(dst, total, rows, (*tile.Mask)(widths)) {
		return
	}
	at := uint32(0)
	for p := range rows {
		for b, width := range widths {
			dst[at] = rows[p][b]
			at += (uint32(p) - width) >> 31
		}
	}
}

// unpack extends each block's sign through the planes that it lacks.
func unpack(rows []tile.Mask, src []uint32, total int, widths *planes.Column) {
	if simd.UnpackPlanes(rows, src, total, (*tile.Mask)(widths)) {
		return
	}
	var last tile.Mask
	for p := range rows {
		for b, width := range widths {
			if int(width) > p {
				last[b], src = src[0], src[1:]
			}
		}
		rows[p] = last
	}
}

func (c Coder) maxHeadWords() int {
	if c.HeadsApart {
		return 1 + 32
	}
	return 0
}
