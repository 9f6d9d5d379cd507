package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/frame/pointwise"
)

// Codecs see only float32 and float64. The payload of a frame of any other type is a whole inner frame of floats: the
// positions of narrow values, or the real parts and then the imaginary parts of complex ones. Where that would be the
// larger, the payload is a word of zero and the array as it is, and the frame states a bound of zero.

// verbatimSize returns the size of a payload that holds an array as it is.
func verbatimSize(t Type, shape Shape) int { return 4 + (shape.Len()*t.Size()+3)&^3 }

// inner returns the job that makes the inner frames.
func (j Job) inner() Job {
	if j.Type.IsComplex() {
		return j.ofParts()
	}
	share := narrow.Margin
	if j.Codec.Info().DualQuantization {
		share = 0.5
	}
	return Job{
		Codec: j.Codec, Options: j.Options, Type: j.Type.Wide(), Shape: j.Shape,
		Bound: Abs(share * types[j.Type].format.Unit()), ExactZeros: j.ExactZeros, NoChecksum: true,
	}
}

// ofParts is [Job.inner] for a complex type. A point-wise bound on each part is one on the modulus too.
func (j Job) ofParts() Job {
	j.Type, j.Shape, j.NoChecksum = j.Type.Wide(), stacked(j.Shape), true
	if j.Bound.Mode == Absolute {
		j.Bound.Value = narrow.PartBound(j.Bound.Value)
	}
	j.isParts = j.Bound.NeedsRange()
	return j
}

// stacked returns the shape of two arrays that follow one another along the slowest axis that is longer than one.
// A new axis would have a codec predict each imaginary part from its real part.
func stacked(shape Shape) Shape {
	axis := slices.IndexFunc(shape, func(extent int) bool { return extent != 1 })
	if axis < 0 {
		return Shape{2}
	}
	shape = slices.Clone(shape)
	shape[axis] *= 2
	return shape
}

// outerHeader returns the header of a mapped type's frames. The size and the bound are for the encoder to fill in.
func (j Job) outerHeader() Header {
	h := j.Header()
	h.Bound = 0
	if j.Bound.Mode != Pointwise {
		return h
	}
	h.Numbering = &Numbering{Bound: j.Bound.Value}
	// A plan that is made from this header must give the inner frame's header too.
	if j.Type.IsComplex() {
		fills := j.pointwiseFills()
		h.Numbering.OneSign, h.Numbering.Fills = j.OneSign, fills[:min(len(fills), pointwise.MaxFills)]
	}
	return h
}

// narrowMap returns the map of a job whose bound is absolute or point-wise.
func (j Job) narrowMap() narrow.Map {
	return narrow.Map{
		Format: types[j.Type].format, Bound: j.Bound.Value, Pointwise: j.Bound.Mode == Pointwise,
		Verbatim: j.Codec.Info().Lossless, Fills: slices.Concat(j.Type.MissingCodes(), j.Fills),
	}
}

var innerArrays reuse.Pool[byte]

// newInner returns an array for an inner job. Its values are undefined, and its data should go back to innerArrays.
func newInner(inner Job) Array {
	return Array{inner.Type, inner.Shape, innerArrays.Get(inner.Shape.Len() * inner.Type.Size())}
}

// toInner returns src as the inner job takes it, and what the outer frame's trailer must say of it.
func (j Job) toInner(src Array) (Array, Trailer) {
	floats, trailer := newInner(j.inner()), Trailer{Range: noRange, HasChecksum: !j.NoChecksum}
	if j.Type.IsComplex() {
		narrow.Split(floats.Data, src.Data, floats.Type.Size())
		return floats, trailer
	}
	valid := narrow.Interval{Min: math.Inf(-1), Max: math.Inf(1)}
	if j.Valid != nil {
		valid = narrow.Interval(*j.Valid)
	}
	trailer.Fills, trailer.Range = j.ownFills(), Interval(j.narrowMap().Forward(floats.Data, src.Data, valid))
	return floats, trailer
}

// encodeNested is [Job.EncodeFrame] for a mapped type.
func (j Job) encodeNested(dst []byte, src Array, clock *Clock) ([]byte, error) {
	frame, err := j.outerHeader().Append(dst)
	if err != nil {
		return dst, err
	}
	payloadAt, inner := len(frame), j.inner()
	floats, trailer := j.toInner(src)
	defer innerArrays.Put(floats.Data)
	if frame, err = inner.EncodeFrame(frame, floats, Extras{Clock: clock}); err != nil {
		return dst, err
	}
	var bound float64
	switch size := verbatimSize(j.Type, j.Shape); {
	case len(frame)-payloadAt > size:
		frame = frame[:payloadAt+size]
		clear(frame[payloadAt:])
		copy(frame[payloadAt+4:], src.Data)
	case j.Bound.Mode == Absolute && j.Type.IsComplex():
		bound = narrow.ModulusBound(inner.Bound.Value)
	case j.Bound.Mode == Absolute:
		bound = j.Bound.Value
	}
	binary.LittleEndian.PutUint64(frame[len(dst)+boundAt:], math.Float64bits(bound))
	return trailer.appendTo(frame, len(dst)), nil
}

// chosenForInner is [Job.Chosen] for a mapped type.
func (j Job) chosenForInner(src Array) (Job, error) {
	own := j
	own.Type, own.Shape = src.Type, src.Shape
	floats, _ := own.toInner(src)
	defer innerArrays.Put(floats.Data)
	inner := own.inner()
	if src.Type.isNarrow() {
		inner.Bound = Abs(types[src.Type].format.Unit() / 2) // as the candidates that round to whole units will get
	}
	inner, err := inner.Chosen(floats)
	j.Codec, j.Options = inner.Codec, inner.Options
	return j, err
}

// Inner returns the frame that the codec itself made: f, or for a type other than float32 and float64 the frame of
// floats in its payload. It reports false if the array is stored as it is, since the codec would have made it larger.
func (f Frame) Inner() (inner Frame, isCoded bool, err error) {
	h := f.Header
	if !h.Type.isMapped() {
		return f, true, nil
	}
	if h.Version == 1 || f.Trailer.Corrections != nil {
		return Frame{}, false, damage.Errorf("a frame of %v values has the layout of a frame of floats", h.Type)
	}
	if len(f.Payload) == verbatimSize(h.Type, h.Shape) && raw.View[uint32](f.Payload)[0] == 0 {
		return Frame{}, false, nil
	}
	// The outer header has been understood, so whatever is amiss here is damage.
	if inner, err = ParseFrame(f.Payload); err != nil {
		return Frame{}, false, damage.Errorf("the inner frame: %s", err.Error())
	}
	shape := h.Shape
	if h.Type.IsComplex() {
		shape = stacked(shape)
	}
	fits := inner.Header.Type == h.Type.Wide() && slices.Equal(inner.Header.Shape, shape)
	if !fits || inner.Header.Codec != h.Codec || len(inner.Data) != len(f.Payload) {
		return Frame{}, false, damage.Errorf("the inner frame does not agree with the outer one")
	}
	if f.Job.Codec != nil {
		inner.Job, err = inner.Header.Job(func(string) (Codec, error) { return f.Job.Codec, nil })
	}
	return inner, true, err
}

// decodeNested is [Frame.Decode] for a mapped type.
func (f Frame) decodeNested(dst Array, clock *Clock) error {
	inner, isCoded, err := f.Inner()
	if err != nil {
		return err
	} else if !isCoded {
		copy(dst.Data, f.Payload[4:])
		return nil
	}
	floats := newInner(inner.Job)
	defer innerArrays.Put(floats.Data)
	if err := inner.Decode(floats, Extras{Clock: clock}); err != nil {
		return err
	}
	if dst.Type.IsComplex() {
		narrow.Join(dst.Data, floats.Data, floats.Type.Size())
		return nil
	}
	job := f.Job
	job.Fills = f.Trailer.Fills
	if job.Bound.Mode == Absolute {
		job.Bound.Value = f.Header.Bound // The job may be one that serves frames of any bound.
	}
	job.narrowMap().Inverse(dst.Data, floats.Data, narrow.Interval(f.Trailer.Range))
	return nil
}
