package chunks

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/container"
)

// trustedRatio is the highest ratio at which the output is allocated on the header's word alone.
const trustedRatio = 256

// Decompress appends the values of an archive of `stored` bytes to dst.
func Decompress[T codec.Element](dst []T, f *container.File, stored int, config *Config) (_ []T, err error) {
	config.total = f.ArraySize()
	if room := (cap(dst) - len(dst)) * raw.Size[T](); room < config.total {
		if err := config.checkDecodedSize(config.total); err != nil {
			return dst, err
		}
	}
	p, err := config.newPool(f.Header, config.workOn(f, 0, config.total), 2*frameShare)
	if err != nil {
		return dst, err
	}
	defer p.close(&err)
	end := func(i int) int {
		shape, offset := f.Chunk(i)
		return offset + shape.Len()*f.Type.Size()
	}
	// Past that ratio, the output grows only as fast as chunks prove to decode.
	out := dst
	for first := 0; first < f.Chunks(); {
		size := min(max(trustedRatio*stored, 4*(len(out)-len(dst))*raw.Size[T](), end(first)), config.total)
		out = slices.Grow(out, len(dst)+size/raw.Size[T]()-len(out))
		array, count := raw.View[byte](out[len(dst):cap(out)]), 0
		for first+count < f.Chunks() && end(first+count) <= len(array) {
			count++
		}
		err := p.run(count, step{do: func(w *worker, i int) error {
			_, offset := f.Chunk(first + i)
			stored, err := f.Load(first+i, nil)
			if err != nil {
				return err
			}
			w.data = array[offset:end(first+i)]
			return w.decodeChunk(f.Header, first+i, stored)
		}}, step{true, func(w *worker, _ int) error { return p.advance(len(w.data)) }})
		if err != nil {
			return dst, err
		}
		first += count
		out = out[:len(dst)+end(first-1)/raw.Size[T]()]
	}
	return out, nil
}

// workOn describes so many bytes of an array, by the first of their chunks.
func (c *Config) workOn(f *container.File, first, size int) Work {
	const worthARead = 8 << 20 // Less hardly gains by a GPU, whatever the codec.
	if size < worthARead {
		return Work{Size: size}
	}
	own, err := c.Resolve(f.CodecOf(first))
	if err != nil {
		return Work{Size: size} // Decoding the chunk reports the cause.
	}
	return Work{size, own.Info().CoreRate}
}

// decodeChunk fills w.data.
func (w *worker) decodeChunk(h archive.Header, i int, stored container.Stored) error {
	f, err := stored.Frame(w.config.Resolve)
	if err != nil {
		return err
	}
	shape, _ := h.Chunk(i)
	return w.decodeOpen(codec.Array{Type: h.Type, Shape: shape, Data: w.data}, stored, f)
}

// decodeOpen takes a chunk and its frame.
func (w *worker) decodeOpen(dst codec.Array, stored container.Stored, f frame.Frame) error {
	if err := w.decodeFrame(dst, f); err != nil {
		return fmt.Errorf("%v: %w", stored, err)
	}
	if h := stored.Head(); h.Version == 1 {
		frame.Clamp(dst, codec.Interval{Min: h.Min, Max: h.Max}, h.ErrorBound(), h.Fills)
	}
	return nil
}
