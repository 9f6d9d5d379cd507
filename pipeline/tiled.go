package pipeline

import (
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/payload/tiled"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// tiledWorkspace is Workspace in layout.cuh, up to the look-back's slots.
type tiledWorkspace struct {
	header     [wire.MaxHeaderSize]byte
	trusted, _ uint64
}

// tiledArguments are GOSZ_PARAMETERS in pipeline.cuh, after the fields of the call.
type tiledArguments struct {
	workspace          gpu.Ptr
	headerWords, tiles uint32
	limits, table      gpu.Ptr
	elementMap         gpu.Ptr // for kernels that take over the type map or the log map
	option             uint64
	grid               tile.GridArguments
}

// launch returns the task that runs a kernel with those parameters.
func (k *kernels) launch(m *gpu.Module, l gpu.Launch, a tiledArguments) runner.Task {
	return k.Launch(m, l, runner.Fields, raw.Arguments(&a))
}

// planTiled makes the tasks of a recipe that starts with dual quantization.
func (k *kernels) planTiled(r Recipe) {
	tiles, start := r.Grid.Tiles(), tiledWorkspace{trusted: optionOf(r.isTrusted())}
	copy(start.header[:], k.header)
	workspace := k.Alloc(raw.BytesOf(&start), int(unsafe.Sizeof(start))+tiles*scan.SlotSize)
	table, _ := k.allocTables(r, 1)
	// Prefetching further than about 32 KiB for each multiprocessor pushes data out of the cache before its turn.
	ahead := k.Device.Info().Multiprocessors * 4 / k.Job.Type.Size()
	arguments := tiledArguments{
		workspace: workspace.Ptr, headerWords: uint32(len(k.header) / 4), tiles: uint32(tiles),
		limits: k.limits.Ptr(), table: table, option: r.Fused.Option, grid: r.Grid.KernelArguments(ahead),
	}
	if k.tables != nil {
		// The table follows the index, and ends where the first entry says that its tile starts.
		k.Decoding = append(k.Decoding, k.loadTables(len(k.header)+8*(tiles+1), len(k.header)))
	}
	if r.Fused.Module == nil {
		k.planStaged(r, arguments)
	} else {
		k.planFused(r, arguments)
	}
}

// planStaged is for a recipe that has no fused kernels.
func (k *kernels) planStaged(r Recipe, arguments tiledArguments) {
	g := k.newStaging(r.Grid)
	arguments.option = uint64(g.at)
	end := func(label, role string) runner.Task {
		name := role + "_" + r.Grid.KernelSuffix() + "_" + k.Job.Type.String()
		return k.launch(module, onTiles(label, name, g.tiles), arguments)
	}
	predicting, coding := r.describePredictor(), r.describeCoder()
	if k.tables != nil {
		coding.alone.Option = uint64(arguments.table)
	}
	predictor := g.stage(predicting.alone, "predict", g.hostPredictor(r))
	coder := g.stage(coding.alone, "code", g.hostCoder(r))

	k.Encoding = append(k.Encoding, end("quantize", "quantize"), predictor.forward)
	if k.tables != nil {
		sample := g.launcher(coding.alone, "histogram", "sample", tiled.Samples(g.tiles))
		k.Encoding = append(k.Encoding, sample, k.fitTables)
	}
	k.Encoding = append(k.Encoding, coder.forward, end("pack", "pack"))
	k.Decoding = append(k.Decoding, g.skipAll, end("pack", "unpack"), coder.inverse, predictor.inverse)
	k.Decoding = append(k.Decoding, end("quantize", "restore"))
	k.Stages = []codec.Step{{Stages: "quantize"}, predicting.step(), coding.step()}
}

func (d description) step() codec.Step {
	return codec.Step{Stages: d.name, OnHost: d.alone.Module == nil}
}
