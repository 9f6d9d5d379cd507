// Package limits keeps what a plan's kernels share in device memory: the bound and the fill values that limit their
// errors, and the sums from which a frame's trailer is made. Its kernels resolve a relative bound, and do the trailer's
// work for a codec that does not fuse it into its own.
package limits

import (
	_ "embed"
	"math"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/runner"
)

//go:embed limits.fatbin.zst
var image []byte

// Module holds the kernels. A device that can load it can run gosz.
var Module = gpu.NewModule(image, "limits.cu")

const threads = 256

// deviceLimits is Limits in limits.cuh.
type deviceLimits struct {
	bound                float64
	codeCount, fillCount uint32
	checksum, _          uint32
	declaredCodes        uint64
	likelyMask           float64
	values               [missing.MaxCodes + wire.MaxFills]float64 // the codes, and then the other fill values
}

// SealSize is the bytes of Seal in trailer.cuh, which must start as zeros.
const SealSize = 64

// workspace is Workspace in limits.cu. The ends that each block of an analysis finds follow it.
type workspace struct {
	inForce    deviceLimits
	_          [64 - unsafe.Sizeof(deviceLimits{})%64]byte
	seal       [SealSize]byte
	openResult [2]uint64
	declared   deviceLimits
}

// newDeviceLimits takes as `named` the fill values that a user or an analysis named, be they codes or not.
func newDeviceLimits(codes, fills, named []float64) deviceLimits {
	l := deviceLimits{codeCount: uint32(len(codes)), fillCount: uint32(len(fills)), likelyMask: math.NaN()}
	if len(named) > 0 {
		l.likelyMask = named[0]
	}
	for i, code := range codes {
		if slices.Contains(named, code) {
			l.declaredCodes |= 1 << i
		}
	}
	copy(l.values[copy(l.values[:], codes):], fills)
	return l
}

// Limits are a job's bound and fill values on a device. Their methods plan tasks.
type Limits struct {
	runner *runner.Runner
	job    codec.Job
	memory gpu.Buffer

	isRebound bool // whether the bound in force is not the job's
}

// New puts a job's limits in a runner's workspace. For an absolute bound they are final.
func New(r *runner.Runner, job codec.Job) *Limits {
	codes, listed := job.AllFills()
	declared := newDeviceLimits(codes, listed, job.Fills)
	declared.bound = job.Bound.Value
	if !job.NoChecksum {
		declared.checksum = 1
	}
	l, start := &Limits{runner: r, job: job}, workspace{inForce: declared, declared: declared}
	size := int(unsafe.Sizeof(start))
	if job.Bound.Mode == codec.Relative {
		size += analysisBlocks(r.Device, job.Shape.Len()) * endsSize
	}
	l.memory = r.Alloc(raw.BytesOf(&start), size)
	return l
}

// ForCodec starts the planning of a codec whose kernels take the limits, and see to the trailer themselves.
func ForCodec(r *runner.Runner) *Limits {
	if trailer := r.Offered(runner.Trailer); trailer != nil {
		trailer.Take()
	}
	l := New(r, r.Job)
	r.Encoding, runner.LoweringOf(r.Job).Rebind = append(r.Encoding, l.Resolve()), l.rebind
	return l
}

func (l *Limits) rebind(bound float64, s gpu.Stream) error {
	if l.isRebound = bound > 0; !l.isRebound {
		bound = l.job.Bound.Value
	}
	return l.runner.Device.Upload(l.memory, raw.BytesOf(&bound), s)
}

// blocks returns the grid for a pass over a frame: enough to fill the device, and no more.
func (l *Limits) blocks() int {
	const (
		perThread = 64 // values, below which a block's own summing costs more than its loads
		resident  = 6  // blocks on each multiprocessor, which keep enough loads in flight
	)
	return min(l.job.Shape.Len()/(perThread*threads)+1, resident*l.runner.Device.Info().Multiprocessors)
}

// arrayBlocks is the grid of a kernel in which each thread takes one batch of values.
func (l *Limits) arrayBlocks() int {
	const batch = 8
	return l.job.Shape.Len()/(batch*threads) + 1
}

func (l *Limits) at(offset uintptr) gpu.Ptr { return l.memory.Ptr + gpu.Ptr(offset) }

// Ptr returns the address of the limits in force.
func (l *Limits) Ptr() gpu.Ptr { return l.memory.Ptr }

func (l *Limits) launch(label, name string, blocks int, arguments ...any) runner.Task {
	return l.runner.Launch(Module, gpu.Launch{Name: name, Label: label, Blocks: blocks, Threads: threads}, arguments...)
}

func (l *Limits) typed(name string) string { return name + "_" + l.job.Type.Wide().String() }

// Resolve finds a relative bound, and any fill values to detect, from the call's array. For an absolute bound it does
// nothing.
func (l *Limits) Resolve() runner.Task {
	if l.job.Bound.Mode != codec.Relative {
		return runner.Tasks{}.Run
	}
	const detectFlag, partsFlag = 1, 2 // limits.cu repeats them.
	flags := 0
	if l.job.Detect {
		flags |= detectFlag
	}
	if runner.LoweringOf(l.job).IsParts {
		flags |= partsFlag
	}
	declared, ends := l.at(unsafe.Offsetof(workspace{}.declared)), l.at(unsafe.Sizeof(workspace{}))
	on := func(name string, blocks int) gpu.Launch {
		return gpu.Launch{Name: l.typed(name), Label: "range", Blocks: blocks, Threads: analysisThreads}
	}
	n := l.job.Shape.Len()
	blocks := analysisBlocks(l.runner.Device, n)
	tasks := runner.Tasks{
		l.runner.Launch(Module, on("analyse", blocks), runner.Array, n, declared, ends),
		l.runner.Launch(Module, on("resolve", 1), l.Ptr(), ends, blocks, flags),
	}
	return func(c runner.Call, s gpu.Stream) error {
		if l.isRebound {
			return nil
		}
		return tasks.Run(c, s)
	}
}

// InForce waits for the stream, and returns the absolute bound and the fill values that are not conventional codes.
func (l *Limits) InForce(s gpu.Stream) (bound float64, fills []float64, err error) {
	var found deviceLimits
	err = l.runner.Device.Download(raw.BytesOf(&found), l.memory, s)
	return found.bound, found.values[found.codeCount:][:found.fillCount], err
}

// Set is the inverse of [Limits.InForce].
func (l *Limits) Set(bound float64, fills []float64, s gpu.Stream) error {
	inForce := newDeviceLimits(l.job.Type.MissingCodes(), fills, nil)
	inForce.bound = bound
	return l.runner.Device.Upload(l.memory, raw.BytesOf(&inForce), s)
}

// FindRange adds the ordinary values of the call's array to the range for the next trailer.
func (l *Limits) FindRange() runner.Task {
	return l.launch("range", l.typed("range"), l.arrayBlocks(), l.Ptr(), runner.Array, l.job.Shape.Len())
}

// Seal runs tasks that write a header, a payload and their result. It then adds the trailer, and the final result.
func (l *Limits) Seal(tasks ...runner.Task) runner.Task {
	openResult := l.at(unsafe.Offsetof(workspace{}.openResult))
	open := runner.Tasks(tasks).With(func(c runner.Call) runner.Call {
		c.Result = openResult
		return c
	})
	return runner.Tasks{open, l.onFrame("seal_frame")}.Run
}

// Check sets the call's status if its frame fails the checksum, unless a status is there already.
func (l *Limits) Check() runner.Task { return l.onFrame("check_frame") }

func (l *Limits) onFrame(name string) runner.Task {
	k := gpu.Launch{Name: name, Label: "trailer", Blocks: l.blocks(), Threads: threads, StartsEarly: true}
	return l.runner.Launch(Module, k, l.Ptr(), runner.Frame, runner.Capacity, runner.Result)
}

// Clamp moves the values of the call's array into the range of the frame that they were decoded from.
func (l *Limits) Clamp() runner.Task {
	return l.launch("trailer", l.typed("clamp"), l.arrayBlocks(),
		l.Ptr(), runner.Array, l.job.Shape.Len(), runner.Frame, runner.Capacity)
}

// Reporter returns the function that queues the result of a call whose frame has a size that the host knows.
func Reporter(r *runner.Runner) func(c runner.Call, size int, s gpu.Stream) error {
	report, err := r.Device.Kernel(Module, "report")
	r.Fail(err)
	return func(c runner.Call, size int, s gpu.Stream) error {
		return report.Launch(s, 1, 32, uint64(c.Result), uint64(size), uint64(c.Frame.Size))
	}
}

// FromHost returns the task that makes a frame on the CPU, and leaves it and its result as kernels would.
func FromHost(r *runner.Runner, label string, encode func(runner.Call, gpu.Stream) ([]byte, error)) runner.Task {
	report := Reporter(r)
	var size int
	upload := r.OnHost(label, func(c runner.Call, s gpu.Stream) error {
		frame, err := encode(c, s)
		if size = len(frame); err != nil || size > c.Frame.Size {
			return err
		}
		return r.Device.Upload(c.Frame, frame, s)
	})
	return runner.Tasks{upload, func(c runner.Call, s gpu.Stream) error { return report(c, size, s) }}.Run
}
