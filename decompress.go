package gosz

import (
	"fmt"
	"io"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
)

// Decompress appends the values in data to dst, and returns the extended slice and their shape. data is an archive, or
// a frame that a plan made. If its type is not T, the error wraps [codec.ErrMismatch]; if it is damaged, [codec.ErrCorrupt].
// Options that describe an archive do not apply. On error it returns dst at its old length.
func Decompress[T Float](dst []T, data []byte, opts ...Option) ([]T, Shape, error) {
	f, err := archive.OpenBytes(data)
	if err != nil {
		return dst, nil, err
	}
	if f.Type != codec.TypeOf[T]() {
		return dst, nil, fmt.Errorf("%w: the data holds %v values, not %v", codec.ErrMismatch, f.Type, codec.TypeOf[T]())
	}
	if dst, err = decompress(dst, f, len(data), newSettings(opts)); err != nil {
		return dst, nil, err
	}
	return dst, f.Shape, nil
}

// DecompressArray is [Decompress] for data of either type.
func DecompressArray(data []byte, opts ...Option) (Array, error) {
	f, err := archive.OpenBytes(data)
	if err != nil {
		return Array{}, err
	}
	elements, err := decompress([]byte(nil), f, len(data), newSettings(opts))
	if err != nil {
		return Array{}, err
	}
	return Array{Type: f.Type, Shape: f.Shape, Data: elements}, nil
}

// DecompressInto is [Decompress] into bytes that have exactly the array's size.
func DecompressInto(dst, data []byte, opts ...Option) error {
	f, err := archive.OpenBytes(data)
	if err != nil {
		return err
	}
	if len(dst) != f.ArraySize() {
		return fmt.Errorf("%w: %v %v values take %d bytes, not %d", codec.ErrMismatch, f.Shape, f.Type, f.ArraySize(), len(dst))
	}
	_, err = decompress(dst[:0:len(dst)], f, len(data), newSettings(opts))
	return err
}

// trustedRatio is the highest ratio at which the output is allocated on the header's word alone.
const trustedRatio = 256

func decompress[T Float | ~byte](dst []T, f *archive.File, stored int, s *settings) (_ []T, err error) {
	s.total = f.ArraySize()
	if room := (cap(dst) - len(dst)) * raw.Size[T](); room < s.total {
		if err := s.checkDecodedSize(s.total); err != nil {
			return dst, err
		}
	}
	c, err := s.newCrew(f.Header, s.total, 2*frameShare)
	if err != nil {
		return dst, err
	}
	defer c.close(&err)
	end := func(i int) int {
		shape, offset := f.Chunk(i)
		return offset + shape.Len()*f.Type.Size()
	}
	// Past that ratio, the output grows only as fast as chunks prove to decode.
	out := dst
	for first := 0; first < f.Chunks(); {
		size := min(max(trustedRatio*stored, 4*(len(out)-len(dst))*raw.Size[T](), end(first)), s.total)
		out = slices.Grow(out, len(dst)+size/raw.Size[T]()-len(out))
		array, count := raw.View[byte](out[len(dst):cap(out)]), 0
		for first+count < f.Chunks() && end(first+count) <= len(array) {
			count++
		}
		err := c.run(count, step{do: func(w *worker, i int) error {
			_, offset := f.Chunk(first + i)
			stored, err := f.Load(first+i, nil)
			if err != nil {
				return err
			}
			w.data = array[offset:end(first+i)]
			return w.decodeChunk(f.Header, first+i, stored)
		}}, step{true, func(w *worker, _ int) error { return c.advance(len(w.data)) }})
		if err != nil {
			return dst, err
		}
		first += count
		out = out[:len(dst)+end(first-1)/raw.Size[T]()]
	}
	return out, nil
}

// decodeChunk fills w.data.
func (w *worker) decodeChunk(h archive.Header, i int, stored archive.Stored) error {
	frame, _, err := stored.Open()
	if err != nil {
		return err
	}
	shape, _ := h.Chunk(i)
	chunk := Array{Type: h.Type, Shape: shape, Data: w.data}
	if err := w.decode(chunk, frame); err != nil {
		return fmt.Errorf("%v: %w", stored, err)
	}
	if h.Version == 1 {
		codec.Clamp(chunk, codec.Interval{Min: h.Min, Max: h.Max}, h.ErrorBound(), h.Fills)
	}
	return nil
}

// writeRegion writes a region's values to out in C order. It loads only the chunks that the region meets, in order.
func writeRegion(out io.Writer, source archive.Source, region Region, s *settings) (written int64, err error) {
	h := source.Head()
	if err := region.Check(h.Shape); err != nil {
		return 0, err
	}
	// A stream's header can claim more chunks than a list could hold, so the whole array does without one.
	count, number := h.Chunks(), func(item int) int { return item }
	if s.total = h.ArraySize(); !slices.Equal(region, codec.Whole(h.Shape)) {
		var needed []int
		s.total = 0
		for i := range h.Chunks() {
			if chunk := h.Split.Region(h.Shape, i); region.Within(chunk).Shape().Len() > 0 {
				needed, s.total = append(needed, i), s.total+chunk.Shape().Len()*h.Type.Size()
			}
		}
		count, number = len(needed), func(item int) int { return needed[item] }
	}
	c, err := s.newCrew(h, s.total, 1+2*frameShare)
	if err != nil {
		return 0, err
	}
	defer c.close(&err)
	err = c.run(count, step{true, func(w *worker, item int) (err error) {
		w.loaded, err = source.Load(number(item), &w.stored)
		return err
	}}, step{do: func(w *worker, item int) error {
		chunk, size := h.Split.Region(h.Shape, number(item)), h.Type.Size()
		w.data = w.reserve(chunk.Shape().Len() * size)
		if err := w.decodeChunk(h, number(item), w.loaded); err != nil {
			return err
		}
		w.data = w.data[:0]
		for index, n := range region.Within(chunk).Runs(chunk.Shape()) {
			w.data = append(w.data, w.values[index*size:][:n*size]...)
		}
		return nil
	}}, step{true, func(w *worker, _ int) error {
		n, err := out.Write(w.data)
		if written += int64(n); err != nil {
			return err
		}
		return c.advance(len(w.values))
	}})
	return written, err
}
