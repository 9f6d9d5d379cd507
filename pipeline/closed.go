package pipeline

import (
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload/closedloop"
	"github.com/gosz/gosz/stage/scan"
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
		header      [codec.MaxHeaderSize]byte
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

// closedArguments are the parameters of GOSZ_CLOSED_KERNEL.
type closedArguments struct {
	call
	plan                                  gpu.Ptr
	headerWords, settingWords, arrayWords uint64
	limits, codes, slots, tables          gpu.Ptr
	state, scratch, staging               gpu.Ptr
}

// launcher returns the task that runs a kernel with those parameters.
func (a closedArguments) launcher(kernel *gpu.Kernel, blocks, threads int) task {
	return func(c call, s gpu.Stream) error {
		a.call = c
		return kernel.Launch(s, blocks, threads, raw.Arguments(&a)...)
	}
}

// allocClosedLoop allocates all that the kernels share, and returns their parameters.
func (k *kernels) allocClosedLoop(r Recipe, job codec.Job, own segments.Launches) (closedArguments, error) {
	layout := r.ClosedLoop.Layout(job.Type, job.Shape)
	tables, stride, err := k.allocTables(r, len(layout.Lengths))
	if err != nil {
		return closedArguments{}, err
	}
	plan := closedPlan{layout: layoutOnDevice(layout, stride)}
	copy(plan.header[:], k.header)

	size := 0
	reserve := func(bytes int) gpu.Ptr {
		const alignment = 256
		at := size
		size += (bytes + alignment - 1) / alignment * alignment
		return gpu.Ptr(at)
	}
	reserve(int(unsafe.Sizeof(plan)))
	stateAt := reserve(len(own.State))
	start := make([]byte, size)
	copy(start, raw.BytesOf(&plan))
	copy(start[stateAt:], own.State)
	codesAt, slotsAt := reserve(2*layout.Tiles()*tile.Len), reserve(layout.Tiles()*scan.SlotSize)
	scratchAt := reserve(own.ScratchSize)
	memory, err := k.alloc(start, size)
	return closedArguments{
		plan: memory.Ptr, headerWords: uint64(len(k.header) / 4), settingWords: uint64(layout.SettingsSize / 4),
		arrayWords: uint64(job.Shape.Len() * job.Type.Size() / 4), limits: k.limits.Ptr(), tables: tables,
		codes: memory.Ptr + codesAt, slots: memory.Ptr + slotsAt,
		state: memory.Ptr + stateAt, scratch: memory.Ptr + scratchAt,
	}, err
}

// planClosedLoop makes the tasks of a recipe whose closed-loop predictor has kernels.
func (k *kernels) planClosedLoop(r Recipe, job codec.Job) error {
	layout := r.ClosedLoop.Layout(job.Type, job.Shape)
	own := r.ClosedLoop.(segments.Accelerated).Kernels(job.Type, job.Shape)
	arguments, err := k.allocClosedLoop(r, job, own)
	if err != nil {
		return err
	}
	tiles, coding, backEnd := layout.Tiles(), r.describeCoder(), r.Fused
	var g *staging
	if backEnd.Module == nil {
		if g, err = k.newStaging(tile.Flat(tiles * tile.Len)); err != nil {
			return err
		}
		arguments.staging, backEnd = g.at, KernelSet{Module: module, Name: "segments"}
	}
	launches := func(list []segments.Launch) (tasks []task) {
		for _, l := range list {
			tasks = append(tasks, arguments.launcher(k.find(own.Module, l.Label, l.Name), l.Blocks, l.Threads))
		}
		return tasks
	}
	launch := func(label, role string, blocks int) task {
		return arguments.launcher(k.find(backEnd.Module, label, backEnd.Name+"_"+role), blocks, tile.Blocks)
	}
	typed := func(role string) task { return launch("code", role+"_"+job.Type.String(), tiles) }

	k.encode = append(k.encode, launches(own.Predict)...)
	k.steps = []codec.Step{{Stages: r.describePredictor().name}, {Stages: coding.name}}
	if k.tables != nil {
		endsAt := len(k.header) + 4 + layout.SettingsSize
		k.encode = append(k.encode, launch("histogram", "sample", len(layout.Lengths)*closedloop.MaxSamples),
			k.fitTables)
		k.decode = append(k.decode, k.loadTables(endsAt+4*closedloop.HeadWords(layout), endsAt))
	}
	if g == nil {
		k.decode = append(k.decode, typed("decode"))
	} else {
		coder := g.stage(coding.alone, "code", g.hostCoder(r))
		k.encode = append(k.encode, launch("code", "stage", tiles), coder.forward)
		k.decode = append(k.decode, g.skipAll, typed("decode"), coder.inverse, typed("restore_decode"))
		k.steps[1] = coding.step()
	}
	finish := launch("code", "finish", min(tiles, 8*k.device.Info().Multiprocessors))
	k.encode = append(k.encode, typed("encode"), k.thenSeal(finish))
	k.decode = append(append(k.decode, launches(own.Restore)...), k.checkSum)
	return k.failure
}

// thenSeal returns the task that ends a payload, and then adds the frame's trailer.
func (k *kernels) thenSeal(finish task) task {
	return func(c call, s gpu.Stream) error {
		open := c
		open.result = k.limits.OpenResult()
		if err := finish(open, s); err != nil {
			return err
		}
		return k.limits.Seal(c.buffer(), c.result, s)
	}
}

func (k *kernels) checkSum(c call, s gpu.Stream) error {
	return k.limits.Check(c.buffer(), c.result, s)
}
