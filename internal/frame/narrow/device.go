package narrow

import (
	_ "embed"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
)

//go:embed narrow.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "narrow.cu")

const threads, perThread = 256, 16

// workspace is the start of Workspace in map.cuh.
type workspace struct {
	inner                 [2]uint64
	len, arraySize        uint64
	pointwiseBound        float64
	limits                gpu.Ptr
	isComplex, isLossless uint32
	isFused               uint32
	headerWords           uint32
	header                [112]uint32
}

// workspaceSize leaves room for the rest of Workspace.
const workspaceSize = 4096

// A DeviceMap takes arrays in device memory to a codec's floats and back, and makes and reads the frame around the
// codec's.
type DeviceMap struct {
	runner     *runner.Runner
	job        codec.Job
	headerSize int
	isFused    bool
	limits     *limits.Limits // of the outer frame, which get the range of each array
	own        gpu.Ptr
}

// OnDevice puts the map of a job, whose frames have a header, in the workspace of the runner of its floats.
// A fused map is one that the codec's kernels apply.
func OnDevice(r *runner.Runner, job codec.Job, h codec.Header, isFused bool) *DeviceMap {
	header, n := r.HeaderBytes(h), job.Shape.Len()
	w := workspace{len: uint64(n), arraySize: uint64(n * job.Type.Size())}
	w.headerWords = uint32(copy(w.header[:], raw.View[uint32](header)))
	if job.Bound.Mode == codec.Pointwise {
		w.pointwiseBound = job.Bound.Value
	}
	if job.Codec.Info().Lossless {
		w.isLossless = 1
	}
	if isFused {
		w.isFused = 1
	}
	if job.Type.IsComplex() {
		// The inner frame has the bound, the fill values and the range.
		w.isComplex, job = 1, codec.Job{Type: job.Type, Shape: job.Shape, NoChecksum: job.NoChecksum}
	}
	m := &DeviceMap{runner: r, job: job, headerSize: len(header), isFused: isFused, limits: limits.New(r, job)}
	w.limits = m.limits.Ptr()
	m.own = r.Alloc(raw.BytesOf(&w), workspaceSize).Ptr
	return m
}

// Ptr returns the address of the map.
func (m *DeviceMap) Ptr() gpu.Ptr { return m.own }

// Around puts the map around the runner's tasks. Where their frame would pass `room` bytes, the outer frame holds the
// array as it is.
func (m *DeviceMap) Around(room int) {
	r, isRelative := m.runner, m.job.Bound.Mode == codec.Relative
	var floats gpu.Ptr
	// Where the map is fused, only an analysis needs floats.
	if !m.isFused || isRelative {
		floats = r.Alloc(nil, r.Job.Shape.Len()*r.Job.Type.Size()).Ptr
	}
	inner := func(c runner.Call) runner.Call {
		c.Frame = c.Frame.Slice(min(m.headerSize, c.Frame.Size), c.Frame.Size)
		c.Result = m.own + gpu.Ptr(unsafe.Offsetof(workspace{}.inner))
		if !m.isFused {
			c.Array = floats
		}
		return c
	}
	var forward runner.Tasks
	if isRelative {
		analyse := runner.Tasks{m.limits.Resolve()}.On(floats)
		forward = append(forward, m.onArray(m.typed("widen"), m.own, floats, runner.Array), analyse)
	}
	if !m.job.Type.IsComplex() {
		forward = append(forward, m.inOneWarp(m.typed("prepare"), m.own))
	}
	if !m.isFused {
		forward = append(forward, m.onArray(m.typed("forward"), m.own, floats, runner.Array))
	}
	encode := r.Encoding.With(func(c runner.Call) runner.Call {
		c = inner(c)
		c.Frame.Size = min(c.Frame.Size, room)
		return c
	})
	r.Encoding = append(forward, encode, m.limits.Seal(
		m.onArray("close_frame", m.own, m.limits.Ptr(), runner.Frame, runner.Capacity, runner.Array, runner.Result)))
	r.Decoding = runner.Tasks{
		m.inOneWarp(m.typed("open"), m.own, m.limits.Ptr(), runner.Frame, runner.Capacity),
		r.Decoding.With(inner),
		// This copies an array that is stored as it is, and sets the status if any part of the frame was wrong.
		m.onArray(m.typed("inverse"), m.own, runner.Array, floats, runner.Frame, runner.Result),
		m.limits.Check(),
	}
}

func (m *DeviceMap) typed(name string) string { return name + "_" + m.job.Type.String() }

func (m *DeviceMap) onArray(name string, arguments ...any) runner.Task {
	const resident = 8 // blocks, which fill a multiprocessor
	blocks := min(m.job.Shape.Len()/(threads*perThread)+1, resident*m.runner.Device.Info().Multiprocessors)
	l := gpu.Launch{Name: name, Label: "type", Blocks: blocks, Threads: threads, StartsEarly: true}
	return m.runner.Launch(module, l, arguments...)
}

func (m *DeviceMap) inOneWarp(name string, arguments ...any) runner.Task {
	l := gpu.Launch{Name: name, Label: "type", Blocks: 1, Threads: 32, StartsEarly: true}
	return m.runner.Launch(module, l, arguments...)
}
