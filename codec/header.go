package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
)

// FormatVersion is the version of the frames and archives that this release writes. It reads all earlier ones.
const FormatVersion = 2

// The layout of a frame's header, which frame.cuh repeats and docs/format.md describes.
const (
	frameMagic = "\xe7fr\xd4"
	versionAt  = 4
	typeAt     = 5
	countsAt   = 6
	specSizeAt = 7
	sizeAt     = 8
	boundAt    = 16
	shapeAt    = 24
	maxSpec    = 255

	rankBits = 4 // above them is the count of the log transform's fields

	// MaxHeaderSize is room enough for any frame's header.
	MaxHeaderSize = 448
)

// MaxFrameSize returns the worst case of every codec: the array's size, plus 1%, plus 2 KiB.
func MaxFrameSize(t Type, shape Shape) int {
	size := shape.Len() * t.Size()
	return size + size/100 + 2048
}

// A Header opens a frame, which is what one call of a codec makes from one array.
type Header struct {
	Version int // of the format; to [Header.Append], zero is the current one
	Codec   string
	Options Options
	Type    Type
	Shape   Shape
	Bound   float64 // absolute
	Size    int     // of the whole frame, in bytes

	LogTransform *LogTransform // nil unless the bound is point-wise; the absolute bound is then that of the numbers
}

// A LogTransform says how values became the whole numbers that a codec stored, for a point-wise bound.
type LogTransform struct {
	Bound   float64
	OneSign bool
	Fills   []float64
}

func (n *LogTransform) fields() []float64 {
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
	fields, version := h.LogTransform.fields(), cmp.Or(h.Version, FormatVersion)
	dst = append(dst, frameMagic...)
	dst = append(dst, byte(version), byte(h.Type), byte(len(h.Shape)|len(fields)<<rankBits), byte(len(spec)))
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

// CheckVersion returns an error unless this release reads that version of the format.
func CheckVersion(version int) error {
	if version > FormatVersion {
		return fmt.Errorf("%w: the data has format %d, and this gosz reads up to format %d",
			ErrNewerFormat, version, FormatVersion)
	} else if version < 1 {
		return damage.Errorf("no format has version %d", version)
	}
	return nil
}

// ParseHeader reads the header at the start of data, and returns it with its length.
func ParseHeader(data []byte) (Header, int, error) {
	fail := func(format string, args ...any) (Header, int, error) {
		return Header{}, 0, damage.Errorf("frame header: "+format, args...)
	}
	if len(data) < shapeAt {
		return fail("truncated at %d bytes", len(data))
	}
	if !IsFrame(data) {
		return fail("not a gosz frame")
	}
	if err := CheckVersion(int(data[versionAt])); err != nil {
		return Header{}, 0, err
	}
	rank, fields := int(data[countsAt])%(1<<rankBits), int(data[countsAt])>>rankBits
	specAt, specSize := shapeAt+8*(rank+fields), int(data[specSizeAt])
	length := specAt + (specSize+3)&^3
	if len(data) < length {
		return fail("truncated at %d of %d bytes", len(data), length)
	}
	h := Header{
		Version: int(data[versionAt]),
		Type:    Type(data[typeAt]),
		Shape:   make(Shape, rank),
		Size:    int(binary.LittleEndian.Uint64(data[sizeAt:])),
		Bound:   math.Float64frombits(binary.LittleEndian.Uint64(data[boundAt:])),
	}
	for i := range h.Shape {
		h.Shape[i] = int(binary.LittleEndian.Uint64(data[shapeAt+8*i:]))
	}
	if fields > 0 {
		stored := slices.Clone(raw.View[float64](data[specAt-8*fields : specAt]))
		h.LogTransform = &LogTransform{math.Abs(stored[0]), stored[0] < 0, stored[1:]}
		if fields > 1+missing.MaxLogFills || PwRel(h.LogTransform.Bound).Check() != nil {
			return fail("a point-wise bound of %v, with %d fill values", h.LogTransform.Bound, fields-1)
		}
	}
	var errSpec error
	h.Codec, h.Options, errSpec = ParseSpec(string(data[specAt : specAt+specSize]))
	if err := cmp.Or(h.Type.Check(), h.Shape.Check(), errSpec); err != nil {
		return fail("%v", err)
	}
	if h.Size < length || !(h.Bound >= 0) || math.IsInf(h.Bound, 0) {
		return fail("size %d, bound %v", h.Size, h.Bound)
	}
	return h, length, nil
}

// Job finds the frame's codec, and returns a job that decodes the frame.
func (h Header) Job(resolve func(name string) (Codec, error)) (Job, error) {
	c, err := resolve(h.Codec)
	if err != nil {
		return Job{}, err
	}
	options, err := c.Info().Resolve(c.Info().withFrozen(h.Options))
	if err != nil {
		return Job{}, damage.Errorf("frame header: %w", err)
	}
	job := Job{Codec: c, Options: options, Type: h.Type, Shape: h.Shape, Bound: Abs(h.Bound)}
	if n := h.LogTransform; n != nil {
		job.Bound, job.OneSign, job.Fills = PwRel(n.Bound), n.OneSign, n.Fills
	}
	return job, nil
}
