package frame

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/element"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/frame/pointwise"
	"github.com/gosz/gosz/internal/frame/runner"
)

// typeMap is the step for the types other than float32 and float64. The payload of their frames is a whole inner frame
// of floats: the positions of narrow values, or the real parts and then the imaginary parts of complex ones. Where that
// would be the larger, the payload is a word of zero and the array as it is, and the frame states a bound of zero.
type typeMap struct {
	job, inner codec.Job
	info       codec.Info
}

func isMapped(t codec.Type) bool { return t != t.Wide() }

// verbatimAt is where a payload has an array that is stored as it is.
const verbatimAt = 4

func verbatimSize(t codec.Type, shape codec.Shape) int {
	return verbatimAt + (shape.Len()*t.Size()+3)&^3
}

func newTypeMap(job codec.Job, info codec.Info) typeMap {
	m := typeMap{job: job, info: info}
	if job.Type.IsComplex() {
		m.inner = job
		m.inner.Shape, m.inner.Bound = stacked(job.Shape), partBound(job.Bound)
	} else {
		share := narrow.Margin
		if info.DualQuantization {
			share = 0.5
		}
		m.inner = codec.Job{
			Codec: job.Codec, Options: job.Options, Shape: job.Shape,
			Bound: codec.Abs(share * narrow.Unit(m.format())), ExactZeros: job.ExactZeros,
		}
	}
	// The outer frame's checksum covers the inner one.
	m.inner.Type, m.inner.NoChecksum = job.Type.Wide(), true
	return m
}

func (m typeMap) format() element.Format { return element.Formats[m.job.Type.String()] }

// partBound returns the bound on each part of a complex value. A point-wise one holds for the modulus as it is,
// unless it has a floor: one part could then use up the share, and the other the floor.
func partBound(b codec.Bound) codec.Bound {
	if b.Mode == codec.Absolute || b.Floor > 0 {
		b.Value, b.Floor = narrow.PartBound(b.Value), narrow.PartBound(b.Floor)
	}
	return b
}

// stacked returns the shape of two arrays that follow one another along the slowest axis that is longer than one.
// A new axis would have a codec predict each imaginary part from its real part.
func stacked(shape codec.Shape) codec.Shape {
	axis := slices.IndexFunc(shape, func(extent int) bool { return extent != 1 })
	if axis < 0 {
		return codec.Shape{2}
	}
	shape = slices.Clone(shape)
	shape[axis] *= 2
	return shape
}

// header returns that of the outer frames. The size and the bound are for the encoder to fill in.
func (m typeMap) header() codec.Header {
	h := m.info.Header(m.job)
	h.Bound = 0
	if m.job.Bound.Mode != codec.Pointwise {
		return h
	}
	h.LogTransform = &wire.LogTransform{Bound: m.job.Bound.Value}
	// A plan that is made from this header must give the inner frame's header too.
	if m.job.Type.IsComplex() {
		t := logTransformOf(m.job)
		t.Fills = t.Fills[:min(len(t.Fills), pointwise.MaxFills)]
		h.LogTransform = &t
	}
	return h
}

// narrowMap takes a bound that is absolute or point-wise.
func (m typeMap) narrowMap(bound codec.Bound, fills []float64) narrow.Map {
	return narrow.Map{
		Format: m.format(), Bound: bound.Value, Pointwise: bound.Mode == codec.Pointwise,
		Verbatim: m.info.Lossless, Fills: slices.Concat(m.job.Type.MissingCodes(), fills),
	}
}

func (m typeMap) encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error) {
	w.Visitor.UnlessTaken(src.Data)
	w.Visitor = nil
	out, err := m.header().Append(dst)
	if err != nil {
		return dst, err
	}
	payloadAt, floats := len(out), newScratch(m.inner.Type, m.inner.Shape)
	defer scratch.Put(floats.Data)
	trailer := Trailer{Range: noRange, HasChecksum: !m.job.NoChecksum}
	if src.Type.IsComplex() {
		narrow.Split(floats.Data, src.Data, floats.Type.Size())
	} else {
		trailer.Fills = listedFills(m.job)
		trailer.Range = m.narrowMap(m.job.Bound, m.job.Fills).Forward(floats.Data, src.Data, m.job.Valid)
	}
	if out, err = rest.encode(out, floats, w); err != nil {
		return dst, err
	}
	var bound float64
	switch size := verbatimSize(src.Type, src.Shape); {
	case len(out)-payloadAt > size:
		out = out[:payloadAt+size]
		clear(out[payloadAt:])
		copy(out[payloadAt+verbatimAt:], src.Data)
	case m.job.Bound.Mode == codec.Absolute && src.Type.IsComplex():
		bound = narrow.ModulusBound(m.inner.Bound.Value)
	case m.job.Bound.Mode == codec.Absolute:
		bound = m.job.Bound.Value
	}
	binary.LittleEndian.PutUint64(out[len(dst)+wire.BoundAt:], math.Float64bits(bound))
	return trailer.appendTo(out, len(dst)), nil
}

func (m typeMap) decode(dst codec.Array, r reading, rest steps) error {
	shape := dst.Shape
	if dst.Type.IsComplex() {
		shape = stacked(shape)
	}
	floats := newScratch(m.inner.Type, shape)
	defer scratch.Put(floats.Data)
	if err := rest.decode(floats, r); err != nil {
		return err
	}
	if dst.Type.IsComplex() {
		narrow.Join(dst.Data, floats.Data, floats.Type.Size())
		return nil
	}
	bound := m.job.Bound
	if bound.Mode == codec.Absolute {
		bound.Value = r.outer.Header.Bound // The job may be one that serves frames of any bound.
	}
	m.narrowMap(bound, r.outer.Trailer.Fills).Inverse(dst.Data, floats.Data, r.outer.Trailer.Range)
	return nil
}

func (m typeMap) plan(r *runner.Runner, rest steps) error {
	var onDevice *narrow.DeviceMap
	offered := offer(r, runner.TypeMap, runner.Offer{Type: m.job.Type, State: func() gpu.Ptr {
		onDevice = narrow.OnDevice(r, m.job, m.header(), true)
		return onDevice.Ptr()
	}})
	if err := planOrUseHost(r, rest, m.inner); err != nil {
		return err
	}
	if !offered.IsTaken {
		onDevice = narrow.OnDevice(r, m.job, m.header(), false)
	}
	var first runner.Tasks
	if slices.ContainsFunc(r.Stages, func(s codec.Step) bool { return s.OnHost }) {
		first = append(first, m.skipVerbatim(r))
	}
	onDevice.Around(verbatimSize(m.job.Type, m.job.Shape))
	r.Decoding = append(first, r.Decoding...)
	return nil
}

// skipVerbatim keeps the runner's decoding from an array that is stored as it is, and returns the task that must look
// at the outer frame first. Kernels take such an array for a damaged frame, and their status then goes unheeded.
// A step on the host would return an error instead.
func (m typeMap) skipVerbatim(r *runner.Runner) runner.Task {
	isCoded, decoding := true, r.Decoding
	r.Decoding = runner.Tasks{func(c runner.Call, s gpu.Stream) error {
		if !isCoded {
			return nil
		}
		return decoding.Run(c, s)
	}}
	return r.OnHost("host", func(c runner.Call, s gpu.Stream) error {
		f, err := Download(m.job, r.Device, c.Frame, s)
		if err == nil {
			_, isCoded, err = f.inner()
		}
		return err
	})
}

// inner returns the frame that the codec itself made: f, or under a type map the frame of floats in its payload.
// It reports false if the array is stored as it is, since the codec would have made it larger.
func (f Frame) inner() (inner Frame, isCoded bool, err error) {
	h := f.Header
	if !isMapped(h.Type) {
		return f, true, nil
	}
	if h.Version == 1 || f.Trailer.Corrections != nil {
		return Frame{}, false, damage.Errorf("a frame of %v values has the layout of a frame of floats", h.Type)
	}
	if len(f.Payload) == verbatimSize(h.Type, h.Shape) && raw.View[uint32](f.Payload)[0] == 0 {
		return Frame{}, false, nil
	}
	// The outer header has been understood, so whatever is amiss here is damage.
	if inner, err = parse(f.Payload, f.cut); err != nil {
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
		inner.Job, err = inner.Header.Job(Only(f.Job.Codec))
	}
	return inner, true, err
}
