package frame

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/trait"
)

// A Previewer is a codec whose payload goes from coarse to fine, so that its first bytes hold every second, fourth or
// eighth value. In each method, step is 2, 4 or 8, and shape and p are those of [codec.Codec.Decode].
type Previewer interface {
	codec.Codec

	// Spacing returns how far apart the values of a preview lie along each axis, from index zero: step, or 1 where it
	// has them all. It returns nil if there is no such preview.
	Spacing(shape codec.Shape, step int, p codec.Params) []int

	// PreviewSize returns how many of a whole payload's first bytes a preview needs.
	PreviewSize(t codec.Type, shape codec.Shape, step int, payload []byte, p codec.Params) int

	// Preview sets dst to those values, as Decode gives them. Its extents are shape's over the spacing, rounded up.
	// The payload has at least the bytes that PreviewSize asked for, and may be damaged.
	Preview(dst codec.Array, shape codec.Shape, step int, payload []byte, p codec.Params) error
}

// PreviewSteps are those that a [Previewer] is asked for, from the coarsest.
var PreviewSteps = [...]int{8, 4, 2}

// A Preview is a grid of a frame's values that costs less than all of them.
type Preview struct {
	Step    int
	Spacing []int       // of its values along each axis, from index zero: the step, or 1
	Shape   codec.Shape // of the array that they make
}

// MayPreview reports whether a job's frames may offer previews, which for a chooser depends on its choice.
func MayPreview(job codec.Job) bool {
	if _, chooses := job.Codec.(codec.Chooser); chooses {
		return true
	}
	previewer, offers := job.Codec.(Previewer)
	if !offers {
		return false
	}
	options, err := previewer.Info().Resolve(job.Options)
	p := codec.Params{Version: codec.FormatVersion, Options: options}
	return err == nil && previewer.Spacing(job.Shape, PreviewSteps[0], p) != nil
}

// Preview returns what an open frame offers at one of the steps. It reports false if that is nothing.
func (f Frame) Preview(step int) (Preview, bool) {
	previewer, offers := f.Job.Codec.(Previewer)
	if !offers || f.Header.Shape.Len() == 0 {
		return Preview{}, false
	}
	// Corrections and moves are listed by their places in the whole array. Damage is left for decoding to report.
	coded, isCoded, _ := f.inner()
	_, isShifted := f.shift()
	if !isCoded || coded.Trailer.Corrections != nil || f.Trailer.Refinement != nil && !isShifted {
		return Preview{}, false
	}
	last := lower(coded.Job, previewer.Info()).payload
	spacing := previewer.Spacing(last.job.Shape, step, last.paramsFor(&coded))
	if spacing == nil {
		return Preview{}, false
	}
	shape := coded.Header.Shape
	spacing = trait.Folded(shape, coded.Job.Options, previewer.Info()).Spacing(shape, spacing)
	if !slices.Contains(spacing, step) {
		return Preview{}, false
	}
	if f.Header.Type.IsComplex() {
		// The imaginary parts must start on the grid, along the axis where they follow the real ones.
		axis := slices.IndexFunc(f.Header.Shape, func(extent int) bool { return extent != 1 })
		if axis < 0 || f.Header.Shape[axis]%spacing[axis] != 0 {
			return Preview{}, false
		}
	}
	return Preview{step, spacing, thinned(f.Header.Shape, spacing)}, true
}

// thinned returns the shape of a grid of an array's values.
func thinned(shape codec.Shape, spacing []int) codec.Shape {
	shape = slices.Clone(shape)
	for axis, extent := range shape {
		shape[axis] = parallel.Count(extent, spacing[axis])
	}
	return shape
}

// DecodePreview fills dst, on the CPU, with the values of a preview that the frame offers.
func (f Frame) DecodePreview(dst []byte, p Preview) error {
	return f.decode(codec.Array{Type: f.Header.Type, Shape: p.Shape, Data: dst}, Extras{}, p.Step)
}

// Unneeded returns where the bytes of a whole frame lie that one of its previews can do without. They end the codec's
// payload, and are a multiple of four, so that the trailer keeps its alignment.
func (f Frame) Unneeded(p Preview) (start, end int) {
	coded, _, _ := f.inner() // The frame has offered the preview.
	last := lower(coded.Job, coded.Job.Codec.Info()).payload
	needed := coded.Job.Codec.(Previewer).PreviewSize(
		coded.Header.Type, last.job.Shape, p.Step, coded.Payload, last.paramsFor(&coded))
	// The payload is a part of the frame's bytes, so their capacities tell where.
	end = cap(f.Data) - cap(coded.Payload) + len(coded.Payload)
	return end - max(len(coded.Payload)-needed, 0)&^3, end
}
