package pipeline

import (
	"cmp"
	"errors"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
)

// A call is what changes from one use of a plan to the next. Every kernel's parameters start with it.
type call struct {
	array    gpu.Ptr
	frame    gpu.Ptr
	capacity uint64 // of the frame's buffer, in bytes
	result   gpu.Ptr
}

func (c call) buffer() gpu.Buffer { return gpu.Buffer{Ptr: c.frame, Size: int(c.capacity)} }

// A task queues one step of a call.
type task func(c call, s gpu.Stream) error

// kernels run a recipe as a list of tasks each way.
type kernels struct {
	device *gpu.Device
	limits *limits.Limits
	tables strips.Tables // nil unless the coder is fitted
	memory []gpu.Buffer
	header []byte

	encode, decode []task
	steps          []codec.Step
	fused          *fusedPlan // nil unless one kernel does all of a tile's work
	batch          *batchPlan // nil unless many arrays can go in one launch

	failure error // the first while the tasks were planned
}

// runsOnDevice reports whether any of the recipe's work can be done on a GPU. A tiled predictor or a coder that lacks
// kernels runs on the CPU between those of the others, but the rest have no such place to stop.
func (r Recipe) runsOnDevice(job codec.Job) bool {
	if r.transforms() {
		return false
	}
	if r.predictor.fitted != nil {
		return isANS(r.Fitter)
	}
	if _, ok := r.Fitter.(strips.DeviceFitter); r.Fitter != nil && (!ok || !r.describeCoder().builtIn) {
		return false
	}
	if r.ClosedLoop == nil {
		return true
	}
	// Only fused kernels know which segment's table a tile needs.
	_, accelerated := r.ClosedLoop.(segments.Accelerated)
	hasTables := r.Fitter == nil || r.Fused.Module != nil
	return accelerated && hasTables && fitsDevice(r.ClosedLoop.Layout(job.Type, job.Shape))
}

func newKernels(device *gpu.Device, job codec.Job) (*kernels, error) {
	header, err := job.Header().Append(nil)
	if err != nil {
		return nil, err
	}
	limits, err := job.NewLimits(device)
	if err != nil {
		return nil, err
	}
	k := &kernels{device: device, limits: limits, header: header}
	k.encode = []task{func(c call, s gpu.Stream) error { return limits.Update(c.array, s) }}
	return k, nil
}

// find returns a kernel. Planning goes on after a failure, so that it reads as a list of steps.
func (k *kernels) find(m *gpu.Module, label, name string) *gpu.Kernel {
	found, err := k.device.Kernels(m, label, name)
	if err != nil {
		k.failure = cmp.Or(k.failure, err)
		return nil
	}
	return found[0]
}

// alloc returns device memory that starts with some bytes, and is otherwise zero.
func (k *kernels) alloc(start []byte, size int) (gpu.Buffer, error) {
	memory, err := k.device.AllocWith(start, size)
	if err == nil {
		k.memory = append(k.memory, memory)
	}
	return memory, err
}

// allocTables returns where the first of a fitted coder's tables is, and the bytes from each to the next.
func (k *kernels) allocTables(r Recipe, count int) (first gpu.Ptr, stride int, err error) {
	fitter, ok := r.Fitter.(strips.DeviceFitter)
	if !ok {
		return 0, 0, nil
	}
	if k.tables, err = fitter.NewTables(k.device, count); err != nil {
		return 0, 0, err
	}
	first, stride = k.tables.Stored()
	return first, stride, nil
}

func (k *kernels) fitTables(_ call, s gpu.Stream) error { return k.tables.Fit(s) }

// loadTables returns the task that loads the tables at one place in a frame, whose ends are listed at another.
func (k *kernels) loadTables(tablesAt, endsAt int) task {
	return func(c call, s gpu.Stream) error {
		// A frame that is too short to have tables is stored verbatim, or else fails in the next kernel.
		if frame := c.buffer(); tablesAt <= frame.Size {
			return k.tables.Load(frame.Slice(tablesAt, frame.Size), frame.Ptr+gpu.Ptr(endsAt), s)
		}
		return nil
	}
}

func run(tasks []task, c call, s gpu.Stream) error {
	for _, task := range tasks {
		if err := task(c, s); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	return run(k.encode, call{array: src, frame: dst.Ptr, capacity: uint64(dst.Size), result: result}, s)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	return run(k.decode, call{array: dst, frame: src.Ptr, capacity: uint64(src.Size), result: result}, s)
}

func (k *kernels) Steps() []codec.Step { return k.steps }

// Seals says that the kernels see to the trailer.
func (*kernels) Seals() {}

func (k *kernels) Workspace() int {
	size := k.limits.Workspace()
	for _, buffer := range k.memory {
		size += buffer.Size
	}
	if k.tables != nil {
		size += k.tables.Workspace()
	}
	return size
}

func (k *kernels) Close() error {
	err := k.limits.Close()
	for _, buffer := range k.memory {
		err = errors.Join(err, k.device.Free(buffer))
	}
	if k.tables != nil {
		err = errors.Join(err, k.tables.Close())
	}
	return err
}
