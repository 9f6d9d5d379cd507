package frame

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/base/wire"
)

// IsFrame reports whether data begins as a frame does.
func IsFrame(data []byte) bool { return bytes.HasPrefix(data, []byte(wire.Magic)) }

// CheckVersion returns an error unless this release reads that version of the format.
func CheckVersion(version int) error {
	if version > codec.FormatVersion {
		return fmt.Errorf("%w: the data has format %d, and this gosz reads up to format %d",
			codec.ErrNewerFormat, version, codec.FormatVersion)
	} else if version < 1 {
		return damage.Errorf("no format has version %d", version)
	}
	return nil
}

// ParseHeader reads the header at the start of data, and returns it with its length.
func ParseHeader(data []byte) (codec.Header, int, error) {
	fail := func(format string, args ...any) (codec.Header, int, error) {
		return codec.Header{}, 0, damage.Errorf("frame header: "+format, args...)
	}
	if len(data) < wire.ShapeAt {
		return fail("truncated at %d bytes", len(data))
	}
	if !IsFrame(data) {
		return fail("not a gosz frame")
	}
	if err := CheckVersion(int(data[wire.VersionAt])); err != nil {
		return codec.Header{}, 0, err
	}
	rank, fields := int(data[wire.CountsAt])%(1<<wire.RankBits), int(data[wire.CountsAt])>>wire.RankBits
	specAt, specSize := wire.ShapeAt+8*(rank+fields), int(data[wire.SpecSizeAt])
	length := specAt + (specSize+3)&^3
	if len(data) < length {
		return fail("truncated at %d of %d bytes", len(data), length)
	}
	h := codec.Header{
		Version: int(data[wire.VersionAt]),
		Type:    codec.Type(data[wire.TypeAt]),
		Shape:   make(codec.Shape, rank),
		Size:    int(binary.LittleEndian.Uint64(data[wire.SizeAt:])),
		Bound:   math.Float64frombits(binary.LittleEndian.Uint64(data[wire.BoundAt:])),
	}
	for i := range h.Shape {
		h.Shape[i] = int(binary.LittleEndian.Uint64(data[wire.ShapeAt+8*i:]))
	}
	if fields > 0 {
		t := wire.LogTransformOf(slices.Clone(raw.View[float64](data[specAt-8*fields : specAt])))
		if bound := codec.PwRel(t.Bound).WithFloor(t.Floor); len(t.Fills) > wire.MaxLogFills || bound.Check() != nil {
			return fail("the bound %v, with %d fill values", bound, len(t.Fills))
		}
		h.LogTransform = t
	}
	var errSpec error
	h.Codec, h.Options, errSpec = spelling.ParseSpec(string(data[specAt : specAt+specSize]))
	if err := cmp.Or(h.Type.Check(), h.Shape.Check(), errSpec); err != nil {
		return fail("%v", err)
	}
	if h.Size < length {
		return fail("a frame of %d bytes cannot hold it", h.Size)
	}
	if !(h.Bound >= 0) || math.IsInf(h.Bound, 0) {
		return fail("a bound of %v", h.Bound)
	}
	return h, length, nil
}

func checkWhole(h codec.Header, available int) error {
	if h.Size > available {
		return damage.Errorf("the frame is truncated at %d of %d bytes", available, h.Size)
	}
	return nil
}

// A built-in codec's bare frame stays under plainRatio, since each tile has an entry in the index.
// Up to smallArray bytes, any claim is harmless.
const smallArray, plainRatio = 64 << 20, 1 << 14

// Plausible returns an error unless `available` bytes can hold the frame, and its claim on memory can be believed.
// Call it before allocating on a header's word. For a very high ratio it calls read, to fill a buffer with the start of
// the frame's bytes, and believes the checksum.
func Plausible(h codec.Header, available int, read func(frame []byte) error) error {
	if err := checkWhole(h, available); err != nil {
		return err
	}
	if size := h.Shape.Len() * h.Type.Size(); size <= smallArray || size/plainRatio <= h.Size {
		return nil
	}
	data := make([]byte, h.Size)
	if err := read(data); err != nil {
		return err
	}
	frame, err := Parse(data)
	if err == nil && !frame.Trailer.HasChecksum {
		return damage.Errorf("a frame of %d bytes and no checksum claims %v %v values", h.Size, h.Shape, h.Type)
	}
	return err
}
