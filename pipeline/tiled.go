package pipeline

import (
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload/tiled"
	"github.com/gosz/gosz/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// tiledWorkspace is Workspace in layout.cuh, up to the look-back's slots.
type tiledWorkspace struct {
	header     [codec.MaxHeaderSize]byte
	trusted, _ uint64
}

// tiledArguments are GOSZ_PARAMETERS in pipeline.cuh.
type tiledArguments struct {
	call
	workspace          gpu.Ptr
	headerWords, tiles uint32
	limits, table      gpu.Ptr
	elementMap         gpu.Ptr // for kernels that widen or number the values
	option             uint64
	grid               tile.GridArguments
}

// launcher returns the task that runs a kernel with those parameters.
func (a tiledArguments) launcher(kernel *gpu.Kernel, blocks int) task {
	return func(c call, s gpu.Stream) error {
		a.call = c
		return kernel.Launch(s, blocks, tile.Blocks, raw.Arguments(&a)...)
	}
}

// planTiled makes the tasks of a recipe that starts with dual quantization.
func (k *kernels) planTiled(r Recipe, job codec.Job) error {
	tiles, start := r.Grid.Tiles(), tiledWorkspace{trusted: optionOf(r.isTrusted())}
	copy(start.header[:], k.header)
	workspace, err := k.alloc(raw.BytesOf(&start), int(unsafe.Sizeof(start))+tiles*scan.SlotSize)
	if err != nil {
		return err
	}
	table, _, err := k.allocTables(r, 1)
	if err != nil {
		return err
	}
	// Prefetching further than about 32 KiB for each multiprocessor pushes data out of the cache before its turn.
	ahead := k.device.Info().Multiprocessors * 4 / job.Type.Size()
	arguments := tiledArguments{
		workspace: workspace.Ptr, headerWords: uint32(len(k.header) / 4), tiles: uint32(tiles),
		limits: k.limits.Ptr(), table: table, option: r.Fused.Option, grid: r.Grid.KernelArguments(ahead),
	}
	if k.tables != nil {
		// The table follows the index, and ends where the first entry says that its tile starts.
		k.decode = append(k.decode, k.loadTables(len(k.header)+8*(tiles+1), len(k.header)))
	}
	if r.Fused.Module == nil {
		return k.planStaged(r, job, arguments)
	}
	k.planFused(r, job, arguments)
	return k.failure
}

// planStaged is for a recipe that has no fused kernels.
func (k *kernels) planStaged(r Recipe, job codec.Job, arguments tiledArguments) error {
	g, err := k.newStaging(r.Grid)
	if err != nil {
		return err
	}
	arguments.option = uint64(g.at)
	end := func(label, role string) task {
		kernel := k.find(module, label, role+"_"+r.Grid.KernelSuffix()+"_"+job.Type.String())
		return arguments.launcher(kernel, g.tiles)
	}
	predicting, coding := r.describePredictor(), r.describeCoder()
	if k.tables != nil {
		coding.alone.Option = uint64(arguments.table)
	}
	predictor := g.stage(predicting.alone, "predict", g.hostPredictor(r))
	coder := g.stage(coding.alone, "code", g.hostCoder(r))

	k.encode = append(k.encode, end("quantize", "quantize"), predictor.forward)
	if k.tables != nil {
		sample := g.launcher(coding.alone, "histogram", "sample", tiled.Samples(g.tiles))
		k.encode = append(k.encode, sample, k.fitTables)
	}
	k.encode = append(k.encode, coder.forward, end("pack", "pack"))
	k.decode = append(k.decode, g.skipAll, end("pack", "unpack"), coder.inverse, predictor.inverse)
	k.decode = append(k.decode, end("quantize", "restore"))
	k.steps = []codec.Step{{Stages: "quantize"}, predicting.step(), coding.step()}
	return k.failure
}

func (d description) step() codec.Step {
	return codec.Step{Stages: d.name, OnHost: d.alone.Module == nil}
}
