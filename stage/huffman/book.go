// Package huffman codes a strip's residuals with one canonical Huffman codebook for the whole array.
//
// No code is longer than 12 bits, so one look in a table decodes a symbol. A symbol that has no code is stored as an
// outlier, so a codebook from a sample serves the whole array. A codebook may also have codes for runs of zeros.
package huffman

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/histogram"
)

// maxLength is the most bits in a code.
const maxLength = 12

// A Book holds the length of each symbol's code, or zero. The lengths determine the codes.
type Book [symbols.Count]uint8

// newBook returns the book that spends the fewest bits on counts, in which two symbols or more must occur.
//
// It is the package-merge algorithm of Larmore and Hirschberg. Each level merges the symbols, in order of count and
// then of number, with the sums of the pairs of the level below; in a tie a symbol comes first.
func newBook(counts *histogram.Counts) (book Book) {
	var symbols []int
	for symbol, n := range counts {
		if n > 0 {
			symbols = append(symbols, symbol)
		}
	}
	slices.SortStableFunc(symbols, func(a, b int) int { return cmp.Compare(counts[a], counts[b]) })

	var places [maxLength][]int // where each symbol lies in each level's list
	var below []uint64
	for level := range places {
		list := make([]uint64, 0, 2*len(symbols))
		places[level] = make([]int, 0, len(symbols))
		for _, symbol := range symbols {
			for ; len(below) > 1 && below[0]+below[1] < uint64(counts[symbol]); below = below[2:] {
				list = append(list, below[0]+below[1])
			}
			places[level] = append(places[level], len(list))
			list = append(list, uint64(counts[symbol]))
		}
		for ; len(below) > 1; below = below[2:] {
			list = append(list, below[0]+below[1])
		}
		below = list
	}
	take := 2*len(symbols) - 2
	for level := maxLength - 1; level >= 0; level-- {
		taken, _ := slices.BinarySearch(places[level], take)
		for _, symbol := range symbols[:taken] {
			book[symbol]++
		}
		take = 2 * (take - taken)
	}
	return book
}

// Bits returns the bits that the book spends on counts.
func (b *Book) Bits(counts *histogram.Counts) (total uint64) {
	for symbol, n := range counts {
		total += uint64(n) * uint64(b[symbol])
	}
	return total
}

// HasRuns reports whether the book codes the tokens of package rle, or else each residual.
func (b *Book) HasRuns() bool { return b[symbols.End] != 0 }

// A stored book is its lengths at four bits each. Words of eight zeros are left out, and a bitmap marks the others.
const (
	lengthWords = symbols.Count / 8
	bitmapWords = lengthWords / 32
)

// Append appends the book's stored form to dst.
func (b *Book) Append(dst []uint32) []uint32 {
	bitmap := len(dst)
	dst = append(dst, make([]uint32, bitmapWords)...)
	for w := range lengthWords {
		var word uint32
		for i, length := range b[8*w:][:8] {
			word |= uint32(length) << (4 * i)
		}
		if word != 0 {
			dst[bitmap+w/32] |= 1 << (w % 32)
			dst = append(dst, word)
		}
	}
	return dst
}

// readBook is the inverse of [Book.Append]. It reports whether src is exactly a book whose codes leave no bits
// undecodable.
func readBook(src []uint32) (book Book, ok bool) {
	if len(src) < bitmapWords {
		return book, false
	}
	words := src[bitmapWords:]
	for w := range lengthWords {
		if src[w/32]>>(w%32)&1 == 0 {
			continue
		}
		if len(words) == 0 {
			return book, false
		}
		for i := range 8 {
			book[8*w+i] = uint8(words[0] >> (4 * i) & 15)
		}
		words = words[1:]
	}
	space := 0
	for _, length := range &book {
		if length > maxLength {
			return book, false
		} else if length > 0 {
			space += 1 << (maxLength - length)
		}
	}
	return book, len(words) == 0 && space == 1<<maxLength
}

// codes yields each symbol that has a code, with that code's first bit lowest. Codes go up by length and then by
// symbol.
func (b *Book) codes(yield func(symbol int, code uint32) bool) {
	var next uint32
	for length := uint8(1); length <= maxLength; length++ {
		for symbol := range b {
			if b[symbol] == length {
				if !yield(symbol, bits.Reverse32(next)) {
					return
				}
				next += 1 << (32 - length)
			}
		}
	}
}
