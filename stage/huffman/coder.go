package huffman

import (
	"iter"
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
// take. With runs, a sparse strip merges its chunks in pairs, up to three times.
//
// Above the outliers' bits, the tag holds the width of a size and then the number of merges.
const (
	chunkLen     = 4 * tile.BlockLen
	chunks       = strips.Len / chunkLen
	chunkValues  = 32 // the most values that are not zero, on average, in a merged chunk
	widthBits    = 4
	maxSizeWidth = 12
	maxWords     = ((chunks-1)*maxSizeWidth + strips.Len*MaxLength + 31) / 32
)

func mergesFor(strip *tile.Strip) (merges uint, empty bool) {
	var count uint32
	for _, r := range tile.Flatten(strip) {
		count += (r | -r) >> 31
	}
	return uint(3 - min(3, bits.Len32((count-1)/chunkValues))), count == 0
}

// chunkTokens yields each chunk's number and tokens.
func chunkTokens(strip *tile.Strip, merges uint) iter.Seq2[int, iter.Seq2[int, uint32]] {
	return func(yield func(int, iter.Seq2[int, uint32]) bool) {
		length, count := chunkLen<<merges, chunks>>merges
		for chunk := 0; chunk < count && yield(chunk, rle.Tokens(tile.Flatten(strip)[chunk*length:][:length], chunk == count-1)); {
			chunk++
		}
	}
}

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

// Route returns what the coder's book codes.
func (c *Coder) Route() Route {
	if c.runs {
		return Runs
	}
	return Symbols
}

// Encode appends a strip's words to dst and returns its tag. With runs, a strip of zeros takes no words.
func (c *Coder) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) ([]uint32, uint32) {
	var (
		codes    [strips.Len]code
		n, total int
		sizes    [chunks]uint32
		outliers tile.Mask
		merges   uint
	)
	add := func(chunk, i int, symbol uint32) {
		next := c.codes[symbol]
		codes[n], n, total = next, n+1, total+int(next.length)
		sizes[chunk] += uint32(next.length)
		if next.outlier {
			outliers[i/tile.BlockLen] |= 1 << (i % tile.BlockLen)
		}
	}
	if c.runs {
		var empty bool
		if merges, empty = mergesFor(strip); empty {
			return dst, 0
		}
		for chunk, tokens := range chunkTokens(strip, merges) {
			for i, token := range tokens {
				add(chunk, chunk*chunkLen<<merges+i, token)
			}
		}
	} else {
		for b := range strip {
			chunk, reach := b*tile.BlockLen/chunkLen, strips.Reach(valid[b])
			for i, r := range strip[b][:reach] {
				add(chunk, b*tile.BlockLen+i, radius.Symbol(r))
			}
			sizes[chunk] -= uint32(reach)
		}
	}

	last := chunks>>merges - 1
	list, tag := radius.AppendOutliers(nil, strip, &outliers)
	var width uint
	var base uint32
	for ; ; width++ {
		base = c.sizeBase((last*int(width)+total+31)/32+len(list), width)
		if !slices.ContainsFunc(sizes[:last], func(size uint32) bool { return (size-base)>>width != 0 }) {
			break
		}
	}
	dst = slices.Grow(dst, maxWords+1)
	w := writer{words: dst[len(dst):cap(dst)]}
	for _, size := range sizes[:last] {
		w = w.put(size-base, width)
	}
	for _, next := range codes[:n] {
		w = w.put(uint32(next.bits), uint(next.length))
	}
	w.words[w.at/32] = uint32(w.held)
	return append(dst[:len(dst)+int(w.at+31)/32], list...), tag | uint32(width|merges<<widthBits)<<radius.TagBits
}

// sizeBase is what a strip's sizes are stored above. It centres them on the mean, which the strip's length implies.
func (c *Coder) sizeBase(words int, width uint) uint32 {
	if c.runs || width == maxSizeWidth {
		return 0
	}
	return uint32(max((32*words-strips.Len)/chunks-int(width)-2-1<<width/2, 0))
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
	width, merges := uint(tag>>radius.TagBits)%(1<<widthBits), uint(tag>>(radius.TagBits+widthBits))%4
	if c.runs && len(src) == 0 {
		return tag == 0
	}
	if width > maxSizeWidth || !c.runs && merges > 0 {
		return false
	}
	var s stream
	available := 32 * uint(copy(s[:maxWords], src))
	length, last := uint(chunkLen)<<merges, uint(chunks)>>merges-1
	at := last * width
	for chunk := range last + 1 {
		end := at + uint(s.peek(chunk*width)%(1<<width)+c.sizeBase(len(src), width))
		residuals := tile.Flatten(strip)[chunk*length:][:length]
		if c.runs {
			if chunk == last {
				end = available
			}
			place := 0
			for place < len(residuals) && at < min(end, available) {
				entry := c.table[s.peek(at)%(1<<MaxLength)]
				place, at = rle.Expand(residuals, place, uint32(entry>>4)), at+uint(entry%16)
			}
			if chunk == last && place < len(residuals) {
				return false
			}
		} else {
			for b, inside := range valid[chunk*length/tile.BlockLen:][:length/tile.BlockLen] {
				reach := strips.Reach(inside)
				at, end = c.readSymbols(residuals[b*tile.BlockLen:][:reach], &s, at), end+uint(reach)
			}
		}
		if chunk < last && at != end {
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
