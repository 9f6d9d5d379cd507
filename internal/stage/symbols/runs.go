package symbols

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/stage/tile"
)

// A token below FirstRun is the symbol of a residual, and has no zeros before it. The others are:
//
//	FirstRun + 32·(v + Small) + n   n zeros and then v, for n < 32 and |v| ≤ Small; v is zero only before a larger one
//	FirstSkip + k                   32·(k + 1) zeros
const (
	Small     = 2
	FirstRun  = Outlier + 32
	FirstSkip = FirstRun + 32*(2*Small+1)
	End       = FirstSkip + 31 // skips a whole strip
)

// AppendTokens appends the tokens of up to a strip of blocks, whose values that are not zero are marked.
// There is at most one for each value.
// Zeros at the end get no token, unless `ended` asks for [End].
func AppendTokens(dst []uint32, blocks []tile.Block, marks []uint32, ended bool) []uint32 {
	// A token is written whether or not it is due, since no branch on the values could be predicted.
	next, n := 0, uint32(len(dst))
	dst = slices.Grow(dst, len(marks)*tile.BlockLen+1)
	tokens := dst[:cap(dst)]
	for b, set := range marks {
		for block := &blocks[b]; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set)
			r, gap := block[i%tile.BlockLen], b*tile.BlockLen+i-next
			next += gap + 1
			large := uint32((2*Small - uint64(r+Small)) >> 63)
			if gap -= int(large); gap >= 32 {
				tokens[n], n = uint32(FirstSkip+gap/32-1), n+1
			}
			tokens[n], n = FirstRun+32*(r&(large-1)+Small)+uint32(gap&31), n+uint32(^gap)>>31
			tokens[n], n = Of(r), n+large
		}
	}
	dst = tokens[:n]
	if ended && next < len(marks)*tile.BlockLen {
		dst = append(dst, End)
	}
	return dst
}

// Meaning returns what a token stands for: so many zeros, and then a residual.
func Meaning(token uint32) (zeros int, residual uint32) {
	if token >= FirstSkip {
		return 32*int(token%32+1) - 1, 0
	} else if token >= FirstRun {
		return int(token % 32), (token-FirstRun)/32 - Small
	}
	return 0, token - Zero
}
