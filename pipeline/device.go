package pipeline

import (
	"errors"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/limits"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// A task queues one step of a call.
type task func(s gpu.Stream) error

// kernels run a recipe as a list of tasks each way.
type kernels struct {
	device     *gpu.Device
	limits     *limits.Limits
	tables     *huffman.Tables // nil unless the recipe has a codebook
	memory     []gpu.Buffer
	tiles      int
	headerSize int

	encode, decode []task
	steps          []codec.Step
	batched        []*gpu.Kernel // nil unless many arrays can go in one launch

	// GOSZ_PARAMETERS in pipeline.cuh. Each call sets the first four.
	arguments []uint64
}

const resultArgument, optionArgument = 3, 8

// NewKernels loads the recipe's kernels and allocates their workspace. For fused kernels that is 0.1% of the array, and
// 19 KiB for a codebook. Stages that run alone pass their results through 12 bytes a value.
func (c Codec) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	recipe := c.Recipe(job.Shape, job.Options)
	limits, err := job.NewLimits(device)
	if err != nil {
		return nil, err
	}
	k := &kernels{device: device, limits: limits, tiles: recipe.Grid.Tiles()}
	if err = k.prepare(recipe, job); err == nil && recipe.Fused.Module != nil {
		err = k.fuse(recipe, job)
	} else if err == nil {
		err = k.stage(recipe, job.Type)
	}
	if err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *kernels) prepare(recipe Recipe, job codec.Job) error {
	header, err := job.Header().Append(nil)
	if err != nil {
		return err
	}
	k.headerSize = len(header)
	workspace, err := k.device.AllocWith(header, codec.MaxHeaderSize+k.tiles*scan.SlotSize)
	if err != nil {
		return err
	}
	k.memory = append(k.memory, workspace)
	var tables gpu.Ptr
	if recipe.Huffman != nil {
		if k.tables, err = recipe.Huffman.OnDevice(k.device, 1); err != nil {
			return err
		}
		tables = k.tables.Memory().Ptr
	}
	// Prefetching further than about 32 KiB for each multiprocessor pushes data out of the cache before its turn.
	ahead := k.device.Info().Multiprocessors * 4 / job.Type.Size()
	sizes := uint64(len(header)/4) | uint64(k.tiles)<<32
	k.arguments = []uint64{4: uint64(workspace.Ptr), sizes, uint64(k.limits.Ptr()), uint64(tables), recipe.Fused.Option}
	k.arguments = append(k.arguments, recipe.Grid.KernelArguments(ahead)...)
	return nil
}

// launcher returns the task that runs a kernel with GOSZ_PARAMETERS.
func (k *kernels) launcher(kernel *gpu.Kernel, blocks int) task {
	return func(s gpu.Stream) error { return kernel.Launch(s, blocks, tile.Blocks, k.arguments...) }
}

func (k *kernels) fuse(recipe Recipe, job codec.Job) error {
	name := func(role string) string { return recipe.Fused.Name + "_" + role + "_" + job.Type.String() }
	found, err := k.device.Kernels(recipe.Fused.Module, "fused", name("encode"), name("decode"))
	if err != nil {
		return err
	}
	if k.tables != nil {
		sample, err := k.device.Kernels(recipe.Fused.Module, "histogram", name("sample"))
		if err != nil {
			return err
		}
		k.encode = []task{k.launcher(sample[0], samples(k.tiles)), k.tables.Fit}
	}
	k.encode, k.decode = append(k.encode, k.launcher(found[0], k.tiles)), []task{k.launcher(found[1], k.tiles)}
	k.steps = []codec.Step{{Stages: "quantize+" + recipe.predictorName() + "+" + recipe.coderName()}}
	if recipe.Batches && job.Bound.Mode == codec.Absolute {
		k.batched, err = k.device.Kernels(recipe.Fused.Module, "fused", name("batch_encode"), name("batch_decode"))
	}
	return err
}

func (k *kernels) run(tasks []task, array gpu.Ptr, frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	copy(k.arguments, []uint64{uint64(array), uint64(frame.Ptr), uint64(frame.Size), uint64(result)})
	for _, task := range tasks {
		if err := task(s); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.limits.Update(src, s); err != nil {
		return err
	}
	return k.run(k.encode, src, dst, result, s)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	// The codebook ends where the first entry says that its tile starts. A frame too short for its index fails below.
	if body := k.headerSize + 8*(k.tiles+1); k.tables != nil && body <= src.Size {
		if err := k.tables.Load(src.Slice(body, src.Size), src.Ptr+gpu.Ptr(k.headerSize), s); err != nil {
			return err
		}
	}
	return k.run(k.decode, dst, src, result, s)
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
		size += k.tables.Memory().Size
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
