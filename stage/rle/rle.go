// Package rle shortens a block's quant codes by giving each run of zeros one token.
//
// Only zeros form runs, since after prediction no other value does. A run ends with its block, so blocks stay independent.
package rle

import (
	"iter"

	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A token is the symbol of a residual that is not zero, or else radius.Outlier plus the length of a run.
const (
	FirstRun = radius.Outlier + 1
	Rest     = radius.Outlier + tile.BlockLen // zeros to the end of the block
)

// Tokens yields a block's tokens, each with the position of the last value that it covers.
func Tokens(block *tile.Block) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		var run uint32
		for i, r := range block {
			if r == 0 {
				run++
				continue
			}
			if run > 0 && !yield(i-1, radius.Outlier+run) || !yield(i, radius.Symbol(r)) {
				return
			}
			run = 0
		}
		if run > 0 {
			yield(tile.BlockLen-1, Rest)
		}
	}
}

// Expand applies a token at a position of a strip that starts as zeros, and returns the next position.
func Expand(strip *tile.Strip, at int, token uint32) int {
	if token >= FirstRun {
		return min(at+int(token-radius.Outlier), at|(tile.BlockLen-1)+1)
	}
	tile.Flatten(strip)[at] = token - radius.Zero
	return at + 1
}

// Coder is the stage alone. A strip is each block's count of tokens, the tokens at 16 bits each, and the outliers.
type Coder struct{}

const countPlanes = 6

// Encode appends a strip's words to dst and returns its tag.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var counts strips.Column
	var outliers tile.Mask
	tokens := make([]uint16, 0, strips.Len+1)
	for b := range strip {
		for i, token := range Tokens(&strip[b]) {
			tokens = append(tokens, uint16(token))
			counts[b]++
			if token == radius.Outlier {
				outliers[b] |= 1 << i
			}
		}
	}
	dst = append(counts.Append(dst, 0, countPlanes), raw.View[uint32](append(tokens, 0))...)
	return radius.AppendOutliers(dst, strip, &outliers)
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, _ *tile.Mask) bool {
	if len(src) < countPlanes {
		return false
	}
	*strip = tile.Strip{}
	tokens, used := raw.View[uint16](src[countPlanes:]), 0
	for b, count := range strips.ReadColumn(src[:countPlanes], 0) {
		at, end := b*tile.BlockLen, (b+1)*tile.BlockLen
		for ; count > 0 && at < end && used < len(tokens); count, used = count-1, used+1 {
			at = Expand(strip, at, uint32(tokens[used]))
		}
		if count > 0 || at < end {
			return false
		}
	}
	return radius.PatchOutliers(strip, src, tag) == countPlanes+(used+1)/2
}
