package codec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gosz/gosz/gpu"
)

// A Job is what to do with arrays of one type and shape. A [Plan] fixes it ahead of its calls.
type Job struct {
	Codec   Codec
	Options Options
	Type    Type
	Shape   Shape
	Bound   Bound     // one that needs the range is resolved on the device, in every call; Abs(0) asks for every value exactly
	Fills   []float64 // each is a value of the job's type
	Detect  bool      // whether resolving a relative bound also looks for fill values

	ExactZeros bool // whether a zero must decode to zero
	OneSign    bool // a hint for a point-wise bound: the values seldom change sign

	numbering *Numbering // set when the codec gets the values through a map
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
	if j.ExactZeros {
		room--
	}
	if len(j.Fills) > room {
		errFills = fmt.Errorf("%d fill values, but the limit is %d", len(j.Fills), room)
	}
	j.Options, errOptions = j.Codec.Info().Resolve(j.Options)
	j.Shape, j.Fills = slices.Clone(j.Shape), slices.Clone(j.Fills)
	return j, cmp.Or(j.Type.Check(), j.Shape.Check(), errBound, errFills, errOptions)
}

// Chosen returns the job with the codec that a [Chooser] picks for src. The bound must not need the range.
// Any other codec's job comes back as it is.
func (j Job) Chosen(src Array) (_ Job, err error) {
	if chooser, ok := j.Codec.(Chooser); ok {
		lowered, m := j.lower()
		if m != nil {
			lowered.Bound = Abs(0.5)
		} else {
			lowered.Fills = j.Fills
		}
		if j.Codec, err = chooser.Choose(mapped(src, m), lowered.Params()); err == nil {
			j.Options, err = j.Codec.Info().Resolve(nil)
		}
	}
	return j, err
}

// Trace returns the intermediate results of the job's codec on src. The bound must not need the range.
func (j Job) Trace(src Array) (Trace, error) {
	j, src, err := j.onHost(src)
	if err != nil {
		return Trace{}, err
	}
	tracer, ok := j.Codec.(Tracer)
	if !ok {
		return Trace{}, fmt.Errorf("codec %s does not show its intermediate results", j.Codec.Info().Name)
	}
	return tracer.Trace(src, j.Params())
}

// onHost checks a job and its array, and returns both as the codec sees them.
func (j Job) onHost(src Array) (Job, Array, error) {
	j.Type, j.Shape, j.Detect = src.Type, src.Shape, false
	j, err := j.resolve()
	if err := cmp.Or(err, src.Check()); err != nil {
		return j, src, err
	}
	if j.Bound.NeedsRange() {
		return j, src, fmt.Errorf("the bound %v must be resolved first", j.Bound)
	}
	j, m := j.lower()
	return j, mapped(src, m), nil
}

// Params returns the settings for the CPU. The bound must be absolute.
func (j Job) Params() Params { return Params{Bound: j.Bound.Value, Fills: j.Fills, Options: j.Options} }

// Equal compares two jobs that have every option set.
func (j Job) Equal(k Job) bool {
	return j.Codec.Info().Name == k.Codec.Info().Name && maps.Equal(j.Options, k.Options) && j.Type == k.Type &&
		slices.Equal(j.Shape, k.Shape) && j.Bound == k.Bound && slices.Equal(j.Fills, k.Fills) && j.Detect == k.Detect &&
		j.ExactZeros == k.ExactZeros && j.OneSign == k.OneSign
}

// Header returns the header of the job's frames. The size, and a relative bound, are for the encoder to fill in.
func (j Job) Header() Header {
	return Header{Codec: j.Codec.Info().Name, Options: j.Options, Type: j.Type, Shape: j.Shape, Bound: j.Bound.Value, Numbering: j.numbering}
}

// Kernels run one job on one device. A [Plan] checks the buffers' sizes and alignment, and makes one call at a time.
// The methods only queue work: they neither wait nor allocate, unless they are [Stepped] and a step is on the host.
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

// A Step is a part of a plan's work.
type Step struct {
	Stages string `json:"stages"`  // joined by "+" where one kernel fuses them
	OnHost bool   `json:"on_host"` // whether it runs on the CPU, for want of a kernel
}

// Stepped is kernels that can say how their stages run.
type Stepped interface {
	Kernels
	Steps() []Step
}

// A Status is the outcome of a call on the device.
type Status uint64

// The statuses, which frame.cuh repeats.
const (
	StatusOK Status = iota
	StatusCorrupt
	StatusShortBuffer
	StatusMismatch
	StatusBadStage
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
	case StatusBadStage:
		return errors.New("a stage's kernel returned more words, or a larger tag or choice, than a tile can store")
	case StatusMismatch:
		return fmt.Errorf("%w: the frame's header does not have this plan's codec, options, type and shape", ErrMismatch)
	}
	return fmt.Errorf("%w: the frame is truncated or its structure is wrong", ErrCorrupt)
}
