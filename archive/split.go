package archive

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/wire"
)

// A Split cuts an array into chunks that are contiguous in memory. A chunk has one index along the axes before Axis,
// up to Step along that one, and all of the later ones. A step of zero leaves the array whole.
type Split struct{ Axis, Step int }

// InChunks returns the header with the split that makes the largest chunks of at most `limit` bytes, in steps that
// leave no tile half empty.
func (h Header) InChunks(limit int) Header {
	h.Split = splitFor(h.Type, h.Shape, limit)
	return h
}

func splitFor(t codec.Type, shape codec.Shape, limit int) Split {
	// A codec gets narrow values as floats, which must keep within the greatest limit too.
	limit = min(limit, wire.MaxChunkSize/t.Wide().Size()*t.Size())
	if shape.Len()*t.Size() <= limit {
		return Split{}
	}
	axis := 0
	for shape[axis+1:].Len()*t.Size() > limit {
		axis++
	}
	fit := limit / (shape[axis+1:].Len() * t.Size())
	// Three significant bits fill 80% of the limit or more.
	unit := 1 << max(bits.Len(uint(fit))-3, 0)
	// A tile's box has 8 rows or planes, or a multiple of that. So has the coarsest step of a preview.
	if fit >= 8 {
		unit = max(unit, 8)
	}
	return Split{axis, fit / unit * unit}
}

// ForInterpolation returns the split with a step that suits a codec that interpolates, and is no larger.
// Such a codec must extrapolate a last plane that has no coarser one beyond it, and that plane costs as much as several
// others. With one plane more than a multiple of four, the two finest levels need none of that.
func (s Split) ForInterpolation() Split {
	// A thinner chunk cannot spare the planes, and a thicker one hardly feels its last.
	const thinnest, thickest = 16, 256
	if s.Step >= thinnest && s.Step <= thickest {
		s.Step = (s.Step-1)/4*4 + 1
	}
	return s
}

// Fits reports whether the split is valid for an array, and keeps each chunk within the limit.
func (s Split) Fits(t codec.Type, shape codec.Shape) bool {
	isWhole := s == Split{}
	cutsAnAxis := s.Axis >= 0 && s.Axis < len(shape) && s.Step > 0 && shape.Len() > 0
	if !isWhole && !cutsAnAxis {
		return false
	}
	return s.Step <= wire.MaxChunkSize && s.Region(shape, 0).Shape().Len()*t.Size() <= wire.MaxChunkSize
}

// Count returns the number of chunks.
func (s Split) Count(shape codec.Shape) int {
	if s.Step == 0 {
		return 1
	}
	return shape[:s.Axis].Len() * parallel.Count(shape[s.Axis], s.Step)
}

// Region returns the part of the array that is chunk number i.
func (s Split) Region(shape codec.Shape, i int) codec.Region {
	region := codec.Whole(shape)
	if s.Step == 0 {
		return region
	}
	count := parallel.Count(shape[s.Axis], s.Step)
	start := i % count * s.Step
	region[s.Axis], i = codec.Range{Start: start, End: min(start+s.Step, shape[s.Axis])}, i/count
	for axis := s.Axis - 1; axis >= 0; axis-- {
		region[axis], i = codec.Range{Start: i % shape[axis], End: i%shape[axis] + 1}, i/shape[axis]
	}
	return region
}

// Chunks returns the number of chunks.
func (h Header) Chunks() int { return h.Split.Count(h.Shape) }

// Chunk returns the shape of the frame of chunk number i, and where its values start in the array, in bytes.
func (h Header) Chunk(i int) (shape codec.Shape, offset int) {
	region := h.Split.Region(h.Shape, i)
	for axis, r := range region {
		offset = offset*h.Shape[axis] + r.Start
	}
	return region.Shape()[h.Split.Axis:], offset * h.Type.Size()
}
