package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// The layout of a frame's header, which frame.cuh repeats and docs/format.md describes.
const (
	frameMagic   = "\xe7fr\xd4"
	frameVersion = 1
	sizeAt       = 8
	boundAt      = 16
	shapeAt      = 24
	maxSpec      = 255

	// MaxHeaderSize is the most bytes in a frame's header.
	MaxHeaderSize = shapeAt + 8*MaxRank + maxSpec + 1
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
}

// Append writes the header, whose length is a multiple of four.
func (h Header) Append(dst []byte) ([]byte, error) {
	spec := Spec(h.Codec, h.Options)
	if len(spec) > maxSpec {
		return dst, fmt.Errorf("the codec's name and options take %d bytes, but the limit is %d", len(spec), maxSpec)
	}
	dst = append(append(dst, frameMagic...), frameVersion, byte(h.Type), byte(len(h.Shape)), byte(len(spec)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(h.Size))
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(h.Bound))
	for _, extent := range h.Shape {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(extent))
	}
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
	rank, specLen := int(data[6]), int(data[7])
	specAt := shapeAt + 8*rank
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
	return Job{Codec: c, Options: options, Type: h.Type, Shape: h.Shape, Bound: Abs(h.Bound)}, nil
}

// EncodeFrame appends a frame of src to dst, on the CPU. On error it returns dst at its old length.
func EncodeFrame(dst []byte, c Codec, src Array, p Params) ([]byte, error) {
	job, err := p.job(c, src).resolve()
	if err != nil {
		return dst, err
	}
	if err := src.Check(); err != nil {
		return dst, err
	}
	frame, err := job.Header().Append(dst)
	if err != nil {
		return dst, err
	}
	p.Options = job.Options
	if frame, err = c.Encode(frame, src, p); err != nil {
		return dst, err
	}
	binary.LittleEndian.PutUint64(frame[len(dst)+sizeAt:], uint64(len(frame)-len(dst)))
	return frame, nil
}

// DecodeFrame fills dst, on the CPU, from the frame at the start of data. The frame must have dst's type and shape.
func DecodeFrame(dst Array, data []byte, resolve Resolver) error {
	job, frame, headerSize, err := openFrame(dst, data, resolve)
	if err != nil {
		return err
	}
	return job.Codec.Decode(dst, frame[headerSize:], job.Params())
}

// openFrame checks that data starts with a whole frame of an array like dst.
func openFrame(dst Array, data []byte, resolve Resolver) (job Job, frame []byte, headerSize int, err error) {
	if err := dst.Check(); err != nil {
		return Job{}, nil, 0, err
	}
	h, headerSize, err := ParseHeader(data)
	if err != nil {
		return Job{}, nil, 0, err
	}
	if err := h.checkWhole(len(data)); err != nil {
		return Job{}, nil, 0, err
	}
	if h.Type != dst.Type || !slices.Equal(h.Shape, dst.Shape) {
		return Job{}, nil, 0, fmt.Errorf("%w: the frame holds %v %v, not %v %v", ErrMismatch, h.Shape, h.Type, dst.Shape, dst.Type)
	}
	job, err = h.Job(resolve)
	return job, data[:h.Size], headerSize, err
}
