package pointwise

import (
	_ "embed"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
)

//go:embed pointwise.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "pointwise.cu")

// These are kThreads and kPerThread in pointwise.cu.
const threads, perThread = 256, 16

const label = "point-wise"

// workspace is Workspace in pointwise.cu.
type workspace[M any] struct {
	seal [limits.SealSize]byte
	m    M
}

// Around puts the map around a runner's tasks, which then get numbers in place of values. It also puts the range of
// the values in the trailer of the numbers' frame, and clamps to that.
func (m *Map) Around(r *runner.Runner) { around(r, *m, "") }

// Around is as [Map.Around].
func (m *Floored) Around(r *runner.Runner) { around(r, *m, "_floored") }

func around[M any](r *runner.Runner, m M, kind string) {
	var own, numbers gpu.Ptr
	n, suffix := r.Job.Shape.Len(), kind+"_"+r.Job.Type.String()
	r.Carve(
		runner.Part{At: &own, Start: raw.BytesOf(&workspace[M]{m: m})},
		runner.Part{At: &numbers, Size: n * r.Job.Type.Size()},
	)
	onArray := func(name string) gpu.Launch {
		return gpu.Launch{Name: name + suffix, Label: label, Blocks: n/(threads*perThread) + 1, Threads: threads}
	}
	putRange := gpu.Launch{Name: "put_range", Label: label, Blocks: 1, Threads: 32}
	r.Encoding = runner.Tasks{
		r.Launch(module, onArray("forward"), own, numbers, runner.Array, n),
		r.Encoding.On(numbers),
		r.Launch(module, putRange, own, runner.Frame, runner.Result),
	}
	r.Decoding = append(r.Decoding,
		r.Launch(module, onArray("inverse"), own, runner.Array, n, runner.Frame, runner.Capacity))
}
