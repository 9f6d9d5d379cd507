package huffman

import (
	"math/bits"

	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A strip is a stream of bits, lowest first, and then its outliers. The stream has a chunk for every four blocks, and
// opens with the sizes of all chunks but the last, so that they decode side by side. Shorter chunks would be quicker,
// but their sizes would cost a tenth of a well compressed field. A size leaves out the one bit that each symbol
// must take. With runs, a sparse strip merges its chunks in pairs, up to three times.
//
// Above the outliers' bits, the tag holds the width of a size and then the number of merges.
const (
	chunkBlocks  = 4
	chunkLen     = chunkBlocks * tile.BlockLen
	chunks       = strips.Len / chunkLen
	chunkValues  = 32 // the most values that are not zero, on average, in a merged chunk
	widthBits    = 4
	maxSizeWidth = 12
	maxWords     = ((chunks-1)*maxSizeWidth + strips.Len*maxLength + 31) / 32
)

// reachOf returns how many of a block's values reach to its last valid one, in whole rows of four.
func reachOf(valid uint32) int { return (bits.Len32(valid) + 3) &^ 3 }

func mergesFor(marks *tile.Mask) (merges uint, empty bool) {
	var count uint32
	for _, set := range marks {
		count += uint32(bits.OnesCount32(set))
	}
	return uint(3 - min(3, bits.Len32((count-1)/chunkValues))), count == 0
}

func chunkTokens(dst []uint32, strip *tile.Strip, marks *tile.Mask, merges uint, chunk int) []uint32 {
	blocks := chunkBlocks << merges
	first := chunk * blocks
	return symbols.AppendTokens(dst, strip[first:], marks[first:][:blocks], first+blocks == len(strip))
}

// A Coder codes strips with one book.
type Coder struct {
	runs  bool
	safe  uint32       // no residual up to this magnitude is an outlier
	codes [2048]uint32 // by symbol: the length, isOutlier, and the code in the high half
	// By the next bits of the stream: the length, the zeros above it, and the residual in the high half.
	table [1 << maxLength]uint32
}

const (
	lengthBits = 6
	lengthMask = 1<<lengthBits - 1
	isOutlier  = 1 << 15
)

// NewCoder returns the coder for a book from [Model.Fit].
func NewCoder(book *Book) *Coder {
	c := &Coder{runs: book.HasRuns()}
	for symbol, code := range book.codes {
		length := uint32(book[symbol])
		zeros, residual := symbols.Meaning(uint32(symbol))
		if !c.runs {
			zeros, residual = 0, uint32(symbol)-symbols.Zero
		}
		c.codes[symbol] = length | code<<16
		for i := int(code); i < len(c.table); i += 1 << length {
			c.table[i] = length | uint32(zeros)<<lengthBits | residual<<16
		}
	}
	c.codes[symbols.Outlier] |= isOutlier
	for symbol := range symbols.Outlier {
		if book[symbol] == 0 {
			c.codes[symbol] = c.codes[symbols.Outlier]
		}
	}
	if c.runs {
		c.safe = symbols.Small
	}
	for c.safe < symbols.Zero-1 && book[symbols.Zero+c.safe+1] != 0 && book[symbols.Zero-c.safe-1] != 0 {
		c.safe++
	}
	return c
}

// sizeBase is what a strip's sizes are stored above. It centres them on the mean, which the strip's length implies.
func (c *Coder) sizeBase(words int, width uint) uint32 {
	if c.runs || width == maxSizeWidth {
		return 0
	}
	return uint32(max((32*words-strips.Len)/chunks-int(width)-2-1<<width/2, 0))
}

// A stream has room for the chunk that starts last to run over, and for a 64-bit access at any byte.
type stream [streamSize + 8]byte

const streamSize = 2048

func (s *stream) at(bit uint) []byte { return s[bit/8%streamSize:][:8] }
