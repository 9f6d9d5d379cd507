package planes

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/stage/tile"
)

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

// lowBits has the lowest bit of each byte. A product with gather brings those bits together in the top byte.
const lowBits, gather = 0x0101010101010101, 0x0102040810204080

// Append appends a word for each plane.
func (c *Column) Append(dst []uint32, least uint32, planes int) []uint32 {
	for low := 0; low < planes; low += 8 {
		var bytes [len(c)]byte
		for b, x := range c {
			bytes[b] = byte((x - least) >> (low & 31))
		}
		eights := (*[4]uint64)(raw.View[uint64](bytes[:]))
		for p := range uint(min(planes-low, 8)) {
			part := func(i int) uint32 { return uint32(eights[i] >> (p & 7) & lowBits * gather >> 56) }
			dst = append(dst, part(0)|part(1)<<8|part(2)<<16|part(3)<<24)
		}
	}
	return dst
}

// spread moves each bit of a byte to the lowest bit of a byte of its own.
var spread = func() (table [256]uint64) {
	for x := range table {
		for bit := range 8 {
			table[x] |= uint64(x) >> bit & 1 << (8 * bit)
		}
	}
	return table
}()

// ReadColumn is the inverse of [Column.Append].
func ReadColumn(planes []uint32, least uint32) (c Column) {
	for low := 0; low == 0 || low < len(planes); low += 8 {
		var eights [4]uint64
		for p, plane := range planes[low:min(low+8, len(planes))] {
			eights[0] |= spread[uint8(plane)] << (p & 7)
			eights[1] |= spread[uint8(plane>>8)] << (p & 7)
			eights[2] |= spread[uint8(plane>>16)] << (p & 7)
			eights[3] |= spread[plane>>24] << (p & 7)
		}
		for b, x := range (*[len(c)]byte)(raw.View[byte](eights[:])) {
			c[b] += least + uint32(x)<<(low&31)
		}
		least = 0
	}
	return c
}
