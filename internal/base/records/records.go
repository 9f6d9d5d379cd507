// Package records stores a codec's fitted model as short strings of bits. Each record stands alone, so a GPU writes
// and reads them with a thread each. records.cuh is its twin.
//
// Bits fill 32-bit words from the lowest up. A record ends at its last word that is not zero, and reads as zeros from
// there on, so every record is well formed and one that holds only defaults is empty.
package records

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
)

// MaxWords is the most that a record may take.
const MaxWords = 255

// maxPrefix limits the size of a number that damage can give.
const maxPrefix = 16

// A Writer makes one record.
type Writer struct {
	words []uint32
	bits  int
}

// Put appends the low bits of a value.
func (w *Writer) Put(value uint32, bits int) {
	for len(w.words) < w.bits/32+2 {
		w.words = append(w.words, 0)
	}
	shifted := uint64(value) & (1<<bits - 1) << (w.bits % 32)
	w.words[w.bits/32] |= uint32(shifted)
	w.words[w.bits/32+1] |= uint32(shifted >> 32)
	w.bits += bits
}

// PutFlag appends one bit, and returns the flag.
func (w *Writer) PutFlag(flag bool) bool {
	var bit uint32
	if flag {
		bit = 1
	}
	w.Put(bit, 1)
	return flag
}

// Zigzag numbers the integers 0, −1, 1, −2 and so on.
func Zigzag(x int32) uint32 { return uint32(x<<1 ^ x>>31) }

// Unzigzag is the inverse of [Zigzag].
func Unzigzag(z uint32) int32 { return int32(z>>1) ^ -int32(z&1) }

// PutSigned appends an Exp-Golomb code, in which a number under about 1 << order costs order + 1 bits.
func (w *Writer) PutSigned(x int32, order int) {
	z := Zigzag(x)
	prefix := bits.Len32(z>>order+1) - 1
	w.Put(1<<prefix-1, prefix+1)
	w.Put(z>>order+1, prefix)
	w.Put(z, order)
}

// SignedLen returns the bits that [Writer.PutSigned] takes.
func SignedLen(x int32, order int) int { return 2*bits.Len32(Zigzag(x)>>order+1) - 1 + order }

// PutAll appends the first so many bits of a record.
func (w *Writer) PutAll(record []uint32, bits int) {
	for r := (Reader{Record: record}); r.At < bits; {
		n := min(bits-r.At, 32)
		w.Put(r.Take(n), n)
	}
}

// BitLen returns the bits of a record up to its last that is set.
func BitLen(record []uint32) int {
	for i := len(record) - 1; i >= 0; i-- {
		if record[i] != 0 {
			return 32*i + bits.Len32(record[i])
		}
	}
	return 0
}

// Len returns how many bits have been written.
func (w *Writer) Len() int { return w.bits }

// Bytes returns the first so many of those, which must lie in a word that has been begun.
func (w *Writer) Bytes(size int) []byte { return raw.View[byte](w.words)[:size] }

// Record returns what has been written.
func (w *Writer) Record() []uint32 {
	words := w.words
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	return words
}

// A Reader reads one record.
type Reader struct {
	Record []uint32
	At     int // in bits
}

// Take is the inverse of [Writer.Put].
func (r *Reader) Take(bits int) uint32 {
	var pair uint64
	if word := uint(r.At) / 32; word+1 < uint(len(r.Record)) {
		pair = uint64(r.Record[word]) | uint64(r.Record[word+1])<<32
	} else if word < uint(len(r.Record)) {
		pair = uint64(r.Record[word])
	}
	pair >>= r.At & 31
	r.At += bits
	return uint32(pair & (1<<(bits&63) - 1))
}

// TakeAll is the inverse of [Writer.PutAll].
func (r *Reader) TakeAll(bits int) []uint32 {
	record := make([]uint32, (bits+31)/32)
	for i := range record {
		record[i] = r.Take(min(bits-32*i, 32))
	}
	return record
}

// TakeSigned is the inverse of [Writer.PutSigned].
func (r *Reader) TakeSigned(order int) int32 {
	start := r.At
	prefix := bits.TrailingZeros32(^r.Take(maxPrefix))
	r.At = start + min(prefix+1, maxPrefix)
	high := (1<<prefix | r.Take(prefix)) - 1
	return Unzigzag(high<<order | r.Take(order))
}

// Join returns a byte for each record's length, padded to a whole word, and then the records.
func Join(all [][]uint32) []uint32 {
	words := make([]uint32, (len(all)+3)/4)
	for i, record := range all {
		words[i/4] |= uint32(len(record)) << (i % 4 * 8)
		words = append(words, record...)
	}
	return words
}

// Split is the inverse of [Join], and reports whether the words are exactly so many records.
func Split(words []uint32, count int) ([][]uint32, bool) {
	if len(words) < (count+3)/4 {
		return nil, false
	}
	all, rest := make([][]uint32, count), words[(count+3)/4:]
	for i := range all {
		length := int(uint8(words[i/4] >> (i % 4 * 8)))
		if length > len(rest) {
			return nil, false
		}
		all[i], rest = rest[:length], rest[length:]
	}
	return all, len(rest) == 0
}
