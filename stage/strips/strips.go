// Package strips says what a coder is, and runs one alone on a slice of 32-bit integers, on the host or on a GPU.
//
// The integers are cut into strips of 1,024. A stream is an index with a 64-bit entry for each strip and one for the
// end, and then the strips' words. An entry holds where its strip starts, in words after the index, under the strip's
// tag.
package strips

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

// A Coder turns a strip's residuals into words, and back. Residuals outside the array are zero.
type Coder interface {
	// Encode appends at most [MaxWords] to dst, and returns a tag of at most [MaxTag]. It may overwrite the strip.
	// No words and a tag of zero must mean that every residual is zero.
	Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) (words []uint32, tag uint32)

	// Decode reports whether the words and the tag are well formed.
	Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask) bool
}

// The values in a strip, and the limits of what a coder makes of them.
const (
	Len      = tile.StripBlocks * tile.BlockLen
	MaxWords = 1<<11 - 1
	MaxTag   = 1<<9 - 1
)

const (
	startBits = 48
	batch     = 128 // strips that a goroutine takes at a time
)

// MaxSize returns the most bytes in the stream of n values.
func MaxSize(n int) int { return 8 + parallel.Count(n, Len)*(8+4*MaxWords) }

// indexSize returns the bytes in the index of n values.
func indexSize(n int) int { return 8 * (parallel.Count(n, Len) + 1) }

// checkIndex returns an error unless a stream of `size` bytes can hold the index of n values.
func checkIndex(size, n int) error {
	if size < indexSize(n) {
		return fmt.Errorf("%w: a stream of %d bytes cannot index %d strips", codec.ErrCorrupt, size,
			parallel.Count(n, Len))
	}
	return nil
}

// Encode appends the stream of values to dst, using all cores.
func Encode(dst []byte, values []uint32, c Coder) []byte {
	count := parallel.Count(len(values), Len)
	entries, batches := make([]uint64, count+1), make([][]uint32, parallel.Count(count, batch))
	parallel.Each(count, batch, func(first, end int) {
		var strip tile.Strip
		var words []uint32
		for s := first; s < end; s++ {
			flat := tile.Flatten(&strip)
			n := copy(flat[:], values[s*Len:])
			clear(flat[n:])
			before, valid := len(words), transfer.FirstPlaces(n)
			var tag uint32
			words, tag = c.Encode(words, &strip, &valid)
			entries[s] = uint64(len(words)-before) | uint64(tag)<<startBits
		}
		batches[first/batch] = words
	})
	var start uint64
	for s, entry := range entries {
		size := entry % (1 << startBits)
		entries[s] += start - size
		start += size
	}
	dst = append(slices.Grow(dst, 8*len(entries)+4*int(start)), raw.View[byte](entries)...)
	for _, words := range batches {
		dst = append(dst, raw.View[byte](words)...)
	}
	return dst
}

// Decode fills values from their stream. If the stream is not well formed, the error wraps [codec.ErrCorrupt].
func Decode(values []uint32, stream []byte, c Coder) error {
	if err := checkIndex(len(stream), len(values)); err != nil {
		return err
	}
	count, bodyAt := parallel.Count(len(values), Len), indexSize(len(values))
	entries, body := raw.View[uint64](stream[:bodyAt]), raw.View[uint32](stream[bodyAt:])
	return parallel.Ranges(count, batch, func(first, end int) error {
		var strip tile.Strip
		for s := first; s < end; s++ {
			start, stop, tag := entries[s]%(1<<startBits), entries[s+1]%(1<<startBits), uint32(entries[s]>>startBits)
			valid := transfer.FirstPlaces(len(values) - s*Len)
			if stop-start > MaxWords || stop > uint64(len(body)) || tag > MaxTag ||
				!c.Decode(&strip, body[start:stop], tag, &valid) {
				return fmt.Errorf("%w: strip %d of %d is malformed", codec.ErrCorrupt, s, count)
			}
			copy(values[s*Len:], tile.Flatten(&strip)[:])
		}
		return nil
	})
}
