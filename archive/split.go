package archive

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
)

// MaxChunkSize is the most bytes of the array in one chunk.
const MaxChunkSize = 64 << 20

// A split cuts an array into chunks that are contiguous in memory. A chunk has one index along the axes before `axis`,
// up to `step` along that one, and all of the later ones. A step of zero leaves the array whole.
type split struct{ axis, step int }

// splitFor makes the largest chunks that fit, in steps that leave no tile half empty.
func splitFor(t codec.Type, shape codec.Shape) split {
	if shape.Len()*t.Size() <= MaxChunkSize {
		return split{}
	}
	axis := 0
	for shape[axis+1:].Len()*t.Size() > MaxChunkSize {
		axis++
	}
	fit := MaxChunkSize / (shape[axis+1:].Len() * t.Size())
	// Three significant bits fill 80% of the limit or more.
	unit := 1 << max(bits.Len(uint(fit))-3, 0)
	if fit >= 8 {
		unit = max(unit, 8)
	}
	return split{axis, fit / unit * unit}
}

// fits reports whether the split is valid for an array, and keeps each chunk within the limit.
func (s split) fits(t codec.Type, shape codec.Shape) bool {
	if s != (split{}) && (s.axis < 0 || s.axis >= len(shape) || s.step <= 0 || shape.Len() == 0) {
		return false
	}
	return s.step <= MaxChunkSize && s.chunk(shape, 0).Len()*t.Size() <= MaxChunkSize
}

func (s split) count(shape codec.Shape) int {
	if s.step == 0 {
		return 1
	}
	return shape[:s.axis].Len() * parallel.Count(shape[s.axis], s.step)
}

// chunk returns the shape of chunk number i.
func (s split) chunk(shape codec.Shape, i int) codec.Shape {
	if s.step == 0 {
		return shape
	}
	start := i % parallel.Count(shape[s.axis], s.step) * s.step
	return append(codec.Shape{min(s.step, shape[s.axis]-start)}, shape[s.axis+1:]...)
}
