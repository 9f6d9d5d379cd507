// Package cuszpstream decodes the streams that the original cuSZp, version 2 or 3, saved.
//
// A stream is a table with a byte for each block of values, and then the blocks' payloads. A payload is a bitmap of
// signs, and a bitmap for each bit plane of the residuals. There is no header, so the caller must know how the stream
// was made.
package cuszpstream

import (
	"fmt"
	"math"

	"github.com/gosz/gosz/codec"
)

// Params are what cuSZp was told.
type Params struct {
	Type  codec.Type
	Shape codec.Shape // slowest first
	Mode  string      // "fixed", "plain" or "outlier"
	Rank  int         // of its blocks, which its -d gave; version 2 has only 1

	// Bound is absolute. cuSZp's command and its generic functions round it to float32, even for float64 data.
	Bound float64
}

// Decode returns the array in a stream.
//
// With blocks of 2 or 3 axes, a stream may not hold every value. Those that it lacks are NaN, and lost counts them:
//   - cuSZp moves four values at a time, from an index that it rounds down to a multiple of 4. Unless 4 divides the
//     fastest extent, the last row can end one or two values before the array does.
//   - Unless 4 divides the number of blocks, cuSZp leaves off the last one to three bytes. They are the highest bits of
//     some values of the last block that has a payload.
func Decode(stream []byte, p Params) (a codec.Array, lost int, err error) {
	l, err := newLayout(p)
	if err != nil {
		return a, 0, err
	}
	if err := l.check(stream); err != nil {
		return a, 0, fmt.Errorf("%w, or not a cuSZp stream with these parameters: %w", codec.ErrCorrupt, err)
	}
	a = codec.NewArray(p.Type, p.Shape)
	if p.Type == codec.Float32 {
		return a, decode(codec.Values[float32](a), stream, l), nil
	}
	return a, decode(codec.Values[float64](a), stream, l), nil
}

func decode[T codec.Float](values []T, stream []byte, l layout) (lost int) {
	for i := range values {
		values[i] = T(math.NaN())
	}
	offset, bound := l.tableSize, T(l.Bound)
	for index, entry := range stream[:l.blocks] {
		f := l.form(entry)
		b := l.readBlock(stream[min(offset, len(stream)):min(offset+f.size, len(stream))], f)
		offset += f.size
		// Shifted rows overlap, so two blocks may hold a value. They agree, and either one will do.
		for i := range l.blockLen() {
			if at := l.position(index, i); at >= 0 && at < len(values) && !b.unknown[i] {
				values[at] = T(T(b.codes[i])*bound) * 2
			}
		}
	}
	for _, x := range values {
		if math.IsNaN(float64(x)) {
			lost++
		}
	}
	return lost
}

// A block is the quantized values of one entry of the table, with x fastest.
type block struct {
	codes   [64]int32
	unknown [64]bool // whether a code depends on bytes that the stream lacks
}

// readBlock decodes a payload, which may lack the end of its last bitmap.
func (l layout) readBlock(payload []byte, f form) (b block) {
	if f.size == 0 {
		return b
	}
	for i := range l.blockLen() {
		// The signs are bitmap 0. If they are the last, every residual that they could lack is zero.
		bit := func(bitmap int) int32 {
			at := f.outlierSize + bitmap*l.bitmapSize() + i/8
			if at >= len(payload) {
				b.unknown[i] = bitmap > 0
				return 0
			}
			return int32(payload[at] >> (7 - i%8) & 1)
		}
		negative := bit(0) == 1
		for plane := range f.planes {
			b.codes[i] |= bit(1+plane) << plane
		}
		if i == 0 {
			for k, digit := range payload[:f.outlierSize] {
				b.codes[0] |= int32(digit) << (8 * k)
			}
		}
		if negative {
			b.codes[i] = -b.codes[i]
		}
		if i > 0 && l.Mode != "fixed" {
			before := l.neighbour(i)
			b.codes[i] += b.codes[before]
			b.unknown[i] = b.unknown[i] || b.unknown[before]
		}
	}
	return b
}
