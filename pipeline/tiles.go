package pipeline

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/spare"
	"github.com/gosz/gosz/stage/scan"
)

// batch is the tiles that a goroutine takes at a time. Each batch gets a function of its own, which may hold scratch.
const batch = 32

var spareWords spare.Pool[uint32]

// appendTiles appends an index, the books and the tiles. An encoder appends a tile, and returns its entry with no start.
func appendTiles(dst []byte, books []uint32, tiles int, newEncoder func() (encode func(dst []uint32, index int) ([]uint32, entry), end func())) []byte {
	entries, starts := make([]entry, tiles+1), make([]int, tiles+1)
	batches := make([][]uint32, parallel.Count(tiles, batch))
	parallel.Each(tiles, batch, func(first, end int) {
		encode, done := newEncoder()
		defer done()
		words := spareWords.Get(0)
		for i := first; i < end; i++ {
			before := len(words)
			words, entries[i] = encode(words, i)
			starts[i] = len(words) - before
		}
		batches[first/batch] = words
	})
	dst = slices.Grow(dst, 8*len(entries)+4*(len(books)+scan.Exclusive(starts)))
	for i, e := range entries {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(e)+uint64(len(books)+starts[i]))
	}
	dst = append(dst, raw.View[byte](books)...)
	for _, words := range batches {
		dst = append(dst, raw.View[byte](words)...)
		spareWords.Put(words)
	}
	return dst
}

// split returns a payload's index and the words after it.
func split(payload []byte, tiles int) (entries []entry, body []uint32, err error) {
	indexSize := 8 * (tiles + 1)
	if len(payload) < indexSize {
		return nil, nil, fmt.Errorf("%w: a payload of %d bytes cannot index %d tiles", codec.ErrCorrupt, len(payload), tiles)
	}
	entries = raw.View[entry](payload[:indexSize])
	if indexSize+4*entries[tiles].start() != len(payload) {
		return nil, nil, fmt.Errorf("%w: the tiles do not end where the frame does", codec.ErrCorrupt)
	}
	return entries, raw.View[uint32](payload[indexSize:]), nil
}

// readTiles gives each tile's words to a decoder, which reports whether they are well formed.
func readTiles(entries []entry, body []uint32, newDecoder func() (decode func(words []uint32, e entry, index int) bool, end func())) error {
	tiles := len(entries) - 1
	return parallel.Ranges(tiles, batch, func(first, end int) error {
		decode, done := newDecoder()
		defer done()
		for i := first; i < end; i++ {
			start, stop := entries[i].start(), entries[i+1].start()
			if start > stop || stop > len(body) || !decode(body[start:stop], entries[i], i) {
				return fmt.Errorf("%w: tile %d of %d is malformed", codec.ErrCorrupt, i, tiles)
			}
		}
		return nil
	})
}
