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

// WriteRegion writes a region's values to out in C order. It loads only the chunks that hold some of them, in order.
func WriteRegion(
	out io.Writer, source container.Source, region codec.Region, config *Config,
) (written int64, err error) {
	h := source.Head()
	if err := region.Check(h.Shape); err != nil {
		return 0, err
	}
	s := selectChunks(source, region)
	config.total = s.size
	work := Work{Size: s.size}
	if f, isFile := source.(*container.File); isFile && s.count > 0 {
		if s.findPart(0) != nil {
			work.Size = 0 // Previews are decoded on the CPU, so no GPU should start for them.
		}
		work = config.workOn(f, s.number(0), work.Size)
	} else if !isFile && h.Series {
		work.Size, config.total = likelySeriesSize(h), 0
	}
	p, err := config.newPool(h, work, 1+2*frameShare)
	if err != nil {
		return 0, err
	}
	defer p.close(&err)
	err = p.run(s.count, step{true, func(w *worker, item int) (err error) {
		if part := s.findPart(item); part != nil {
			w.loaded, err = source.(*container.File).LoadPart(part, &w.stored)
		} else {
			w.loaded, err = source.Load(s.number(item), &w.stored)
		}
		return err
	}}, step{do: func(w *worker, item int) error {
		return w.decodeWanted(s.wanted(w.loaded.Head(), item))
	}}, step{true, func(w *worker, item int) error {
		n, err := out.Write(w.data)
		written += int64(n)
		if err != nil {
			return err
		}
		shape, _ := w.loaded.Head().Chunk(s.number(item))
		return p.advance(shape.Len() * h.Type.Size())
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

// A selection is the chunks that hold a region's values. An item is a place among them.
type selection struct {
	source      container.Source
	region      codec.Region
	count, size int   // of the chunks, and of all their values in bytes
	numbers     []int // nil for the whole array, since a stream's header can claim more chunks than a list could hold
}

func selectChunks(source container.Source, region codec.Region) selection {
	h := source.Head()
	if slices.Equal(region.Shape(), h.Shape) {
		return selection{source, region, h.Chunks(), h.ArraySize(), nil}
	}
	s := selection{source: source, region: region}
	for i := range h.Chunks() {
		if chunk := h.Split.Region(h.Shape, i); region.Within(chunk).Shape().Len() > 0 {
			s.numbers, s.count, s.size = append(s.numbers, i), s.count+1, s.size+chunk.Shape().Len()*h.Type.Size()
		}
	}
	return s
}

func (s selection) number(item int) int {
	if s.numbers == nil {
		return item
	}
	return s.numbers[item]
}

// wanted returns the region's part of a chunk, in the axes of its frame.
func (s selection) wanted(h archive.Header, item int) codec.Region {
	chunk := h.Split.Region(h.Shape, s.number(item))
	if s.numbers == nil {
		return codec.Whole(chunk.Shape())[h.Split.Axis:]
	}
	return s.region.Within(chunk)[h.Split.Axis:]
}

// findPart returns nil if a chunk must be loaded whole.
func (s selection) findPart(item int) *container.Part {
	f, isFile := s.source.(*container.File)
	if !isFile {
		return nil
	}
	wanted := s.wanted(f.Header, item)
	if !maySkip(wanted) {
		return nil
	}
	return f.FindPart(s.number(item), func(spacing []int) bool { return onGrid(wanted, spacing) != nil })
}

// maySkip is false for a region that no preview can serve, since it has neighbours along every axis.
func maySkip(region codec.Region) bool {
	return slices.ContainsFunc(region, func(r codec.Range) bool { return r.Stride() > 1 || r.Len() == 1 })
}

// onGrid returns a region in the indices of a grid that has all of its values, or else nil.
func onGrid(region codec.Region, spacing []int) codec.Region {
	coarse := make(codec.Region, len(region))
	for axis, r := range region {
		if r.Len() == 1 {
			r.Step = spacing[axis]
		}
		if r.Start%spacing[axis] != 0 || r.Stride()%spacing[axis] != 0 {
			return nil
		}
		start, stride := r.Start/spacing[axis], r.Stride()/spacing[axis]
		coarse[axis] = codec.Range{Start: start, End: start + (region[axis].Len()-1)*stride + 1, Step: stride}
	}
	return coarse
}

// decodeWanted sets w.data to a region of the chunk that is loaded, from the coarsest preview that has it all.
func (w *worker) decodeWanted(wanted codec.Region) error {
	f, err := w.loaded.Frame(w.config.Resolve)
	if err != nil {
		return err
	}
	array := codec.Array{Type: f.Header.Type, Shape: f.Header.Shape}
	if preview, coarse := previewFor(f, wanted); coarse != nil {
		array.Shape, array.Data, wanted = preview.Shape, w.reserve(preview.Shape.Len()*array.Type.Size()), coarse
		if err := f.DecodePreview(array.Data, preview); err != nil {
			return fmt.Errorf("%v: %w", w.loaded, err)
		}
	} else {
		array.Data = w.reserve(array.Shape.Len() * array.Type.Size())
		if err := w.decodeOpen(array, w.loaded, f); err != nil {
			return err
		}
	}
	w.data = compact(array, wanted)
	return nil
}

// previewFor also returns the region in the preview's indices, which is nil if there is no such preview.
func previewFor(f frame.Frame, wanted codec.Region) (frame.Preview, codec.Region) {
	if !maySkip(wanted) {
		return frame.Preview{}, nil
	}
	for _, step := range frame.PreviewSteps {
		if preview, isOffered := f.Preview(step); isOffered {
			if coarse := onGrid(wanted, preview.Spacing); coarse != nil {
				return preview, coarse
			}
		}
	}
	return frame.Preview{}, nil
}

// compact moves a region's values to the start of their array, and returns them.
func compact(a codec.Array, region codec.Region) []byte {
	size, last := a.Type.Size(), len(region)-1
	if region.Shape().Len() == a.Shape.Len() {
		return a.Data
	} else if region[last].Stride() == 1 {
		return raw.Gather(a.Data[:0], a.Data, size, region.Runs(a.Shape))
	}
	// Each value would be a run of its own, so it goes by rows.
	along, done := region[last], 0
	for first, rows := range region[:last].Runs(a.Shape[:last]) {
		for row := first; row < first+rows; row++ {
			kept := a.Data[done:][:along.Len()*size]
			raw.Thin(kept, a.Data[(row*a.Shape[last]+along.Start)*size:], size, along.Stride())
			done += len(kept)
		}
	}
	return a.Data[:done]
}
