package codec

import (
	"errors"
	"fmt"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/wire"
)

// Kernels run one job on one device. A plan checks the buffers' sizes and alignment, and makes one call at a time.
// The methods only queue work: they neither wait nor allocate, unless a step is on the host. Kernels can list their
// steps with a method Steps() []Step.
type Kernels interface {
	// Encode writes the job's header and the payload of the array at src into dst, and then a [Result] at result.
	// The plan adds the trailer.
	Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error

	// Decode fills the array at dst from the frame that starts src. It finds zeros at result, and sets the status
	// there on failure. However damaged the frame, it stays within src and the array.
	Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error

	// Workspace returns the bytes of device memory that the kernels hold.
	Workspace() int

	// Close frees the workspace.
	Close() error
}

// ErrNoKernels is what [Accelerated.NewKernels] returns for a job that only the CPU can do.
// A plan then runs the codec there, between copies, and says so in its steps.
var ErrNoKernels = errors.New("the codec has no kernels for this job")

// A Pair is an array and the buffer for its frame, in device memory.
type Pair struct{ Array, Frame gpu.Buffer }

// A Step is a part of a plan's work.
type Step struct {
	Stages string `json:"stages"`  // joined by "+" where one kernel fuses them
	OnHost bool   `json:"on_host"` // whether it runs on the CPU, for want of a kernel
}

// A Status is the outcome of a call on the device.
type Status uint64

// StatusOK is that of a call that succeeded. [Result.Err] explains the others, which frame.cuh lists.
const StatusOK Status = 0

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
	case wire.StatusShortBuffer:
		return fmt.Errorf("%w: the frame needs %d bytes", ErrShortBuffer, r.Size)
	case wire.StatusBadStage:
		return errors.New("a stage's kernel returned more words, or a larger tag or choice, than a tile can store")
	case wire.StatusNewerFormat:
		return fmt.Errorf("%w: the frame has a format later than %d", ErrNewerFormat, FormatVersion)
	case wire.StatusMismatch:
		return fmt.Errorf("%w: the frame does not have this plan's codec, options, type and shape, "+
			"or it keeps a mean or signs and the plan does not", ErrMismatch)
	}
	return fmt.Errorf("%w: the frame is truncated, fails its checksum, or is malformed", ErrCorrupt)
}
