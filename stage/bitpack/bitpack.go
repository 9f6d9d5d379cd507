// Package bitpack is cuSZp's fixed-length coder: each block keeps as many bit planes as its widest residual needs.
//
// Residuals are in two's complement, which needs the same width as zigzag and no work. A strip's words are the blocks'
// widths, then plane 0 of every block that has one, then plane 1, and so on, so that a warp moves each plane in one access.
package bitpack

import (
	"slices"

	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/strips"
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
	var widths, heads strips.Column
	var planes tile.Strip
	for b := range strip {
		block := &strip[b]
		if c.HeadsApart {
			heads[b], block[0] = block[0], 0
		}
		widths[b] = uint32(bitshuffle.Width(block))
		bitshuffle.ToPlanes(&planes[b], block, int(widths[b]))
	}
	least, spread := widths.Span()
	dst = widths.Append(dst, least, spread)
	for p := range slices.Max(widths[:]) {
		for b, width := range &widths {
			if width > p {
				dst = append(dst, planes[b][p])
			}
		}
	}
	if heads != (strips.Column{}) {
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
	widths := strips.ReadColumn(src[:spread], tag&(1<<leastBits-1))
	src = src[spread:]
	total, widest := 0, slices.Max(widths[:])
	for _, width := range &widths {
		total += int(width)
	}
	if extra := len(src) - total; widest > tile.BlockLen || extra < 0 || extra > c.maxHeadWords() {
		return false
	}
	var planes tile.Strip
	for p := range widest {
		for b, width := range &widths {
			if width > p {
				planes[b][p], src = src[0], src[1:]
			}
		}
	}
	for b := range strip {
		bitshuffle.FromPlanes(&strip[b], &planes[b], int(widths[b]))
	}
	if len(src) > 0 {
		for b, head := range strips.ReadColumn(src[1:], src[0]) {
			strip[b][0] = head
		}
	}
	return true
}

func (c Coder) maxHeadWords() int {
	if c.HeadsApart {
		return 1 + 32
	}
	return 0
}
