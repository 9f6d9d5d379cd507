// Package wire has the numbers that the stored formats and the kernels fix. docs/spec/format.md describes them.
package wire

import "math"

// The layout of a frame's header, which codec/frame.cuh repeats.
const (
	Magic      = "\xe7fr\xd4"
	VersionAt  = 4
	TypeAt     = 5
	CountsAt   = 6
	SpecSizeAt = 7
	SizeAt     = 8
	BoundAt    = 16
	ShapeAt    = 24

	RankBits      = 4   // above them is the count of the log transform's fields
	MaxSpec       = 255 // the bytes of a codec's name and options
	MaxHeaderSize = 448 // is room enough for any header
)

// The largest shape.
const (
	MaxRank     = 8
	MaxElements = 1 << 40
)

// The most fill values of one array, besides the conventional codes.
const (
	MaxDeclaredFills = 16
	MaxFills         = 96 // leaves room for those that an analysis detects, and for zero; codec/limits.cuh repeats it
	MaxLogFills      = 8  // that a log transform takes, since the header lists them
)

// The least and the most that an archive's chunks can be limited to, in bytes of the array.
const (
	MinChunkSize = 4 << 10
	MaxChunkSize = 64 << 20
)

// MaxMetadataSize is the most bytes that an archive's metadata may take as JSON.
const MaxMetadataSize = 64 << 20

// MaxArguments is the most parameters that a kernel may have.
const MaxArguments = 24

// The statuses of a call on a device that failed, which codec/frame.cuh repeats.
const (
	StatusCorrupt = iota + 1
	StatusShortBuffer
	StatusMismatch
	StatusBadStage
	StatusNewerFormat
)

// A LogTransform says how values became the whole numbers that a codec stored, for a point-wise bound.
type LogTransform struct {
	Bound   float64
	Floor   float64 // zero for none
	OneSign bool
	Fills   []float64
}

// Fields returns what a header stores of it, which is nothing for nil.
func (t *LogTransform) Fields() []float64 {
	if t == nil {
		return nil
	}
	fields := append([]float64{t.Bound}, t.Fills...)
	if t.OneSign {
		fields[0] = -t.Bound
	}
	// No bound is zero, so that marks a floor.
	if t.Floor != 0 {
		return append([]float64{0, t.Floor}, fields...)
	}
	return fields
}

// LogTransformOf is the inverse of [LogTransform.Fields], for one field or more.
func LogTransformOf(fields []float64) *LogTransform {
	t := new(LogTransform)
	if len(fields) > 2 && fields[0] == 0 && fields[1] != 0 {
		t.Floor, fields = fields[1], fields[2:]
	}
	t.Bound, t.OneSign, t.Fills = math.Abs(fields[0]), fields[0] < 0, fields[1:]
	return t
}
