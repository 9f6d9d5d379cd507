package chunks

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/analysis"
)

// An engine makes and reads frames in host memory, on the CPU or by way of a GPU. It keeps its plan and its device
// buffers from one chunk to the next. One goroutine at a time may use it.
type engine struct {
	device *gpu.Device // nil for the CPU
	config *Config
	limit  int             // of device memory
	tally  *analysis.Tally // if set, it takes in all that is encoded

	uploaded gpu.Buffer // a copy of what is to be encoded, if the device has one already

	stream       *gpu.Stream
	plan         *frame.Plan
	array, frame gpu.Buffer
}

// encode appends a frame of src to dst. The job must have src's type and shape, and a bound that does not need the
// range.
func (e *engine) encode(dst []byte, job codec.Job, src codec.Array) ([]byte, error) {
	onGPU, err := e.prepare(job)
	if err != nil {
		return dst, err
	} else if !onGPU {
		return frame.Encode(dst, job, src, frame.Extras{Visitor: e.tally.Visitor(src.Type)})
	}
	array := e.uploaded
	if array.Ptr == 0 {
		array = e.array.Slice(0, len(src.Data))
		if err := e.device.Upload(array, src.Data, *e.stream); err != nil {
			return dst, err
		}
	}
	if e.tally != nil {
		if err := e.tally.AddOnDevice(e.device, src.Type, array, e.frame, *e.stream); err != nil {
			return dst, err
		}
	}
	size, err := e.plan.Compress(e.frame, array, *e.stream)
	if err != nil {
		return dst, err
	}
	out := slices.Grow(dst, size+4)[:len(dst)+size] // with room for a checksum
	if err := e.device.Download(out[len(dst):], e.frame, *e.stream); err != nil {
		return dst, err
	}
	return out, frame.Check(job, out[len(dst):], src)
}

// decode fills dst, which must have the frame's type and shape.
func (e *engine) decode(dst codec.Array, data []byte) error {
	f, err := frame.Open(data, e.config.Resolve)
	if err != nil {
		return err
	}
	return e.decodeFrame(dst, f)
}

func (e *engine) decodeFrame(dst codec.Array, f frame.Frame) error {
	// An archive of auto may have either, whatever device made it.
	if f.Trailer.Corrections != nil || f.Job.Codec.Info().Lossless {
		return f.Decode(dst, frame.Extras{})
	}
	job := f.Job
	job.NoChecksum = !f.Trailer.HasChecksum
	if job.Bound.Mode == codec.Absolute {
		job.Bound = codec.Abs(1) // A plan decodes frames of any bound.
	}
	onGPU, err := e.prepare(job)
	if err != nil {
		return err
	} else if !onGPU {
		return f.Decode(dst, frame.Extras{})
	}
	data, err := f.Unrefined()
	if err != nil {
		return err
	}
	if err := e.device.Upload(e.frame, data, *e.stream); err != nil {
		return err
	}
	if err := e.plan.Decompress(e.array, e.frame.Slice(0, len(data)), *e.stream); err != nil {
		return err
	}
	if err := e.device.Download(dst.Data, e.array, *e.stream); err != nil {
		return err
	}
	return f.Refine(dst)
}

// prepare reports whether the job is ready to run on the GPU. If it is not and there is no error, it is for the CPU.
func (e *engine) prepare(job codec.Job) (onGPU bool, err error) {
	_, accelerated := job.Codec.(codec.Accelerated)
	if e.device == nil || e.config.Optional && !accelerated || frame.NeedsHost(job) {
		return false, nil
	}
	err = e.prepareGPU(job)
	if e.config.Optional && (errors.Is(err, gpu.ErrOutOfMemory) || errors.Is(err, gpu.ErrUnavailable)) {
		e.config.PassedOver(err)
		err = e.close()
		e.device = nil
		return false, err
	}
	if err != nil {
		return false, err
	}
	// A plan whose every step is on the CPU would only add two copies.
	return slices.ContainsFunc(e.plan.Steps(), func(s codec.Step) bool { return !s.OnHost }), nil
}

func (e *engine) openStream() error {
	if e.stream != nil {
		return nil
	}
	stream, err := e.device.NewStream()
	if err == nil {
		e.stream = &stream
	}
	return err
}

func (e *engine) prepareGPU(job codec.Job) (err error) {
	if err := e.openStream(); err != nil {
		return err
	}
	if e.plan == nil || !job.Equal(e.plan.Job()) {
		if err := e.dropPlan(); err != nil {
			return err
		}
		if e.plan, err = frame.NewPlan(e.device, job); err != nil {
			return err
		}
	}
	if need := e.plan.ArraySize() + e.plan.MaxFrameSize() + e.plan.Workspace(); need > e.limit {
		return fmt.Errorf("%w: a chunk needs %d MiB, which is past the limit of %d MiB", gpu.ErrOutOfMemory, need>>20+1,
			e.limit>>20)
	}
	if err := e.reserve(&e.array, e.plan.ArraySize()); err != nil {
		return err
	}
	return e.reserve(&e.frame, e.plan.MaxFrameSize())
}

func (e *engine) reserve(b *gpu.Buffer, size int) (err error) {
	if b.Size >= size {
		return nil
	}
	if err := e.device.Free(*b); err != nil {
		return err
	}
	*b, err = e.device.Alloc(size)
	return err
}

func (e *engine) dropPlan() error {
	plan := e.plan
	e.plan = nil
	if plan == nil {
		return nil
	}
	return plan.Close()
}

func (e *engine) close() error {
	if e.stream == nil {
		return nil
	}
	err := errors.Join(e.dropPlan(), e.device.Free(e.array), e.device.Free(e.frame), e.device.DestroyStream(*e.stream))
	e.stream, e.array, e.frame = nil, gpu.Buffer{}, gpu.Buffer{}
	return err
}
