package codec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Job is what to do with arrays of one type and shape. A [Plan] fixes it ahead of its calls.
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
	OneSign    bool // a hint for a point-wise bound: the values seldom change sign
	NoChecksum bool // whether the frames go without one

	numbering *Numbering // set when the codec gets the values through a map
	isParts   bool       // whether the range gives a bound on a modulus, of which the values are the parts
	unfolded  Shape      // the array's own shape, when the codec sees it folded
	moved     int        // the product of the fastest extents, when the codec sees them as the slowest
}

// resolve checks the job and returns a copy that shares nothing with the caller, with every option set.
func (j Job) resolve() (Job, error) {
	var errBound, errFills, errOptions error
	if j.Bound != Abs(0) {
		errBound = j.Bound.CheckFor(j.Type)
	}
	if j.Bound.IsBudget() {
		errBound = fmt.Errorf("%v is a budget for an archive made from host memory: give an error bound", j.Bound)
	}
	room := MaxFills
	if j.Detect {
		room = MaxDeclaredFills
	} else if j.ExactZeros {
		room--
	}
	if count := len(j.ownFills()); count > room {
		errFills = fmt.Errorf("%d fill values, but the limit is %d", count, room)
	}
	j.Options, errOptions = j.Codec.Info().Resolve(j.Options)
	j.Shape, j.Fills = slices.Clone(j.Shape), slices.Clone(j.Fills)
	return j, cmp.Or(j.Type.Check(), j.Shape.Check(), errBound, errFills, errOptions)
}

// Params returns the settings for the CPU. The bound must be absolute.
func (j Job) Params() Params {
	fills := slices.Concat(j.impliedFills(), j.ownFills())
	return Params{Version: FormatVersion, Bound: j.Bound.Value, Fills: fills, Options: j.Options}
}

// Equal compares two jobs that have every option set and no valid range.
func (j Job) Equal(k Job) bool {
	sameCodec := j.Codec.Info().Name == k.Codec.Info().Name && maps.Equal(j.Options, k.Options)
	sameArrays := j.Type == k.Type && slices.Equal(j.Shape, k.Shape)
	sameLimits := j.Bound == k.Bound && slices.Equal(j.Fills, k.Fills) && j.Detect == k.Detect
	sameFlags := j.ExactZeros == k.ExactZeros && j.OneSign == k.OneSign && j.NoChecksum == k.NoChecksum
	return sameCodec && sameArrays && sameLimits && sameFlags
}

// Header returns the header of the job's frames. The size, and a relative bound, are for the encoder to fill in.
func (j Job) Header() Header {
	info := j.Codec.Info()
	if j.unfolded != nil {
		j.Shape = j.unfolded
	}
	return Header{
		Version: FormatVersion, Codec: info.Name, Options: info.withoutFrozen(j.Options),
		Type: j.Type, Shape: j.Shape, Bound: j.Bound.Value, Numbering: j.numbering,
	}
}
