package strips

import (
	"math/bits"

	"github.com/gosz/gosz/stage/tile"
)

// Reach returns how many of a block's values reach to its last valid one, in whole rows of four.
func Reach(valid uint32) int { return (bits.Len32(valid) + 3) &^ 3 }

// A Column has one signed number for each block. It is stored as the bit planes of their excess over the least.
type Column [tile.StripBlocks]uint32

// Span returns the least number, and the planes that the excess over it needs.
func (c *Column) Span() (least uint32, planes int) {
	low, high := int32(c[0]), int32(c[0])
	for _, x := range c {
		low, high = min(low, int32(x)), max(high, int32(x))
	}
	return uint32(low), bits.Len32(uint32(high - low))
}

// Append appends a word for each plane.
func (c *Column) Append(dst []uint32, least uint32, planes int) []uint32 {
	for p := range planes {
		var plane uint32
		for b, x := range c {
			plane |= (x - least) >> p & 1 << b
		}
		dst = append(dst, plane)
	}
	return dst
}

// ReadColumn is the inverse of [Column.Append].
func ReadColumn(planes []uint32, least uint32) (c Column) {
	for b := range c {
		c[b] = least
		for p, plane := range planes {
			c[b] += plane >> b & 1 << p
		}
	}
	return c
}
