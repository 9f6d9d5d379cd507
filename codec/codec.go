// Package codec is the contract between gosz and a compressor: the interfaces that it implements, and the arrays,
// bounds, options and jobs that they exchange. Package codectest checks a codec against it.
package codec

import (
	"errors"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/timing"
	"github.com/gosz/gosz/internal/base/visit"
)

var (
	// ErrCorrupt means that compressed data is damaged, cut short, or not ours.
	ErrCorrupt = damage.Err
	// ErrNewerFormat means that a later release of gosz wrote the data, in a format that this one does not know.
	ErrNewerFormat = errors.New("a newer gosz is needed")
	// ErrShortBuffer means that the output did not fit the buffer given for it.
	ErrShortBuffer = damage.ErrShortBuffer
	// ErrMismatch means that compressed data holds another type, shape or codec than the caller expects.
	ErrMismatch = errors.New("mismatch")
)

// A Codec turns an array into a payload and back, on the CPU. Its methods must be safe for concurrent use.
// Callers check the arguments first, and keep the type, shape, bound and options in the frame's header.
type Codec interface {
	// Info names the codec and describes its options.
	Info() Info

	// Encode appends the payload for src to dst, and must not modify src. Each finite value must decode to within
	// p.Bound, and each NaN, infinity and fill value to the same bits. The frame must not exceed [MaxFrameSize].
	Encode(dst []byte, src Array, p Params) ([]byte, error)

	// Decode sets every element of dst from payload. p is as it was for Encode, with the frame's own version.
	// The payload may be damaged: where that shows, the error must wrap [ErrCorrupt].
	Decode(dst Array, payload []byte, p Params) error
}

// Accelerated is a codec that also runs on the GPU, where it writes the same bytes.
type Accelerated interface {
	Codec

	// NewKernels loads the kernels and allocates the workspace for a job. Its type is float32 or float64, and its
	// bound absolute or relative.
	NewKernels(device *gpu.Device, job Job) (Kernels, error)
}

// A Chooser is a codec that stands for whichever other codec suits an array.
type Chooser interface {
	Codec

	// Choose returns the codec for src, to be used with its default options.
	Choose(src Array, p Params) (Codec, error)
}

// An Explainer is a codec that makes choices from the data, and can say which a frame took.
type Explainer interface {
	Codec

	// Explain returns the choices by name. The header has every option set. The payload may be damaged.
	Explain(h Header, payload []byte) (Options, error)
}

// A Tracer is a codec that can show its intermediate results.
type Tracer interface {
	Codec

	// Trace runs the stages ahead of the coder on src.
	Trace(src Array, p Params) (Trace, error)
}

// A Trace is what a codec's coder would be given. Its arrays have the input's shape and order.
type Trace struct {
	Codes      []int32 // each value's quantization code, in its low 32 bits; nil for a closed-loop predictor
	Residuals  []int32 // what prediction leaves
	Exceptions []int   // the indices of the values that are stored as they are, in order
}

// Histogram counts each residual. It leaves out the exceptions.
func (t Trace) Histogram() map[int32]int {
	counts, exceptions := map[int32]int{}, t.Exceptions
	for i, r := range t.Residuals {
		if len(exceptions) > 0 && exceptions[0] == i {
			exceptions = exceptions[1:]
		} else {
			counts[r]++
		}
	}
	return counts
}

// Info describes a codec.
type Info struct {
	Name    string   `json:"name"`    // letters, digits, and any of "-_.+"
	Summary string   `json:"summary"` // one line
	Options []Option `json:"options"`

	Lossless bool `json:"lossless"` // whether it keeps every bit, and so needs no bound

	// DualQuantization says that the codec rounds each value as package quantize does, and loses nothing else.
	// Compressing twice then loses nothing more.
	DualQuantization bool `json:"dual_quantization"`

	// CoreRate is about the bytes a second that one core of many takes through the codec. It tells whether a call gains
	// by a GPU. Zero stands for a slow codec.
	CoreRate float64 `json:"-"`

	// Unchecked opts out of the check that follows each call of Encode, which decodes the payload and compares
	// every value with the bound. Set it once package codectest passes the codec.
	Unchecked bool `json:"unchecked"`
}

// Repeatable reports whether compressing decoded values again, at the same absolute bound, loses nothing more.
func (i Info) Repeatable() bool { return i.Lossless || i.DualQuantization }

// Params are the settings of one call on the CPU.
type Params struct {
	Version int     // of the format: [FormatVersion] to encode, and the frame's to decode
	Bound   float64 // absolute; zero asks for every value exactly
	Options Options // every option, in its canonical spelling

	// Fills are values of the array's type: those declared or detected, and the conventional codes. Decode may get
	// more codes than Encode did, which no value came near. For a frame of format 1 it gets no fill values.
	Fills []float64

	Clock   *timing.Clock  // where a codec may report its time by stage
	Visitor *visit.Visitor // which a codec may take on
	Echo    *visit.Echo    // which a built-in predictor may answer
}
