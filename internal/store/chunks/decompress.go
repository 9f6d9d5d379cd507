package chunks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	data, _, err := stored.Open()
	if err != nil {
		return err
	}
	shape, _ := h.Chunk(i)
	chunk := codec.Array{Type: h.Type, Shape: shape, Data: w.data}
	if err := w.decode(chunk, data); err != nil {
		return fmt.Errorf("%v: %w", stored, err)
	}
	if h.Version == 1 {
		frame.Clamp(chunk, codec.Interval{Min: h.Min, Max: h.Max}, h.ErrorBound(), h.Fills)
	}
	return nil
}

// WriteRegion writes a region's values to out in C order. It loads only the chunks that the region meets, in order.
func WriteRegion(
	out io.Writer, source container.Source, region codec.Region, config *Config,
) (written int64, err error) {
	h := source.Head()
	if err := region.Check(h.Shape); err != nil {
		return 0, err
	}
	// A stream's header can claim more chunks than a list could hold, so the whole array does without one.
	count, number := h.Chunks(), func(item int) int { return item }
	config.total = h.ArraySize()
	isWhole := slices.Equal(region, codec.Whole(h.Shape))
	if !isWhole {
		var needed []int
		config.total = 0
		for i := range h.Chunks() {
			if chunk := h.Split.Region(h.Shape, i); region.Within(chunk).Shape().Len() > 0 {
				needed, config.total = append(needed, i), config.total+chunk.Shape().Len()*h.Type.Size()
			}
		}
		count, number = len(needed), func(item int) int { return needed[item] }
	}
	work := Work{Size: config.total}
	if f, isFile := source.(*container.File); isFile && count > 0 {
		work = config.workOn(f, number(0), config.total)
	} else if !isFile && h.Series {
		work.Size, config.total = likelySeriesSize(h), 0
	}
	p, err := config.newPool(h, work, 1+2*frameShare)
	if err != nil {
		return 0, err
	}
	defer p.close(&err)
	err = p.run(count, step{true, func(w *worker, item int) (err error) {
		w.loaded, err = source.Load(number(item), &w.stored)
		return err
	}}, step{do: func(w *worker, item int) error {
		h := w.loaded.Head()
		chunk, size := h.Split.Region(h.Shape, number(item)), h.Type.Size()
		w.data = w.reserve(chunk.Shape().Len() * size)
		if err := w.decodeChunk(h, number(item), w.loaded); err != nil {
			return err
		}
		if !isWhole {
			w.data = raw.Gather(w.data[:0], w.values, size, region.Within(chunk).Runs(chunk.Shape()))
		}
		return nil
	}}, step{true, func(w *worker, _ int) error {
		n, err := out.Write(w.data)
		written += int64(n)
		if err != nil {
			return err
		}
		return p.advance(len(w.values))
	}})
	if h.Series && errors.Is(err, io.EOF) && written == int64(source.Head().ArraySize()) {
		return written, nil
	}
	return written, err
}

// ReadRegion is [WriteRegion] into memory, for an archive of `stored` bytes.
func ReadRegion(f *container.File, stored int, region codec.Region, config *Config) (codec.Array, error) {
	if err := region.Check(f.Shape); err != nil {
		return codec.Array{}, err
	}
	size := region.Shape().Len() * f.Type.Size()
	if err := config.checkDecodedSize(size); err != nil {
		return codec.Array{}, err
	}
	out := bytes.NewBuffer(make([]byte, 0, min(size, trustedRatio*stored)))
	if _, err := WriteRegion(out, f, region, config); err != nil {
		return codec.Array{}, err
	}
	return codec.Array{Type: f.Type, Shape: region.Shape(), Data: out.Bytes()}, nil
}
