// Package symbols is the alphabet that the coders with a radius share: a symbol for each residual near zero, one for
// all the outliers, and the tokens of runs of zeros. Its twins are radius.cuh and rle.cuh, under stage.
package symbols

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/stage/tile"
)

const (
	// Zero is the symbol of a zero residual. It is also the largest radius.
	Zero = 512
	// Outlier is the symbol of a residual that is stored apart.
	Outlier = 2 * Zero
	// Count is the size of the alphabet: those, the tokens of runs, and a few spare.
	Count = 1280
	// TagBits is how many low bits of a strip's tag say how its outliers are stored.
	TagBits = 2
)

// Of returns the symbol of a residual. Less [Zero], a symbol is its residual again, unless it is [Outlier].
func Of(residual uint32) uint32 { return min(residual+Zero, Outlier) }

// Beyond marks the residuals whose magnitude exceeds size.
func Beyond(strip *tile.Strip, size uint32) (marks tile.Mask) {
	if simd.Beyond(&marks, strip, size) {
		return marks
	}
	for b := range strip {
		var set uint64
		for i, r := range &strip[b] {
			set |= (uint64(2*size) - uint64(r+size)) >> 63 << i
		}
		marks[b] = uint32(set)
	}
	return marks
}

// sizeOf returns the bytes of each outlier: 0, 1, 2 or 4.
func sizeOf(tag uint32) int { return 1 << (tag % (1 << TagBits)) / 2 }

// AppendOutliers lists the residuals that `which` marks, each in as many bytes as the widest needs.
func AppendOutliers(dst []uint32, strip *tile.Strip, which *tile.Mask) (words []uint32, tag uint32) {
	var count int
	var changes uint32
	for b, i := range tile.Members(which) {
		count++
		changes |= strip[b][i] ^ strip[b][i]<<1
	}
	if count == 0 {
		return dst, 0
	}
	tag = 1 + uint32(bits.Len32(uint32(bits.Len32(changes|1)-1)/8))
	size, at := sizeOf(tag), len(dst)
	dst = append(dst, make([]uint32, (count*size+3)/4)...)
	list := raw.View[byte](dst[at:])
	for b, i := range tile.Members(which) {
		list = list[copy(list, raw.View[byte](strip[b][i : i+1])[:size]):]
	}
	return dst, tag
}

// PatchOutliers replaces each Outlier − Zero in the strip from the list that ends src, and returns the words before
// that list. The count is negative if src is too short.
func PatchOutliers(strip *tile.Strip, src []uint32, tag uint32) (before int) {
	size, count := sizeOf(tag), 0
	if size == 0 {
		return len(src)
	}
	marks := Beyond(strip, Zero-1)
	for b, i := range tile.Members(&marks) {
		if strip[b][i] == Outlier-Zero {
			count++
		}
	}
	if before = len(src) - (count*size+3)/4; before < 0 {
		return before
	}
	list, unused := raw.View[byte](src[before:]), 32-8*size
	for b, i := range tile.Members(&marks) {
		if r := strip[b][i : i+1]; r[0] == Outlier-Zero {
			list = list[copy(raw.View[byte](r)[:size], list):]
			r[0] = uint32(int32(r[0]<<unused) >> unused)
		}
	}
	return before
}
