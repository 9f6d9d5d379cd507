// Package payload places tiles in a payload, and strips in a tile. The payloads of packages tiled and closedloop share
// it.
//
// A payload is 32-bit words: an index with one entry for each tile and one for the end, any coder's tables, and then
// the tiles. place.cuh in package pipeline repeats what is here, and docs/spec/payloads.md describes it.
package payload

import (
	"math/bits"

	"github.com/gosz/gosz/stage/tile"
)

// A Form is a way to store a tile.
type Form uint8

// The forms.
const (
	Coded   Form = iota // the prediction's base, a directory, and then the strips
	Uniform             // the one value of all the tile's elements
	Plain               // each value as it decodes, in C order
)

// An Entry of the index gives where a tile starts, in words after the index. Its other fields say how the tile is
// stored.
type Entry uint64

// ChoiceBits is the room for a predictor's choice.
const ChoiceBits = 6

const startBits, formBits = 48, 2

// NewEntry returns an entry to which the start can be added.
func NewEntry(f Form, choice, nibbles uint8) Entry {
	return (Entry(choice) | Entry(f)<<ChoiceBits | Entry(nibbles)<<(ChoiceBits+formBits)) << startBits
}

// Start returns where the tile starts.
func (e Entry) Start() int { return int(e & (1<<startBits - 1)) }

// Choice returns what the tile's predictor chose.
func (e Entry) Choice() uint8 { return uint8(e >> startBits & (1<<ChoiceBits - 1)) }

// Form returns how the tile is stored.
func (e Entry) Form() Form { return Form(e >> (startBits + ChoiceBits) & (1<<formBits - 1)) }

// Nibbles returns which words of the tile's directory are stored.
func (e Entry) Nibbles() uint8 { return uint8(e >> (startBits + ChoiceBits + formBits)) }

// A Descriptor describes a strip, which is its coder's words and then its section of exceptions.
type Descriptor uint32

const coderBits, tagBits = 11, 9

// NewDescriptor packs a strip's sizes and its tag.
func NewDescriptor(coderWords, exceptionWords int, tag uint32) Descriptor {
	return Descriptor(coderWords) | Descriptor(tag)<<coderBits | Descriptor(exceptionWords)<<(coderBits+tagBits)
}

// CoderWords returns how many words the coder wrote.
func (l Descriptor) CoderWords() int { return int(l & (1<<coderBits - 1)) }

// Tag returns the coder's tag.
func (l Descriptor) Tag() uint32 { return uint32(l >> coderBits & (1<<tagBits - 1)) }

// ExceptionWords returns the size of the section of exceptions.
func (l Descriptor) ExceptionWords() int { return int(l >> (coderBits + tagBits)) }

// A Directory lists a tile's strips. It is stored as a word for each nibble of a descriptor, which holds that nibble of
// all eight. Most such words are zero and are left out; the tile's entry marks the others.
type Directory [tile.Strips]Descriptor

// Append appends the words that are not zero, and returns a bit for each.
func (d *Directory) Append(dst []uint32) (words []uint32, nibbles uint8) {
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

// A StoredStrip is what a tile holds of one strip.
type StoredStrip struct {
	Tag               uint32
	Words, Exceptions []uint32
}

// ReadStrips reads the directory that starts src, and reports whether the strips that it lists are exactly the rest.
func ReadStrips(src []uint32, nibbles uint8) (stored [tile.Strips]StoredStrip, ok bool) {
	if len(src) < bits.OnesCount8(nibbles) {
		return stored, false
	}
	var d Directory
	for ; nibbles != 0; nibbles, src = nibbles&(nibbles-1), src[1:] {
		for s := range d {
			d[s] |= Descriptor(src[0] >> (4 * s) & 15 << (4 * bits.TrailingZeros8(nibbles)))
		}
	}
	for s, l := range d {
		middle, end := l.CoderWords(), l.CoderWords()+l.ExceptionWords()
		if end > len(src) {
			return stored, false
		}
		stored[s], src = StoredStrip{l.Tag(), src[:middle], src[middle:end]}, src[end:]
	}
	return stored, len(src) == 0
}
