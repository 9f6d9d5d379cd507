package codec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gosz/gosz/gpu"
)

// A Job is everything that a [Plan] fixes ahead of its calls.
type Job struct {
	Codec   Codec
	Options Options
	Type    Type
	Shape   Shape
	Bound   Bound     // a relative one is resolved on the device, in every call; Abs(0) asks for every value exactly
	Fills   []float64 // each is a value of the job's type
	Detect  bool      // whether resolving a relative bound also looks for fill values
}

// resolve checks the job and returns a copy that shares nothing with the caller, with every option set.
func (j Job) resolve() (Job, error) {
	var errBound, errFills, errOptions error
	if j.Bound != Abs(0) {
		errBound = j.Bound.Check()
	}
	room := MaxFills
	if j.Detect {
		room = MaxDeclaredFills
	}
	if len(j.Fills) > room {
		errFills = fmt.Errorf("%d fill values, but the limit is %d", len(j.Fills), room)
	}
	j.Options, errOptions = j.Codec.Info().Resolve(j.Options)
	j.Shape, j.Fills = slices.Clone(j.Shape), slices.Clone(j.Fills)
	return j, cmp.Or(j.Type.Check(), j.Shape.Check(), errBound, errFills, errOptions)
}

// Chosen returns the job with the codec that a [Chooser] picks for src. The bound must be absolute.
// Any other codec's job comes back as it is.
func (j Job) Chosen(src Array) (_ Job, err error) {
	if chooser, ok := j.Codec.(Chooser); ok {
		if j.Codec, err = chooser.Choose(src, j.Params()); err == nil {
			j.Options, err = j.Codec.Info().Resolve(nil)
		}
	}
	return j, err
}

// Params returns the settings for the CPU. The bound must be absolute.
func (j Job) Params() Params { return Params{Bound: j.Bound.Value, Fills: j.Fills, Options: j.Options} }

// equal compares two jobs that are resolved.
func (j Job) equal(k Job) bool {
	return j.Codec.Info().Name == k.Codec.Info().Name && maps.Equal(j.Options, k.Options) && j.Type == k.Type &&
		slices.Equal(j.Shape, k.Shape) && j.Bound == k.Bound && slices.Equal(j.Fills, k.Fills) && j.Detect == k.Detect
}

func (p Params) job(c Codec, a Array) Job {
	return Job{Codec: c, Options: p.Options, Type: a.Type, Shape: a.Shape, Bound: Abs(p.Bound), Fills: p.Fills}
}

// Header returns the header of the job's frames. The size, and a relative bound, are for the encoder to fill in.
func (j Job) Header() Header {
	return Header{Codec: j.Codec.Info().Name, Options: j.Options, Type: j.Type, Shape: j.Shape, Bound: j.Bound.Value}
}

// Kernels run one job on one device. A [Plan] checks the buffers' sizes and alignment, and makes one call at a time.
// The methods only queue work: they neither wait nor allocate.
type Kernels interface {
	// Encode writes a whole frame of the array at src into dst, and then a [Result] at result.
	Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error

	// Decode fills the array at dst from the frame that starts src. It finds zeros at result, and sets the status
	// there on failure. However damaged the frame, it stays within src and the array.
	Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error

	// Workspace returns the bytes of device memory that the kernels hold.
	Workspace() int

	// Close frees the workspace.
	Close() error
}

// A Status is the outcome of a call on the device.
type Status uint64

// The statuses, which frame.cuh repeats.
const (
	StatusOK Status = iota
	StatusCorrupt
	StatusShortBuffer
	StatusMismatch
)

// ResultSize is the bytes in a [Result].
const ResultSize = 16

// A Result is what a call leaves in device memory: two little-endian 64-bit words.
type Result struct {
	Size   uint64 // of the frame that was written, or that would not fit
	Status Status
}

// Err returns the error that the status stands for.
func (r Result) Err() error {
	switch r.Status {
	case StatusOK:
		return nil
	case StatusShortBuffer:
		return fmt.Errorf("%w: the frame needs %d bytes", ErrShortBuffer, r.Size)
	case StatusMismatch:
		return fmt.Errorf("%w: the frame's header does not have this plan's codec, options, type and shape", ErrMismatch)
	}
	return fmt.Errorf("%w: the frame is truncated or its structure is wrong", ErrCorrupt)
}
