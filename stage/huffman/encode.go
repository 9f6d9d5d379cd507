package huffman

import (
	"encoding/binary"
	"slices"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Encode appends a strip's words to dst and returns its tag. With runs, a strip of zeros takes no words.
func (c *Coder) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) ([]uint32, uint32) {
	var w writer
	var sizes [chunks]uint32
	var merges uint
	if c.runs {
		var empty bool
		marks := symbols.Beyond(strip, 0)
		if merges, empty = mergesFor(&marks); empty {
			return dst, 0
		}
		var room [strips.Len + 3]uint32
		for chunk := range chunks >> merges {
			const none = uint32(len(c.codes) - 1)
			sizes[chunk] = w.put(c, append(chunkTokens(room[:0], strip, &marks, merges, chunk), none, none, none), 0,
				none)
		}
	} else {
		for b := range strip {
			reach := reachOf(valid[b])
			sizes[b/chunkBlocks] += w.put(c, strip[b][:reach], symbols.Zero, symbols.Outlier) - uint32(reach)
		}
	}
	var list []uint32
	var tag uint32
	if w.seen&isOutlier != 0 {
		list, tag = symbols.AppendOutliers(nil, strip, c.outliers(strip))
	}

	last := uint(chunks)>>merges - 1
	var width uint
	var base uint32
	for ; ; width++ {
		base = c.sizeBase(int(last*width+w.at+31)/32+len(list), width)
		if !slices.ContainsFunc(sizes[:last], func(size uint32) bool { return (size-base)>>width != 0 }) {
			break
		}
	}
	end := len(dst) + int(last*width+w.at+31)/32
	var held uint64
	var count uint
	add := func(bits uint32, length uint) {
		held |= uint64(bits) << count
		if count += length; count >= 32 {
			dst, held, count = append(dst, uint32(held)), held>>32, count-32
		}
	}
	for _, size := range sizes[:last] {
		add(size-base, width)
	}
	for _, word := range raw.View[uint32](w.stream[:])[:(w.at+31)/32] {
		add(word, 32)
	}
	return append(append(dst, uint32(held))[:end], list...), tag | uint32(width|merges<<widthBits)<<symbols.TagBits
}

// outliers marks the residuals that are coded as such. Those outside the array are zero, and never are.
func (c *Coder) outliers(strip *tile.Strip) *tile.Mask {
	marks := symbols.Beyond(strip, c.safe)
	for b, i := range tile.Members(new(marks)) {
		if c.codes[symbols.Of(strip[b][i])]&isOutlier == 0 {
			marks[b] &^= 1 << i
		}
	}
	return &marks
}

type writer struct {
	stream
	at   uint   // in bits
	held uint64 // the bits of the byte that is not full
	seen uint32 // all the codes' flags
}

// put writes the codes of the symbols min(value + bias, limit) four at a time, and leaves out any last few. It returns
// their bits.
func (w *writer) put(coder *Coder, values []uint32, bias, limit uint32) uint32 {
	at, held, seen := w.at, w.held, w.seen
	code := func(value uint32) uint32 { return coder.codes[min(value+bias, limit)%uint32(len(coder.codes))] }
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := code(values[0]), code(values[1]), code(values[2]), code(values[3])
		first, second := uint64(a>>16|b>>16<<(a&31)), uint64(c>>16|d>>16<<(c&31))
		held |= (first | second<<((a+b)&lengthMask)) << (at % 8)
		binary.LittleEndian.PutUint64(w.stream.at(at), held)
		length := uint((a + b + c + d) & lengthMask)
		held >>= (at%8 + length) & 56
		at, seen = at+length, seen|a|b|c|d
	}
	size := at - w.at
	w.at, w.held, w.seen = at, held, seen
	return uint32(size)
}
