package payload

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/stage/scan"
)

// Batch is the tiles that a goroutine takes at a time. Each batch gets a function of its own, which may hold scratch.
const Batch = 32

var wordsPool reuse.Pool[uint32]

// An Encoder appends tile number `index`, and returns its entry with no start. One goroutine uses it, and then calls
// end.
type Encoder func(dst []uint32, index int) ([]uint32, Entry)

// A Decoder reports whether a tile's words are well formed. One goroutine uses it, and then calls end.
type Decoder func(words []uint32, e Entry, index int) bool

// AppendTiles appends an index, the tables and the tiles.
func AppendTiles(dst []byte, tables []uint32, tiles int, newEncoder func() (encode Encoder, end func())) []byte {
	entries, starts := make([]Entry, tiles+1), make([]int, tiles+1)
	batches := make([][]uint32, parallel.Count(tiles, Batch))
	parallel.Each(tiles, Batch, func(first, end int) {
		encode, done := newEncoder()
		defer done()
		words := wordsPool.Get(0)
		for i := first; i < end; i++ {
			before := len(words)
			words, entries[i] = encode(words, i)
			starts[i] = len(words) - before
		}
		batches[first/Batch] = words
	})
	dst = slices.Grow(dst, 8*len(entries)+4*(len(tables)+scan.Exclusive(starts)))
	for i, e := range entries {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(e)+uint64(len(tables)+starts[i]))
	}
	dst = append(dst, raw.View[byte](tables)...)
	body := dst[len(dst):][:4*starts[tiles]]
	const taskSize = 256 << 10 // bytes, below which a copy is quicker than starting a goroutine
	parallel.Each(len(batches), parallel.Count(len(batches), len(body)/taskSize+1), func(first, end int) {
		for i := first; i < end; i++ {
			copy(body[4*starts[i*Batch]:], raw.View[byte](batches[i]))
			wordsPool.Put(batches[i])
		}
	})
	return dst[:len(dst)+len(body)]
}

// Split returns a payload's index and the words after it.
func Split(payload []byte, tiles int) (entries []Entry, body []uint32, err error) {
	indexSize := 8 * (tiles + 1)
	if len(payload) < indexSize {
		return nil, nil, fmt.Errorf("%w: a payload of %d bytes cannot index %d tiles", codec.ErrCorrupt, len(payload),
			tiles)
	}
	entries = raw.View[Entry](payload[:indexSize])
	if indexSize+4*entries[tiles].Start() != len(payload) {
		return nil, nil, fmt.Errorf("%w: the tiles do not end where the frame does", codec.ErrCorrupt)
	}
	return entries, raw.View[uint32](payload[indexSize:]), nil
}

// ReadTiles gives each tile's words to a decoder.
func ReadTiles(entries []Entry, body []uint32, newDecoder func() (decode Decoder, end func())) error {
	tiles := len(entries) - 1
	return parallel.Ranges(tiles, Batch, func(first, end int) error {
		decode, done := newDecoder()
		defer done()
		for i := first; i < end; i++ {
			start, stop := entries[i].Start(), entries[i+1].Start()
			if start > stop || stop > len(body) || !decode(body[start:stop], entries[i], i) {
				return fmt.Errorf("%w: tile %d of %d is malformed", codec.ErrCorrupt, i, tiles)
			}
		}
		return nil
	})
}
