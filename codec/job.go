package codec

import (
	"maps"
	"slices"
)

// A Job is what to do with arrays of one type and shape. A plan fixes it ahead of its calls.
type Job struct {
	Codec   Codec
	Options Options
	Type    Type
	Shape   Shape
	// Bound may need the range, which a plan then finds in every call. Abs(0) asks for every value exactly.
	Bound  Bound
	Fills  []float64 // each is a value of the job's type
	Valid  *Interval // the values outside it are kept exactly; nil for no limit. It is for the CPU alone.
	Detect bool      // whether resolving a relative bound also looks for fill values

	ExactZeros bool // whether a zero must decode to zero
	KeepMean   bool // whether the mean of the ordinary values may move by only 0.02% of their mean magnitude
	KeepSigns  bool // whether each value must stay positive, zero or negative
	OneSign    bool // a hint for a point-wise bound: the values seldom change sign
	NoChecksum bool // whether the frames go without one

	// Lowering is set in the job that [Accelerated.NewKernels] gets, and otherwise nil. That job describes the array as
	// the codec sees it, which may have another type, shape and bound than the caller's.
	Lowering interface{ Header() Header }
}

// Params returns the settings for the CPU. The bound must be absolute.
func (j Job) Params() Params {
	return Params{Version: FormatVersion, Bound: j.Bound.Value, Fills: slices.Concat(j.AllFills()), Options: j.Options}
}

// AllFills returns the conventional codes, which go without saying, and the other fill values, which a frame lists.
// Behind a log transform no number is a conventional code.
func (j Job) AllFills() (codes, listed []float64) {
	if j.Lowering != nil && j.Lowering.Header().LogTransform != nil {
		return nil, j.Fills
	}
	return j.Type.MissingCodes(), slices.DeleteFunc(slices.Clone(j.Fills), j.Type.IsMissingCode)
}

// Equal compares two jobs that have every option set and no valid range.
func (j Job) Equal(k Job) bool {
	sameCodec := j.Codec.Info().Name == k.Codec.Info().Name && maps.Equal(j.Options, k.Options)
	sameArrays := j.Type == k.Type && slices.Equal(j.Shape, k.Shape)
	sameBounds := j.Bound == k.Bound && slices.Equal(j.Fills, k.Fills) && j.Detect == k.Detect
	sameFlags := j.ExactZeros == k.ExactZeros && j.OneSign == k.OneSign && j.NoChecksum == k.NoChecksum
	keepSame := j.KeepMean == k.KeepMean && j.KeepSigns == k.KeepSigns
	return sameCodec && sameArrays && sameBounds && sameFlags && keepSame
}

// Header returns the header of the job's frames. The size, and a relative bound, are for the encoder to fill in.
func (j Job) Header() Header {
	if j.Lowering != nil {
		return j.Lowering.Header()
	}
	return j.Codec.Info().Header(j)
}

// Header is [Job.Header] for a job that has not been lowered, and whose codec this describes.
func (i Info) Header(j Job) Header {
	return Header{
		Version: FormatVersion, Codec: i.Name, Options: i.withoutFrozen(j.Options),
		Type: j.Type, Shape: j.Shape, Bound: j.Bound.Value,
	}
}
