package huffman

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/rle"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A strip is a stream of bits, lowest first, and then its outliers. The stream has a chunk for every four blocks, and
// opens with the sizes of all chunks but the last, so that they decode side by side. Shorter chunks would be quicker,
// but their sizes would cost a tenth of a well compressed field. A size leaves out the one bit that each quant code must
// take. The tag holds the width of a size, above the outliers' bits.
const (
	chunkBlocks  = 4
	chunks       = tile.StripBlocks / chunkBlocks
	maxSizeWidth = 11
	maxWords     = ((chunks-1)*maxSizeWidth + strips.Len*MaxLength + 31) / 32
)

// A Coder codes strips with one book.
type Coder struct {
	runs  bool
	codes [histogram.Bins]code
	table [1 << MaxLength]uint16 // by the next bits of the stream: the symbol, above four bits of length
}

type code struct {
	bits    uint16
	length  uint8
	outlier bool
}

// NewCoder returns the coder for a book from [Model.Fit] or [ReadBook].
func NewCoder(book *Book) *Coder {
	c := &Coder{runs: book.HasRuns()}
	for symbol, bits := range book.codes {
		c.codes[symbol] = code{bits: uint16(bits), length: book[symbol]}
		for i := int(bits); i < len(c.table); i += 1 << book[symbol] {
			c.table[i] = uint16(symbol)<<4 | uint16(book[symbol])
		}
	}
	c.codes[radius.Outlier].outlier = true
	for symbol := range radius.Outlier {
		if book[symbol] == 0 {
			c.codes[symbol] = c.codes[radius.Outlier]
		}
	}
	return c
}

// Encode appends a strip's words to dst and returns its tag. With runs, a strip of zeros takes no words.
func (c *Coder) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) ([]uint32, uint32) {
	if c.runs && *strip == (tile.Strip{}) {
		return dst, 0
	}
	var (
		codes    [strips.Len]code
		n        int
		sizes    [chunks]uint32
		outliers tile.Mask
	)
	for b := range strip {
		var size int
		add := func(i int, symbol uint32) {
			next := c.codes[symbol]
			codes[n], n, size = next, n+1, size+int(next.length)
			if next.outlier {
				outliers[b] |= 1 << i
			}
		}
		if c.runs {
			for i, token := range rle.Tokens(&strip[b]) {
				add(i, token)
			}
		} else {
			reach := strips.Reach(valid[b])
			for i, r := range strip[b][:reach] {
				add(i, radius.Symbol(r))
			}
			size -= reach
		}
		sizes[b/chunkBlocks] += uint32(size)
	}

	width := uint(bits.Len32(slices.Max(sizes[:chunks-1])))
	dst = slices.Grow(dst, maxWords+1)
	w := writer{words: dst[len(dst):cap(dst)]}
	for _, size := range sizes[:chunks-1] {
		w = w.put(size, width)
	}
	for _, next := range codes[:n] {
		w = w.put(uint32(next.bits), uint(next.length))
	}
	w.words[w.at/32] = uint32(w.held)
	dst, tag := radius.AppendOutliers(dst[:len(dst)+int(w.at+31)/32], strip, &outliers)
	return dst, tag | uint32(width)<<radius.TagBits
}

type writer struct {
	words []uint32
	at    uint   // in bits
	held  uint64 // the bits of the word that is not full
}

// put has no branch, since none could be predicted.
func (w writer) put(bits uint32, length uint) writer {
	w.held |= uint64(bits) << (w.at % 32)
	w.words[w.at/32] = uint32(w.held)
	w.held >>= (w.at%32 + length) & 32
	w.at += length
	return w
}

// A stream has room for the chunk that starts last to run over.
type stream [512]uint32

func (s *stream) peek(at uint) uint32 {
	word := at / 32 % uint(len(s))
	return uint32((uint64(s[word]) | uint64(s[(word+1)%uint(len(s))])<<32) >> (at % 32))
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (c *Coder) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask) bool {
	*strip = tile.Strip{}
	width := uint(tag >> radius.TagBits)
	if c.runs && len(src) == 0 {
		return tag == 0
	}
	if width > maxSizeWidth {
		return false
	}
	var s stream
	copy(s[:maxWords], src)
	at := (chunks - 1) * width
	for chunk := range uint(chunks) {
		end := at + uint(s.peek(chunk*width)%(1<<width))
		for b := int(chunk) * chunkBlocks; b < int(chunk+1)*chunkBlocks; b++ {
			if c.runs {
				at = c.readTokens(strip, b, &s, at)
			} else {
				reach := strips.Reach(valid[b])
				at, end = c.readSymbols(strip[b][:reach], &s, at), end+uint(reach)
			}
		}
		if chunk < chunks-1 && at != end {
			return false
		}
	}
	return radius.PatchOutliers(strip, src, tag) == int(at+31)/32
}

func (c *Coder) readSymbols(residuals []uint32, s *stream, at uint) uint {
	for ; len(residuals) >= 2; residuals = residuals[2:] {
		next := s.peek(at)
		first := c.table[next%(1<<MaxLength)]
		second := c.table[next>>(first%16)%(1<<MaxLength)]
		residuals[0], residuals[1] = uint32(first>>4)-radius.Zero, uint32(second>>4)-radius.Zero
		at += uint(first%16 + second%16)
	}
	return at
}

func (c *Coder) readTokens(strip *tile.Strip, block int, s *stream, at uint) uint {
	for i := block * tile.BlockLen; i < (block+1)*tile.BlockLen; {
		entry := c.table[s.peek(at)%(1<<MaxLength)]
		i = rle.Expand(strip, i, uint32(entry>>4))
		at += uint(entry % 16)
	}
	return at
}
