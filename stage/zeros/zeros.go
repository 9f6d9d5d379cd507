// Package zeros drops the groups of 16 bytes that are all zero, and keeps a flag bit for each group.
//
// It works on rows of 32 words, such as the bit planes of a strip. Four rows share a word of flags, in which bit 4g + r
// stands for group g of row r. All the flags come first, and then the groups that are kept, row by row.
package zeros

import (
	"math/bits"

	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/tile"
)

const group = 4

// appendKept appends the flags and the kept groups of rows to dst.
func appendKept(dst []uint32, rows []tile.Mask) []uint32 {
	flags := len(dst)
	dst = append(dst, make([]uint32, (len(rows)+3)/4)...)
	for r := range rows {
		for at := 0; at < len(rows[r]); at += group {
			if g := rows[r][at : at+group]; g[0]|g[1]|g[2]|g[3] != 0 {
				dst[flags+r/4] |= 1 << (at + r%4)
				dst = append(dst, g...)
			}
		}
	}
	return dst
}

// restoreKept is the inverse of appendKept. It reports whether src is well formed.
func restoreKept(rows []tile.Mask, src []uint32) bool {
	flagWords, kept := (len(rows)+3)/4, 0
	for _, flags := range src[:min(flagWords, len(src))] {
		kept += bits.OnesCount32(flags)
	}
	if len(src) != flagWords+group*kept {
		return false
	}
	groups := src[flagWords:]
	for r := range rows {
		rows[r] = tile.Mask{}
		for flags := src[r/4] >> (r % 4) & 0x11111111; flags != 0; flags &= flags - 1 {
			groups = groups[copy(rows[r][bits.TrailingZeros32(flags):], groups[:group]):]
		}
	}
	return true
}

// Coder is the stage alone. It takes a strip's values in order, as 32 rows.
type Coder struct{}

// Encode appends a strip's words to dst.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	return appendKept(dst, strip[:]), 0
}

// Decode sets a strip from its words, and reports whether they are well formed.
func (Coder) Decode(strip *tile.Strip, src []uint32, _ uint32, _ *tile.Mask) bool {
	return restoreKept(strip[:], src)
}

// Traits describes the stage to the pipeline.
func (c Coder) Traits() trait.Traits {
	return trait.Traits{Stage: c, Name: "zeros", Summary: "removal of groups of 16 zero bytes", Kernels: "zeros"}
}
