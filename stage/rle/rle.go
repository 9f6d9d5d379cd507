// Package rle shortens quant codes by folding each run of zeros into the token of the value that ends it.
//
// Only zeros form runs, since after prediction no other value does. With a token for the run and another for the value,
// one codebook would spend two bits a pair on saying which comes next.
package rle

import (
	"iter"

	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A token below FirstRun is a quant code, and has no zeros before it. The others are:
//
//	FirstRun + 32·(v + Small) + n   n zeros and then v, for n < 32 and |v| ≤ Small; v is zero only before a larger value
//	FirstSkip + k                   32·(k + 1) zeros
const (
	Small     = 2
	FirstRun  = radius.Outlier + 32
	FirstSkip = FirstRun + 32*(2*Small+1)
	End       = FirstSkip + 31 // skips a whole strip
)

// Tokens yields the tokens of up to 1,024 residuals, each with the position of the value that it leads to.
// Zeros at the end get no token, unless `ended` asks for [End].
func Tokens(residuals []uint32, ended bool) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		next := 0
		for i, r := range residuals {
			if r == 0 {
				continue
			}
			gap, value, small := i-next, r, r+Small <= 2*Small
			if next = i + 1; !small {
				gap, value = gap-1, 0
			}
			if gap >= 32 && !yield(i, FirstSkip+uint32(gap/32-1)) ||
				gap >= 0 && !yield(i, FirstRun+32*(value+Small)+uint32(gap%32)) ||
				!small && !yield(i, radius.Symbol(r)) {
				return
			}
		}
		if ended && next < len(residuals) {
			yield(len(residuals)-1, End)
		}
	}
}

// Expand applies a token at a position of residuals that start as zeros, and returns the next position.
func Expand(residuals []uint32, at int, token uint32) int {
	value := token - radius.Zero
	if token >= FirstSkip {
		return at + 32*int(token%32+1)
	} else if token >= FirstRun {
		at, value = at+int(token%32), (token-FirstRun)/32-Small
	}
	if at < len(residuals) {
		residuals[at] = value
	}
	return at + 1
}

// Coder is the stage alone. A strip is its tokens at 16 bits each, and then the outliers.
type Coder struct{}

// Encode appends a strip's words to dst and returns its tag.
func (Coder) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	var outliers tile.Mask
	tokens := make([]uint16, 0, strips.Len+1)
	for i, token := range Tokens(tile.Flatten(strip)[:], true) {
		if tokens = append(tokens, uint16(token)); token == radius.Outlier {
			outliers[i/tile.BlockLen] |= 1 << (i % tile.BlockLen)
		}
	}
	return radius.AppendOutliers(append(dst, raw.View[uint32](append(tokens, 0))...), strip, &outliers)
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, _ *tile.Mask) bool {
	*strip = tile.Strip{}
	tokens, used, at := raw.View[uint16](src), 0, 0
	for ; at < strips.Len && used < len(tokens); used++ {
		at = Expand(tile.Flatten(strip)[:], at, uint32(tokens[used]%2048))
	}
	return at >= strips.Len && radius.PatchOutliers(strip, src, tag) == (used+1)/2
}
