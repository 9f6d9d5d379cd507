// Package radius turns residuals into quant codes: small symbols for those near zero, and one symbol for all the
// outliers.
//
// A strip lists its own outliers after its codes, in order, so no list can overflow and none needs an index.
package radius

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
	// TagBits is how many low bits of a strip's tag say how its outliers are stored.
	TagBits = 2
)

// Symbol returns the quant code of a residual. Less [Zero], a symbol is its residual again, unless it is [Outlier].
func Symbol(residual uint32) uint32 { return min(residual+Zero, Outlier) }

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

// Coder is the stage alone. A strip is 1,024 symbols of 16 bits, in the values' order, and then the outliers.
type Coder struct{}

const symbolWords = tile.StripBlocks * tile.BlockLen / 2

// Encode appends a strip's words to dst and returns its tag.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var outliers tile.Mask
	dst = append(dst, make([]uint32, symbolWords)...)
	symbols := raw.View[uint16](dst[len(dst)-symbolWords:])
	for i, r := range tile.Flatten(strip) {
		if symbols[i] = uint16(Symbol(r)); symbols[i] == Outlier {
			outliers[i/tile.BlockLen] |= 1 << (i % tile.BlockLen)
		}
	}
	return AppendOutliers(dst, strip, &outliers)
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, _ *tile.Mask) bool {
	if len(src) < symbolWords {
		return false
	}
	flat := tile.Flatten(strip)
	for i, symbol := range raw.View[uint16](src[:symbolWords]) {
		flat[i] = uint32(symbol) - Zero
	}
	return PatchOutliers(strip, src, tag) == symbolWords
}
