package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/stage/tile"
)

// kernels plan a recipe's tasks.
type kernels struct {
	*runner.Runner
	limits *limits.Limits
	tables roles.Tables // nil unless the coder is fitted
	header []byte
}

// runsOnDevice reports whether any of the recipe's work can be done on a GPU. A tiled predictor or a coder that lacks
// kernels runs on the CPU between those of the others, but the rest have no such place to stop.
func (r Recipe) runsOnDevice(job codec.Job) bool {
	if r.transforms() {
		return false
	}
	if _, ok := r.Fitter.(roles.DeviceFitter); r.Fitter != nil && (!ok || !r.describeCoder().builtIn) {
		return false
	}
	if r.Grid.Components() > 1 {
		return r.Fused.Module != nil && job.Type == codec.Float32 // GOSZ_VECTOR_KERNELS has no others.
	}
	if r.ClosedLoop == nil {
		return true
	}
	// Only fused kernels know which segment's table a tile needs.
	_, accelerated := r.ClosedLoop.(roles.Accelerated)
	hasTables := r.Fitter == nil || r.Fused.Module != nil
	return accelerated && hasTables && fitsDevice(r.ClosedLoop.Layout(job.Type, job.Shape))
}

func newKernels(device *gpu.Device, job codec.Job) *kernels {
	r := runner.New(device, job)
	return &kernels{Runner: r, limits: limits.ForCodec(r), header: r.HeaderBytes(job.Header())}
}

// allocTables returns where the first of a fitted coder's tables is, and the bytes from each to the next.
func (k *kernels) allocTables(r Recipe, count int) (first gpu.Ptr, stride int) {
	fitter, ok := r.Fitter.(roles.DeviceFitter)
	if !ok {
		return 0, 0
	}
	tables, err := fitter.NewTables(k.Device, count)
	if k.Fail(err); err != nil {
		return 0, 0
	}
	k.tables = tables
	k.Hold(tables)
	return tables.Stored()
}

func (k *kernels) fitTables(_ runner.Call, s gpu.Stream) error { return k.tables.Fit(s) }

// loadTables returns the task that loads the tables at one place in a frame, whose ends are listed at another.
func (k *kernels) loadTables(tablesAt, endsAt int) runner.Task {
	return func(c runner.Call, s gpu.Stream) error {
		// A frame that is too short to have tables is stored verbatim, or else fails in the next kernel.
		if tablesAt > c.Frame.Size {
			return nil
		}
		return k.tables.Load(c.Frame.Slice(tablesAt, c.Frame.Size), c.Frame.Ptr+gpu.Ptr(endsAt), s)
	}
}

// onTiles describes a launch that has a thread for each block of a tile.
func onTiles(label, name string, tiles int) gpu.Launch {
	return gpu.Launch{Name: name, Label: label, Blocks: tiles, Threads: tile.Blocks}
}
