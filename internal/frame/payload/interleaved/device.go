package interleaved

import (
	"cmp"
	_ "embed"
	"errors"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/stage/ans"
)

//go:embed interleaved.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "interleaved.cu")

// Launches are a predictor's kernels, from GOSZ_INTERLEAVED_KERNEL. Those that encode also add the range of the
// ordinary values to the trailer, and those that decode clamp to it.
type Launches struct {
	Module         *gpu.Module
	Encode, Decode []Launch
	State          []byte // what the kernels find at `state` before the first call
	ScratchSize    int
}

// A Launch is a kernel and its grid.
type Launch struct {
	Name            string
	Label           string // for profiles
	Blocks, Threads int
	Item            int
}

// maxLen keeps the kernels' counts and places within 32 bits. An archive's chunks are far smaller.
const maxLen = 1 << 30

const threads, recordSize, fillSetSize = 256, 4 * (1 + records.MaxWords), 8 << 10

// plan is Plan in interleaved.cuh.
type plan struct {
	header                                                              [codec.MaxHeaderSize]byte
	headerWords, streams, streamLen, tableRecords, recordCount, isCoded uint32
	arrayWords, room                                                    uint64
	symbols, wide, halvesFrom, starts, counts, shares, records          gpu.Ptr
	builtins, fillSet                                                   gpu.Ptr
}

// arguments are the parameters of GOSZ_INTERLEAVED_KERNEL.
type arguments struct {
	array, frame                 gpu.Ptr
	capacity                     uint64
	result                       gpu.Ptr
	plan, limits, state, scratch gpu.Ptr
	item                         uint64
}

type step struct {
	Launch
	kernel *gpu.Kernel
}

type kernels struct {
	device         *gpu.Device
	limits         *limits.Limits
	memory         gpu.Buffer
	arguments      arguments
	encode, decode []step
	stages         string
}

// NewKernels allocates a workspace of four to five times the array.
func (c Codec) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	if isAdaptive(job.Options) {
		return nil, codec.ErrNoKernels
	}
	predictorFor := func(shape codec.Shape) Predictor { return c.Predictor(shape, job.Options) }
	return NewKernels(device, job, c.Stages, predictorFor)
}

// NewKernels is [Codec.NewKernels] for a chain.
func NewKernels(
	device *gpu.Device, job codec.Job, stages string, predictorFor func(codec.Shape) Predictor,
) (codec.Kernels, error) {
	if job.Shape.Len() == 0 || job.Shape.Len() > maxLen {
		return nil, codec.ErrNoKernels
	}
	predictor := predictorFor(job.Shape)
	own, ok := predictor.Launches(job.Type)
	if !ok {
		return nil, codec.ErrNoKernels
	}
	limits, err := job.NewLimits(device)
	if err != nil {
		return nil, err
	}
	k := &kernels{device: device, limits: limits, stages: stages}
	if err := cmp.Or(k.alloc(job, predictor.Sizes(), own), k.find(job, predictor.Sizes(), own)); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *kernels) alloc(job codec.Job, sizes Sizes, own Launches) error {
	header, err := job.Header().Append(nil)
	if err != nil {
		return err
	}
	valueSize, symbols := job.Type.Size(), sizes.Streams*sizes.StreamLen
	p := plan{
		headerWords: uint32(len(header) / 4), streams: uint32(sizes.Streams), streamLen: uint32(sizes.StreamLen),
		tableRecords: uint32(sizes.tableRecords()), recordCount: uint32(sizes.tableRecords() + sizes.ModelRecords),
		arrayWords: uint64(job.Shape.Len() * valueSize / 4),
		room:       uint64(sizes.StreamLen*(1+valueSize/2) + 2*ans.Lanes + 2),
	}
	copy(p.header[:], header)
	a := &k.arguments
	parts := []struct {
		address *gpu.Ptr
		size    int
		start   []byte
	}{
		{&a.plan, int(unsafe.Sizeof(p)), raw.BytesOf(&p)},
		{&a.state, len(own.State), own.State},
		{&p.builtins, int(unsafe.Sizeof(ans.Builtins{})), raw.BytesOf(ans.TheBuiltins())},
		{&p.fillSet, fillSetSize, nil},
		{&p.counts, 4 * 32 * sizes.Contexts, nil},
		{&p.shares, 4 * 32 * sizes.Contexts, nil},
		{&p.records, recordSize * int(p.recordCount), nil},
		{&p.halvesFrom, 8 * sizes.Streams, nil},
		{&p.starts, 8 * (sizes.Streams + 1), nil},
		{&p.symbols, 4 * symbols, nil},
		{&p.wide, valueSize * symbols, nil},
		{&a.scratch, max(own.ScratchSize, 2*int(p.room)*sizes.Streams), nil},
	}
	const alignment = 256
	size := 0
	for _, part := range parts {
		*part.address = gpu.Ptr(size)
		size += parallel.Count(part.size, alignment) * alignment
	}
	start := make([]byte, p.fillSet)
	if k.memory, err = k.device.AllocWith(nil, size); err != nil {
		return err
	}
	for _, part := range parts {
		*part.address += k.memory.Ptr
	}
	for _, part := range parts {
		if part.start != nil {
			copy(start[*part.address-k.memory.Ptr:], part.start)
		}
	}
	a.limits = k.limits.Ptr()
	return errors.Join(k.device.Upload(k.memory, start, gpu.Stream{}), k.device.Synchronize(gpu.Stream{}))
}

func (k *kernels) find(job codec.Job, sizes Sizes, own Launches) (err error) {
	steps := func(m *gpu.Module, launches ...Launch) (found []step) {
		for _, l := range launches {
			kernels, errFind := k.device.Kernels(m, l.Label, l.Name)
			err = cmp.Or(err, errFind)
			if errFind == nil {
				found = append(found, step{l, kernels[0]})
			}
		}
		return found
	}
	suffix, settles := "_"+job.Type.String(), 0
	if job.Codec.Info().DualQuantization {
		settles = 1
	}
	k.encode = slices.Concat(
		steps(module, Launch{Name: "set_fills" + suffix, Label: "tune", Blocks: 1, Threads: threads}),
		steps(own.Module, own.Encode...),
		steps(module,
			Launch{Name: "count" + suffix, Label: "histogram", Blocks: sizes.Streams, Threads: ans.Lanes},
			Launch{
				Name: "fit_tables", Label: "codebook", Blocks: sizes.tableRecords(), Threads: 32 * ans.ContextsInRecord,
			},
			Launch{Name: "code" + suffix, Label: "code", Blocks: sizes.Streams, Threads: ans.Lanes},
			Launch{Name: "place", Label: "pack", Blocks: 1, Threads: threads},
			Launch{
				Name: "gather_streams" + suffix, Label: "pack", Blocks: sizes.Streams, Threads: threads, Item: settles,
			},
		),
	)
	k.decode = slices.Concat(
		steps(module,
			Launch{Name: "open_frame" + suffix, Label: "pack", Blocks: min(sizes.Streams, 512), Threads: threads},
			Launch{Name: "load_tables", Label: "codebook", Blocks: sizes.tableRecords(), Threads: ans.Lanes},
		),
		steps(own.Module, own.Decode...),
	)
	return err
}

func (k *kernels) run(steps []step, array gpu.Ptr, frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	a := &k.arguments
	a.array, a.frame, a.capacity, a.result = array, frame.Ptr, uint64(frame.Size), result
	for _, step := range steps {
		a.item = uint64(step.Item)
		if err := step.kernel.Launch(s, step.Blocks, step.Threads, raw.Arguments(a)...); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.limits.Update(src, s); err != nil {
		return err
	}
	if err := k.run(k.encode, src, dst, k.limits.OpenResult(), s); err != nil {
		return err
	}
	return k.limits.Seal(dst, result, s)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	if err := k.run(k.decode, dst, src, result, s); err != nil {
		return err
	}
	return k.limits.Check(src, result, s)
}

func (k *kernels) Steps() []codec.Step { return []codec.Step{{Stages: k.stages}} }

// Seals says that the kernels see to the trailer.
func (*kernels) Seals() {}

func (k *kernels) Workspace() int { return k.memory.Size + k.limits.Workspace() }

func (k *kernels) Close() error { return errors.Join(k.device.Free(k.memory), k.limits.Close()) }
