package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/internal/raw"
)

// The layout of a frame's header, which frame.cuh repeats and docs/format.md describes.
const (
	frameMagic   = "\xe7fr\xd4"
	frameVersion = 1
	sizeAt       = 8
	boundAt      = 16
	shapeAt      = 24
	maxSpec      = 255

	rankBits = 4 // above them is the count of the numbering's fields

	// MaxHeaderSize is room enough for any frame's header.
	MaxHeaderSize = 448
)

// No GPU codec's frame has a ratio above maxRatio, since each tile has an entry in the index.
// Up to smallArray bytes, any claim is harmless.
const smallArray, maxRatio = 64 << 20, 1 << 14

// MaxFrameSize returns the worst case of every codec: the array's size, plus 1%, plus 1 KiB.
func MaxFrameSize(t Type, shape Shape) int {
	size := shape.Len() * t.Size()
	return size + size/100 + 1024
}

// A Header opens a frame, which is what one call of a codec makes from one array.
type Header struct {
	Codec   string
	Options Options
	Type    Type
	Shape   Shape
	Bound   float64 // absolute
	Size    int     // of the whole frame, in bytes

	Numbering *Numbering // nil unless the bound is point-wise; the absolute bound is then that of the numbers
}

// A Numbering says how values became the whole numbers that a codec stored, for a point-wise bound.
type Numbering struct {
	Bound   float64
	OneSign bool
	Fills   []float64
}

func (n *Numbering) fields() []float64 {
	if n == nil {
		return nil
	}
	fields := append([]float64{n.Bound}, n.Fills...)
	if n.OneSign {
		fields[0] = -n.Bound
	}
	return fields
}

// Append writes the header, whose length is a multiple of four.
func (h Header) Append(dst []byte) ([]byte, error) {
	spec := Spec(h.Codec, h.Options)
	if len(spec) > maxSpec {
		return dst, fmt.Errorf("the codec's name and options take %d bytes, but the limit is %d", len(spec), maxSpec)
	}
	fields := h.Numbering.fields()
	dst = append(append(dst, frameMagic...), frameVersion, byte(h.Type), byte(len(h.Shape)|len(fields)<<rankBits), byte(len(spec)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(h.Size))
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(h.Bound))
	for _, extent := range h.Shape {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(extent))
	}
	dst = append(dst, raw.View[byte](fields)...)
	return append(append(dst, spec...), make([]byte, -len(spec)&3)...), nil
}

// IsFrame reports whether data begins as a frame does.
func IsFrame(data []byte) bool { return bytes.HasPrefix(data, []byte(frameMagic)) }

// ParseHeader reads the header at the start of data, and returns it with its length.
func ParseHeader(data []byte) (Header, int, error) {
	fail := func(format string, args ...any) (Header, int, error) {
		return Header{}, 0, fmt.Errorf("%w: frame header: %s", ErrCorrupt, fmt.Sprintf(format, args...))
	}
	if len(data) < shapeAt {
		return fail("truncated at %d bytes", len(data))
	}
	if !IsFrame(data) {
		return fail("not a gosz frame")
	}
	if data[4] != frameVersion {
		return fail("format version %d, but this gosz reads version %d", data[4], frameVersion)
	}
	rank, fields, specLen := int(data[6])%(1<<rankBits), int(data[6])>>rankBits, int(data[7])
	specAt := shapeAt + 8*(rank+fields)
	length := specAt + (specLen+3)&^3
	if len(data) < length {
		return fail("truncated at %d of %d bytes", len(data), length)
	}
	h := Header{
		Type:  Type(data[5]),
		Shape: make(Shape, rank),
		Size:  int(binary.LittleEndian.Uint64(data[sizeAt:])),
		Bound: math.Float64frombits(binary.LittleEndian.Uint64(data[boundAt:])),
	}
	for i := range h.Shape {
		h.Shape[i] = int(binary.LittleEndian.Uint64(data[shapeAt+8*i:]))
	}
	if fields > 0 {
		stored := slices.Clone(raw.View[float64](data[specAt-8*fields : specAt]))
		h.Numbering = &Numbering{math.Abs(stored[0]), stored[0] < 0, stored[1:]}
		if fields > 1+MaxFills || PwRel(h.Numbering.Bound).Check() != nil {
			return fail("a point-wise bound of %v, with %d fill values", h.Numbering.Bound, fields-1)
		}
	}
	var errSpec error
	h.Codec, h.Options, errSpec = ParseSpec(string(data[specAt : specAt+specLen]))
	for _, err := range []error{h.Type.Check(), h.Shape.Check(), errSpec} {
		if err != nil {
			return fail("%v", err)
		}
	}
	if h.Size < length || !(h.Bound >= 0) || math.IsInf(h.Bound, 0) {
		return fail("size %d, bound %v", h.Size, h.Bound)
	}
	return h, length, nil
}

func (h Header) checkWhole(available int) error {
	if h.Size > available {
		return fmt.Errorf("%w: the frame is truncated at %d of %d bytes", ErrCorrupt, available, h.Size)
	}
	return nil
}

// Plausible returns an error unless `available` bytes can hold the frame, and the frame could hold its array.
// Check it before allocating on the word of a header that no checksum covers.
func (h Header) Plausible(available int) error {
	if err := h.checkWhole(available); err != nil {
		return err
	}
	if size := h.Shape.Len() * h.Type.Size(); size > smallArray && size/maxRatio > h.Size {
		return fmt.Errorf("%w: a frame of %d bytes cannot hold %v %v values", ErrCorrupt, h.Size, h.Shape, h.Type)
	}
	return nil
}

// Job finds the frame's codec, and returns a job that decodes the frame.
func (h Header) Job(resolve Resolver) (Job, error) {
	c, err := resolve(h.Codec)
	if err != nil {
		return Job{}, err
	}
	options, err := c.Info().Resolve(h.Options)
	if err != nil {
		return Job{}, fmt.Errorf("%w: frame header: %w", ErrCorrupt, err)
	}
	job := Job{Codec: c, Options: options, Type: h.Type, Shape: h.Shape, Bound: Abs(h.Bound)}
	if n := h.Numbering; n != nil {
		job.Bound, job.OneSign, job.Fills = PwRel(n.Bound), n.OneSign, n.Fills
	}
	return job, nil
}

// EncodeFrame appends a frame of src to dst, on the CPU. On error it returns dst at its old length.
func EncodeFrame(dst []byte, c Codec, src Array, p Params) ([]byte, error) {
	return Job{Codec: c, Options: p.Options, Bound: Abs(p.Bound), Fills: p.Fills}.EncodeFrame(dst, src, Extras{p.Clock, p.Visitor})
}

// Extras are what a call on the CPU may do beside its work.
type Extras struct {
	Clock   *Clock
	Visitor *Visitor // for this call alone
}

// EncodeFrame is the function [EncodeFrame] for a bound that does not need the range. It takes the type and shape from src.
func (j Job) EncodeFrame(dst []byte, src Array, extras Extras) ([]byte, error) {
	original := src
	j, src, err := j.onHost(src)
	if err != nil {
		return dst, err
	}
	defer extras.Visitor.unlessTaken(original)
	frame, err := j.Header().Append(dst)
	if err != nil {
		return dst, err
	}
	p := j.Params()
	if p.Clock = extras.Clock; j.numbering == nil {
		p.Visitor = extras.Visitor
	}
	if frame, err = j.Codec.Encode(frame, src, p); err != nil {
		return dst, err
	}
	binary.LittleEndian.PutUint64(frame[len(dst)+sizeAt:], uint64(len(frame)-len(dst)))
	return frame, nil
}

// DecodeFrame fills dst, on the CPU, from the frame at the start of data. The frame must have dst's type and shape.
func DecodeFrame(dst Array, data []byte, resolve Resolver) error {
	f, err := OpenFrame(data, resolve)
	if err != nil {
		return err
	}
	return f.Decode(dst, Extras{})
}

// A Frame is a whole frame in host memory, with the job that decodes it.
type Frame struct {
	Header  Header
	Job     Job
	Data    []byte // all of the frame
	Payload []byte
}

// OpenFrame reads the frame at the start of data, and finds its codec.
func OpenFrame(data []byte, resolve Resolver) (Frame, error) {
	h, headerSize, err := ParseHeader(data)
	if err != nil {
		return Frame{}, err
	}
	if err := h.checkWhole(len(data)); err != nil {
		return Frame{}, err
	}
	job, err := h.Job(resolve)
	return Frame{h, job, data[:h.Size], data[headerSize:h.Size]}, err
}

// Decode fills dst on the CPU. It must have the frame's type and shape.
func (f Frame) Decode(dst Array, extras Extras) error {
	if err := dst.Check(); err != nil {
		return err
	}
	if h := f.Header; h.Type != dst.Type || !slices.Equal(h.Shape, dst.Shape) {
		return fmt.Errorf("%w: the frame holds %v %v, not %v %v", ErrMismatch, h.Shape, h.Type, dst.Shape, dst.Type)
	}
	p := Params{Bound: f.Header.Bound, Options: f.Job.Options, Clock: extras.Clock}
	_, m := f.Job.lower()
	if m == nil {
		p.Visitor = extras.Visitor
	}
	if err := f.Job.Codec.Decode(dst, f.Payload, p); err != nil {
		return err
	}
	if m != nil {
		m.Inverse(dst.Data)
	}
	extras.Visitor.unlessTaken(dst)
	return nil
}
