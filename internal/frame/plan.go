package frame

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/runner"
)

// A Plan compresses and decompresses arrays of one type and shape in device memory. It holds the workspace, so its
// calls allocate nothing, on the device or on the host, unless one of its [Plan.Steps] is on the host. An array may
// start at any multiple of its element's size, and a frame at any multiple of four.
//
// A Plan is safe for concurrent use, but its calls run one after another, even on different streams.
// Work that should overlap needs a plan each. The asynchronous calls can be captured in a CUDA graph;
// the caller must then keep its replays from overlapping the plan's other calls, or outliving the plan.
type Plan struct {
	device *gpu.Device
	job    codec.Job
	steps  []codec.Step

	mu      sync.Mutex
	runner  *runner.Runner // nil once closed
	result  gpu.Pinned     // the kernels of a waiting call write here, which saves a copy back
	done    *gpu.Event     // follows the last asynchronous call
	pending bool           // whether that call may still be running
}

var errClosed = errors.New("the plan is closed")

// A DeviceChooser is a chooser that can also choose for an array in device memory. It goes by size alone, so its choice
// for one chunk of an archive may also serve for the next that look alike.
type DeviceChooser interface {
	codec.Chooser

	// Race is Choose for a job with an absolute bound, and also returns the options that it tuned for the winner.
	Race(job codec.Job, src codec.Array) (codec.Job, error)

	// PlanChoice gives a runner the tasks that make and read whole frames of the chosen codecs, for any job.
	PlanChoice(r *runner.Runner)
}

// NewPlan prepares a job on a device. The job's codec must be [codec.Accelerated], or a [DeviceChooser].
func NewPlan(device *gpu.Device, job codec.Job) (*Plan, error) {
	info := job.Codec.Info()
	job, err := resolve(job, info)
	if err != nil {
		return nil, err
	}
	if NeedsHost(job) {
		return nil, errNeedsHost
	}
	r := runner.New(device, job)
	switch c := job.Codec.(type) {
	case DeviceChooser:
		c.PlanChoice(r)
	case codec.Chooser:
		r.Fail(fmt.Errorf("codec %s chooses from values in host memory: name the codec for a plan", info.Name))
	case codec.Accelerated:
		l := lower(job, info)
		r.Job = l.job
		r.Fail(planOrUseHost(r, l.steps(), job))
		if len(l.changes) > 0 {
			r.Batch = nil // It would run the codec alone.
		}
	default:
		r.Fail(fmt.Errorf("codec %s runs on the CPU only", info.Name))
	}
	if _, err := r.Finish(); err != nil {
		return nil, err
	}
	p := &Plan{device: device, job: job, steps: r.Stages, runner: r}
	if p.result, err = device.AllocPinned(codec.ResultSize); err == nil {
		p.done, err = device.NewEvent()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Job returns what the plan does. The caller must not modify its slices or its map.
func (p *Plan) Job() codec.Job { return p.job }

// ArraySize returns the bytes in one of the plan's arrays.
func (p *Plan) ArraySize() int { return p.job.Shape.Len() * p.job.Type.Size() }

// MaxFrameSize returns a size of buffer that every frame fits.
func (p *Plan) MaxFrameSize() int { return codec.MaxFrameSize(p.job.Type, p.job.Shape) }

// Workspace returns the bytes of device memory that the plan holds.
func (p *Plan) Workspace() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runner == nil {
		return 0
	}
	return p.runner.Workspace()
}

// Steps says which stages are fused, which have kernels of their own, and which run on the CPU.
func (p *Plan) Steps() []codec.Step { return p.steps }

// Compress writes a frame of the array in src to dst, waits for the stream, and returns the frame's size.
// If the frame does not fit, the error wraps [codec.ErrShortBuffer] and the size is what it needs.
func (p *Plan) Compress(dst, src gpu.Buffer, s gpu.Stream) (int, error) {
	result, err := p.wait(s, func(result gpu.Buffer) error { return p.encode(dst, src, result, s) })
	return int(result.Size), err
}

// Decompress fills the array in dst from the frame that starts src, and waits for the stream.
// The frame may have any bound, but must have the plan's codec, options, type and shape.
func (p *Plan) Decompress(dst, src gpu.Buffer, s gpu.Stream) error {
	result, err := p.wait(s, func(result gpu.Buffer) error { return p.decode(dst, src, result, s) })
	if result.Status == wire.StatusMismatch {
		// The frame may be the plan's after all: from before the codec gained an option, or with corrections.
		return decodeOnHost(p.device, p.job, dst, src, s)
	}
	return err
}

// CompressAsync queues [Plan.Compress] and returns. The size and status go to result, as a [codec.Result].
func (p *Plan) CompressAsync(dst, src, result gpu.Buffer, s gpu.Stream) error {
	return p.queue(result, 1, s, func() error { return p.encode(dst, src, result, s) })
}

// DecompressAsync queues [Plan.Decompress] and returns. The status goes to result, as a [codec.Result].
// The frame states its own size, so src may be the whole buffer that a queued CompressAsync is to fill.
func (p *Plan) DecompressAsync(dst, src, result gpu.Buffer, s gpu.Stream) error {
	return p.queue(result, 1, s, func() error {
		if err := p.device.Fill(result.Slice(0, codec.ResultSize), 0, s); err != nil {
			return err
		}
		return p.decode(dst, src, result, s)
	})
}

// ReadResult waits for the stream, and returns what an asynchronous call left in result.
func (p *Plan) ReadResult(result gpu.Buffer, s gpu.Stream) (codec.Result, error) {
	data := make([]byte, codec.ResultSize)
	err := p.device.Download(data, result, s)
	return resultIn(data), err
}

// Close waits for queued calls and frees the workspace. A second Close does nothing.
func (p *Plan) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runner == nil {
		return nil
	}
	var err error
	if p.done != nil {
		err = errors.Join(p.done.Wait(), p.done.Close())
	}
	err = errors.Join(err, p.runner.Close(), p.device.FreePinned(p.result))
	p.runner = nil
	return err
}

func resultIn(data []byte) codec.Result { return raw.Cast[codec.Result](data)[0] }

// begin orders a call after the last one, with which it shares the workspace.
func (p *Plan) begin(s gpu.Stream) error {
	if p.runner == nil {
		return errClosed
	}
	if !p.pending {
		return nil
	}
	return p.done.Hold(s)
}

func (p *Plan) wait(s gpu.Stream, launch func(result gpu.Buffer) error) (result codec.Result, err error) {
	err = p.waitFor(p.result, s, launch, func() error {
		result = resultIn(p.result)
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
	if err := result.Check("result", count*codec.ResultSize, 8); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	capturing, err := p.device.IsCapturing(s)
	if err != nil {
		return err
	}
	// A graph cannot be tied to work outside it.
	if capturing && p.runner != nil {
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
	return p.runner.Encode(dst, src.Ptr, result.Ptr, s)
}

func (p *Plan) decode(dst, src, result gpu.Buffer, s gpu.Stream) error {
	if err := p.check(dst, src); err != nil {
		return err
	}
	return p.runner.Decode(dst.Ptr, src, result.Ptr, s)
}

func (p *Plan) check(array, frame gpu.Buffer) error {
	size := p.ArraySize()
	if err := errors.Join(array.Check("array", size, p.job.Type.Size()),
		frame.Check("frame", 0, 4)); err != nil {
		return err
	}
	if max(array.Ptr, frame.Ptr) < min(array.Ptr+gpu.Ptr(size), frame.Ptr+gpu.Ptr(frame.Size)) {
		return errors.New("the array's and the frame's buffers overlap")
	}
	return nil
}
