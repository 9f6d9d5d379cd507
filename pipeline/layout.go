package pipeline

import (
	"math/bits"

	"github.com/gosz/gosz/stage/tile"
)

// A payload is 32-bit words: an index with one entry for each tile and one for the end, any codebook, and then the tiles.
// layout.cuh repeats what is here, and docs/format.md describes it.

// A form is a way to store a tile.
type form uint8

const (
	coded   form = iota // the prediction's base, a directory, and then the strips
	uniform             // the one value of all the tile's elements
	plain               // each value as it decodes, in C order
)

// An entry of the index gives where a tile starts, in words after the index. Its other fields say how the tile is stored.
type entry uint64

const startBits, choiceBits, formBits = 48, 6, 2

// newEntry returns an entry to which the start can be added.
func newEntry(f form, choice, nibbles uint8) entry {
	return (entry(choice) | entry(f)<<choiceBits | entry(nibbles)<<(choiceBits+formBits)) << startBits
}

func (e entry) start() int     { return int(e & (1<<startBits - 1)) }
func (e entry) choice() uint8  { return uint8(e >> startBits & (1<<choiceBits - 1)) }
func (e entry) form() form     { return form(e >> (startBits + choiceBits) & (1<<formBits - 1)) }
func (e entry) nibbles() uint8 { return uint8(e >> (startBits + choiceBits + formBits)) }

// A listing describes a strip, which is its coder's words and then its section of exceptions.
type listing uint32

const coderBits, tagBits = 11, 9

func newListing(coderWords, exceptionWords int, tag uint32) listing {
	return listing(coderWords) | listing(tag)<<coderBits | listing(exceptionWords)<<(coderBits+tagBits)
}

func (l listing) coderWords() int     { return int(l & (1<<coderBits - 1)) }
func (l listing) tag() uint32         { return uint32(l >> coderBits & (1<<tagBits - 1)) }
func (l listing) exceptionWords() int { return int(l >> (coderBits + tagBits)) }

// A directory lists a tile's strips. It is stored as a word for each nibble of a listing, which holds that nibble of all
// eight. Most such words are zero and are left out; the tile's entry marks the others.
type directory [tile.Strips]listing

func (d *directory) append(dst []uint32) (words []uint32, nibbles uint8) {
	for n := range 8 {
		var word uint32
		for s, l := range d {
			word |= uint32(l) >> (4 * n) & 15 << (4 * s)
		}
		if word != 0 {
			dst, nibbles = append(dst, word), nibbles|1<<n
		}
	}
	return dst, nibbles
}

// A storedStrip is what a tile holds of one strip.
type storedStrip struct {
	tag               uint32
	words, exceptions []uint32
}

// readStrips reads the directory that starts src, and reports whether the strips that it lists are exactly the rest.
func readStrips(src []uint32, nibbles uint8) (stored [tile.Strips]storedStrip, ok bool) {
	if len(src) < bits.OnesCount8(nibbles) {
		return stored, false
	}
	var d directory
	for ; nibbles != 0; nibbles, src = nibbles&(nibbles-1), src[1:] {
		for s := range d {
			d[s] |= listing(src[0] >> (4 * s) & 15 << (4 * bits.TrailingZeros8(nibbles)))
		}
	}
	for s, l := range d {
		middle, end := l.coderWords(), l.coderWords()+l.exceptionWords()
		if end > len(src) {
			return stored, false
		}
		stored[s], src = storedStrip{l.tag(), src[:middle], src[middle:end]}, src[end:]
	}
	return stored, len(src) == 0
}
