package codec

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/pointwise"
)

// A Plan compresses and decompresses arrays of one type and shape in device memory. It holds the workspace, so its
// calls allocate nothing. An array may start at any multiple of its element's size, and a frame at any multiple of
// four.
//
// A Plan is safe for concurrent use, but its calls run one after another, even on different streams.
// Work that should overlap needs a plan each. The asynchronous calls can be captured in a CUDA graph;
// the caller must then keep its replays from overlapping the plan's other calls, or outliving the plan.
type Plan struct {
	device *gpu.Device
	job    Job

	mu      sync.Mutex
	kernels Kernels    // nil once closed
	result  gpu.Pinned // the kernels of a waiting call write here, which saves a copy back
	done    *gpu.Event // follows the last asynchronous call
	pending bool       // whether that call may still be running
}

var errClosed = errors.New("the plan is closed")

// NewPlan prepares a job on a device. The job's codec must be [Accelerated], or a [DeviceChooser].
func NewPlan(device *gpu.Device, job Job) (*Plan, error) {
	job, err := job.resolve()
	if err != nil {
		return nil, err
	}
	if job.NeedsHost() {
		return nil, fmt.Errorf("a plan takes no valid range, and at most %d fill values with a point-wise bound: "+
			"declare the flags as fill values, or compress from host memory", pointwise.MaxFills)
	}
	p := &Plan{device: device, job: job}
	switch c := job.Codec.(type) {
	case DeviceChooser:
		p.kernels, err = c.NewChoosingKernels(device, job)
	case Chooser:
		err = fmt.Errorf("codec %s chooses from values in host memory: name the codec for a plan", c.Info().Name)
	case Accelerated:
		p.kernels, err = newKernels(device, c, job)
	default:
		err = fmt.Errorf("codec %s runs on the CPU only", c.Info().Name)
	}
	if err != nil {
		return nil, err
	}
	if p.result, err = device.AllocPinned(ResultSize); err == nil {
		p.done, err = device.NewEvent()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Job returns what the plan does. The caller must not modify its slices or its map.
func (p *Plan) Job() Job { return p.job }

// ArraySize returns the bytes in one of the plan's arrays.
func (p *Plan) ArraySize() int { return p.job.Shape.Len() * p.job.Type.Size() }

// MaxFrameSize returns a size of buffer that every frame fits.
func (p *Plan) MaxFrameSize() int { return MaxFrameSize(p.job.Type, p.job.Shape) }

// Workspace returns the bytes of device memory that the plan holds.
func (p *Plan) Workspace() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kernels == nil {
		return 0
	}
	return p.kernels.Workspace()
}

// Steps says which stages are fused, which have kernels of their own, and which run on the CPU.
func (p *Plan) Steps() []Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	return StepsOf(p.kernels, p.job.Codec.Info().Name)
}

// Compress writes a frame of the array in src to dst, waits for the stream, and returns the frame's size.
// If the frame does not fit, the error wraps [ErrShortBuffer] and the size is what it needs.
func (p *Plan) Compress(dst, src gpu.Buffer, s gpu.Stream) (int, error) {
	result, err := p.wait(s, func(result gpu.Buffer) error { return p.encode(dst, src, result, s) })
	return int(result.Size), err
}

// Decompress fills the array in dst from the frame that starts src, and waits for the stream.
// The frame may have any bound, but must have the plan's codec, options, type and shape.
func (p *Plan) Decompress(dst, src gpu.Buffer, s gpu.Stream) error {
	result, err := p.wait(s, func(result gpu.Buffer) error { return p.decode(dst, src, result, s) })
	if result.Status == StatusMismatch {
		// The frame may be the plan's after all: from before the codec gained an option, or with corrections.
		return decodeOnHost(p.device, p.job, dst, src, s)
	}
	return err
}

// CompressAsync queues [Plan.Compress] and returns. The size and status go to result, as a [Result].
func (p *Plan) CompressAsync(dst, src, result gpu.Buffer, s gpu.Stream) error {
	return p.queue(result, 1, s, func() error { return p.encode(dst, src, result, s) })
}

// DecompressAsync queues [Plan.Decompress] and returns. The status goes to result, as a [Result].
// The frame states its own size, so src may be the whole buffer that a queued CompressAsync is to fill.
func (p *Plan) DecompressAsync(dst, src, result gpu.Buffer, s gpu.Stream) error {
	return p.queue(result, 1, s, func() error {
		if err := p.device.Fill(result.Slice(0, ResultSize), 0, s); err != nil {
			return err
		}
		return p.decode(dst, src, result, s)
	})
}

// ReadResult waits for the stream, and returns what an asynchronous call left in result.
func (p *Plan) ReadResult(result gpu.Buffer, s gpu.Stream) (Result, error) {
	data := make([]byte, ResultSize)
	err := p.device.Download(data, result, s)
	return ResultIn(data), err
}

// Close waits for queued calls and frees the workspace. A second Close does nothing.
func (p *Plan) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kernels == nil {
		return nil
	}
	var err error
	if p.done != nil {
		err = errors.Join(p.done.Wait(), p.done.Close())
	}
	err = errors.Join(err, p.kernels.Close(), p.device.FreePinned(p.result))
	p.kernels = nil
	return err
}

// ResultIn reads a [Result] from the start of data.
func ResultIn(data []byte) Result {
	words := raw.View[uint64](data)
	return Result{Size: words[0], Status: Status(words[1])}
}

// begin orders a call after the last one, with which it shares the workspace.
func (p *Plan) begin(s gpu.Stream) error {
	if p.kernels == nil {
		return errClosed
	}
	if !p.pending {
		return nil
	}
	return p.done.Hold(s)
}

func (p *Plan) wait(s gpu.Stream, launch func(result gpu.Buffer) error) (result Result, err error) {
	err = p.waitFor(p.result, s, launch, func() error {
		result = ResultIn(p.result)
		return result.Err()
	})
	return result, err
}

// waitFor calls read once the results are there, and before any other call can change them.
func (p *Plan) waitFor(
	results gpu.Pinned, s gpu.Stream, launch func(results gpu.Buffer) error, read func() error,
) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.begin(s); err != nil {
		return err
	}
	clear(results)
	if err := errors.Join(launch(results.Buffer()), p.device.Synchronize(s)); err != nil {
		return err
	}
	p.pending = false
	return read()
}

func (p *Plan) queue(result gpu.Buffer, count int, s gpu.Stream, launch func() error) error {
	if err := CheckBuffer("result", result, count*ResultSize, 8); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	capturing, err := p.device.IsCapturing(s)
	if err != nil {
		return err
	}
	// A graph cannot be tied to work outside it.
	if capturing && p.kernels != nil {
		return launch()
	}
	if err := p.begin(s); err != nil {
		return err
	}
	p.pending = true
	return errors.Join(launch(), p.done.Record(s))
}

func (p *Plan) encode(dst, src, result gpu.Buffer, s gpu.Stream) error {
	if err := p.check(src, dst); err != nil {
		return err
	}
	return p.kernels.Encode(dst, src.Ptr, result.Ptr, s)
}

func (p *Plan) decode(dst, src, result gpu.Buffer, s gpu.Stream) error {
	if err := p.check(dst, src); err != nil {
		return err
	}
	return p.kernels.Decode(dst.Ptr, src, result.Ptr, s)
}

func (p *Plan) check(array, frame gpu.Buffer) error {
	size := p.ArraySize()
	if err := errors.Join(CheckBuffer("array", array, size, p.job.Type.Size()),
		CheckBuffer("frame", frame, 0, 4)); err != nil {
		return err
	}
	if max(array.Ptr, frame.Ptr) < min(array.Ptr+gpu.Ptr(size), frame.Ptr+gpu.Ptr(frame.Size)) {
		return errors.New("the array's and the frame's buffers overlap")
	}
	return nil
}

// CheckBuffer returns an error that names the role, unless b has `size` bytes or more at a multiple of `alignment`.
func CheckBuffer(role string, b gpu.Buffer, size, alignment int) error {
	switch {
	case b.Size < size:
		return fmt.Errorf("%w: the %s's buffer has %d bytes, but needs %d", ErrShortBuffer, role, b.Size, size)
	case b.Ptr == 0 && b.Size > 0:
		return fmt.Errorf("the %s's address is null", role)
	case b.Ptr%gpu.Ptr(alignment) != 0:
		return fmt.Errorf("the %s's address %#x is not a multiple of %d", role, uint64(b.Ptr), alignment)
	}
	return nil
}
