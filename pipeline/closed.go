package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/payload/closedloop"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/internal/stage/scan"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/tile"
)

const maxSegments, maxLattices, maxSettingWords = 16, 40, 16

// These are Lattice and Layout in segments.cuh, and ClosedPlan in closed.cuh.
type (
	deviceLattice struct {
		start, origin   uint64
		counts, strides [3]uint64
	}
	deviceLayout struct {
		lengths                          [maxSegments]uint64
		firstTiles                       [maxSegments + 1]uint32
		count, latticeCount, tableStride uint32
		lattices                         [maxLattices]deviceLattice
	}
	closedPlan struct {
		layout      deviceLayout
		header      [wire.MaxHeaderSize]byte
		streamWords uint64
		settings    [maxSettingWords]uint32
	}
)

func fitsDevice(l segments.Layout) bool {
	return len(l.Lengths) <= maxSegments && len(l.Lattices) <= maxLattices && l.SettingsSize <= 4*maxSettingWords
}

func layoutOnDevice(l segments.Layout, tableStride int) deviceLayout {
	d := deviceLayout{
		count: uint32(len(l.Lengths)), latticeCount: uint32(len(l.Lattices)), tableStride: uint32(tableStride),
	}
	for i, length := range l.Lengths {
		d.lengths[i] = uint64(length)
	}
	firstTiles := l.FirstTiles()
	for i := range d.firstTiles {
		d.firstTiles[i] = uint32(firstTiles[min(i, len(l.Lengths))])
	}
	for i, lattice := range l.Lattices {
		to := &d.lattices[i]
		to.start, to.origin = uint64(lattice.Start), uint64(lattice.Origin)
		for axis := range to.counts {
			to.counts[axis], to.strides[axis] = uint64(lattice.Counts[axis]), uint64(lattice.Strides[axis])
		}
	}
	return d
}

// closedArguments are the parameters of GOSZ_CLOSED_KERNEL, after the fields of the call.
type closedArguments struct {
	plan                                  gpu.Ptr
	headerWords, settingWords, arrayWords uint64
	limits, codes, slots, tables          gpu.Ptr
	state, scratch, staging               gpu.Ptr
}

// allocClosedLoop allocates all that the kernels share, and returns their parameters.
func (k *kernels) allocClosedLoop(r Recipe, layout segments.Layout, own roles.Launches) closedArguments {
	tables, stride := k.allocTables(r, len(layout.Lengths))
	plan := closedPlan{layout: layoutOnDevice(layout, stride)}
	copy(plan.header[:], k.header)
	a := closedArguments{
		headerWords: uint64(len(k.header) / 4), settingWords: uint64(layout.SettingsSize / 4),
		arrayWords: uint64(k.Job.Shape.Len() * k.Job.Type.Size() / 4), limits: k.limits.Ptr(), tables: tables,
	}
	k.Carve([]runner.Part{
		{At: &a.plan, Start: raw.BytesOf(&plan)},
		{At: &a.state, Start: own.State},
		{At: &a.codes, Size: 2 * layout.Tiles() * tile.Len},
		{At: &a.slots, Size: layout.Tiles() * scan.SlotSize},
		{At: &a.scratch, Size: own.ScratchSize},
	}...)
	return a
}

// planClosedLoop makes the tasks of a recipe whose closed-loop predictor has kernels.
func (k *kernels) planClosedLoop(r Recipe) {
	layout := r.ClosedLoop.Layout(k.Job.Type, k.Job.Shape)
	own := r.ClosedLoop.(roles.Accelerated).Kernels(k.Job.Type, k.Job.Shape)
	arguments := k.allocClosedLoop(r, layout, own)
	tiles, coding, backEnd := layout.Tiles(), r.describeCoder(), r.Fused
	var g *staging
	if backEnd.Module == nil {
		g = k.newStaging(tile.Flat(tiles * tile.Len))
		arguments.staging, backEnd = g.at, KernelSet{Module: module, Name: "segments"}
	}
	predictor := func(list []gpu.Launch) (tasks runner.Tasks) {
		for _, l := range list {
			tasks = append(tasks, k.Launch(own.Module, l, runner.Fields, raw.Arguments(&arguments)))
		}
		return tasks
	}
	launch := func(label, role string, blocks int) runner.Task {
		l := onTiles(label, backEnd.Name+"_"+role, blocks)
		return k.Launch(backEnd.Module, l, runner.Fields, raw.Arguments(&arguments))
	}
	typed := func(role string) runner.Task { return launch("code", role+"_"+k.Job.Type.String(), tiles) }

	k.Encoding = append(k.Encoding, predictor(own.Predict)...)
	k.Stages = []codec.Step{{Stages: r.describePredictor().name}, {Stages: coding.name}}
	if k.tables != nil {
		endsAt := len(k.header) + 4 + layout.SettingsSize
		sample := launch("histogram", "sample", len(layout.Lengths)*closedloop.MaxSamples)
		k.Encoding = append(k.Encoding, sample, k.fitTables)
		k.Decoding = append(k.Decoding, k.loadTables(endsAt+4*closedloop.HeadWords(layout), endsAt))
	}
	if g == nil {
		k.Decoding = append(k.Decoding, k.readOr(typed("decode"), backEnd, tiles, &arguments))
	} else {
		coder := g.stage(coding.alone, "code", g.hostCoder(r))
		k.Encoding = append(k.Encoding, launch("code", "stage", tiles), coder.forward)
		k.Decoding = append(k.Decoding, g.skipAll, typed("decode"), coder.inverse, typed("restore_decode"))
		k.Stages[1] = coding.step()
	}
	const resident = 8 // blocks, which fill a multiprocessor
	finish := launch("code", "finish", min(tiles, resident*k.Device.Info().Multiprocessors))
	k.Encoding = append(k.Encoding, typed("encode"), k.limits.Seal(finish))
	k.Decoding = append(append(k.Decoding, predictor(own.Restore)...), k.limits.Check())
}

// readOr returns a task that decodes a small frame of a large array by the back end's reader, if it has one.
func (k *kernels) readOr(decode runner.Task, backEnd KernelSet, tiles int, arguments *closedArguments) runner.Task {
	var threads uint32
	_, err := k.Device.Constant(backEnd.Module, backEnd.Name+"_read_threads", raw.BytesOf(&threads))
	k.Fail(err)
	n := k.Job.Shape.Len()
	if threads == 0 || n < roles.LargeLen {
		return decode
	}
	l := onTiles("code", backEnd.Name+"_read_"+k.Job.Type.String(), tiles)
	l.Threads = int(threads)
	read := k.Launch(backEnd.Module, l, runner.Fields, raw.Arguments(arguments))
	return func(c runner.Call, s gpu.Stream) error {
		if 8*c.Frame.Size <= roles.SparseBits*n {
			return read(c, s)
		}
		return decode(c, s)
	}
}
