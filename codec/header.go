package codec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/base/wire"
)

// FormatVersion is the version of the frames and archives that this release writes. It reads all earlier ones.
const FormatVersion = 3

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

	LogTransform *wire.LogTransform // for a point-wise bound, or else nil; Bound is then that of the numbers
}

// Append writes the header, whose length is a multiple of four.
func (h Header) Append(dst []byte) ([]byte, error) {
	spec := spelling.Spec(h.Codec, h.Options)
	if len(spec) > wire.MaxSpec {
		return dst, fmt.Errorf("the codec's name and options take %d bytes, but the limit is %d",
			len(spec), wire.MaxSpec)
	}
	fields, version := h.LogTransform.Fields(), cmp.Or(h.Version, FormatVersion)
	dst = append(dst, wire.Magic...)
	dst = append(dst, byte(version), byte(h.Type), byte(len(h.Shape)|len(fields)<<wire.RankBits), byte(len(spec)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(h.Size))
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(h.Bound))
	for _, extent := range h.Shape {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(extent))
	}
	dst = append(dst, raw.View[byte](fields)...)
	return append(append(dst, spec...), make([]byte, -len(spec)&3)...), nil
}

// Job finds the frame's codec, and returns a job that decodes the frame.
func (h Header) Job(resolve func(name string) (Codec, error)) (Job, error) {
	c, err := resolve(h.Codec)
	if err != nil {
		return Job{}, err
	}
	info := c.Info()
	options, err := info.Resolve(info.withFrozen(h.Options))
	if err != nil {
		return Job{}, damage.Errorf("frame header: %w", err)
	}
	job := Job{Codec: c, Options: options, Type: h.Type, Shape: h.Shape, Bound: Abs(h.Bound)}
	if n := h.LogTransform; n != nil {
		job.Bound, job.OneSign, job.Fills = PwRel(n.Bound).WithFloor(n.Floor), n.OneSign, n.Fills
	}
	return job, nil
}
