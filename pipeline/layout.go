package pipeline

import "github.com/gosz/gosz/stage/tile"

// A payload is 32-bit words: an index with one entry for each tile and one for the end, any codebook, and then the tiles.
// layout.cuh repeats what is here, and docs/format.md describes it.

// A form is a way to store a tile.
type form uint8

const (
	coded   form = iota // the prediction's base, a directory word for each strip, and then the strips
	uniform             // the one value of all the tile's elements
	plain               // each value as it decodes, in C order
)

// An entry of the index gives where a tile starts, in words after the index, and how it is stored.
type entry uint64

const startBits = 48

// newEntry returns an entry to which the start can be added.
func newEntry(choice uint8, f form) entry {
	return entry(choice)<<startBits | entry(f)<<(startBits+8)
}

func (e entry) start() int    { return int(e & (1<<startBits - 1)) }
func (e entry) choice() uint8 { return uint8(e >> startBits) }
func (e entry) form() form    { return form(e >> (startBits + 8)) }

// preamble is the words of a coded tile ahead of its strips.
const preamble = 1 + tile.Strips

// A directory word describes a strip, which is its coder's words and then its section of exceptions.
type directory uint32

const coderBits, exceptionBits = 11, 12

func newDirectory(coderWords, exceptionWords int, tag uint32) directory {
	return directory(coderWords) | directory(exceptionWords)<<coderBits | directory(tag)<<(coderBits+exceptionBits)
}

func (d directory) coderWords() int     { return int(d & (1<<coderBits - 1)) }
func (d directory) exceptionWords() int { return int(d >> coderBits & (1<<exceptionBits - 1)) }
func (d directory) tag() uint32         { return uint32(d >> (coderBits + exceptionBits)) }
