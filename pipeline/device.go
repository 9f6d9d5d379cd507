package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/scan"
	"github.com/gosz/gosz/stage/survey"
	"github.com/gosz/gosz/stage/tile"
)

// headerRoom is the bytes of the workspace that hold the plan's header, ahead of the look-back's slots.
const headerRoom = 384

type kernels struct {
	device         *gpu.Device
	encode, decode *gpu.Kernel
	limits         *survey.Limits
	workspace      gpu.Buffer
	tiles          int
	headerSize     int

	sample *gpu.Kernel     // nil unless the recipe has a codebook
	tables *huffman.Tables // likewise

	// GOSZ_PARAMETERS in pipeline.cuh. Each call sets the first four.
	arguments []uint64
}

// NewKernels loads the recipe's kernels and allocates their workspace: 0.1% of the array, and 19 KiB for a codebook.
func (c Codec) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	recipe := c.Recipe(job.Shape, job.Options)
	if recipe.Module == nil {
		return nil, fmt.Errorf("%w: the recipe of %s has no kernels", gpu.ErrUnavailable, c.Description.Name)
	}
	header, err := job.Header().Append(nil)
	if err != nil {
		return nil, err
	}
	k := &kernels{device: device, tiles: recipe.Grid.Tiles(), headerSize: len(header)}
	if k.limits, err = survey.NewLimits(device, job); err != nil {
		return nil, err
	}
	if err := k.prepare(recipe, job.Type, header); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *kernels) prepare(recipe Recipe, t codec.Type, header []byte) (err error) {
	find := func(role string) (*gpu.Kernel, error) {
		return k.device.Kernel(recipe.Module, recipe.Kernel+"_"+role+"_"+t.String())
	}
	if k.encode, err = find("encode"); err != nil {
		return err
	}
	if k.decode, err = find("decode"); err != nil {
		return err
	}
	if k.workspace, err = k.device.AllocWith(header, headerRoom+k.tiles*scan.SlotSize); err != nil {
		return err
	}
	var tables gpu.Ptr
	if recipe.Huffman != nil {
		if k.sample, err = find("sample"); err != nil {
			return err
		}
		if k.tables, err = recipe.Huffman.OnDevice(k.device, 1); err != nil {
			return err
		}
		tables = k.tables.Memory().Ptr
	}
	// Prefetching further than about 32 KiB for each multiprocessor pushes data out of the cache before its turn.
	ahead := k.device.Info().Multiprocessors * 4 / t.Size()
	sizes := uint64(len(header)/4) | uint64(k.tiles)<<32
	k.arguments = []uint64{4: uint64(k.workspace.Ptr), sizes, uint64(k.limits.Ptr()), uint64(tables), recipe.Option}
	k.arguments = append(k.arguments, recipe.Grid.KernelArguments(ahead)...)
	return nil
}

func (k *kernels) bind(array gpu.Ptr, frame gpu.Buffer, result gpu.Ptr) {
	copy(k.arguments, []uint64{uint64(array), uint64(frame.Ptr), uint64(frame.Size), uint64(result)})
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	k.bind(src, dst, result)
	if err := k.limits.Update(src, s); err != nil {
		return err
	}
	if k.tables != nil {
		if err := cmp.Or(k.sample.Launch(s, min(k.tiles, maxSamples), tile.Blocks, k.arguments...), k.tables.Fit(s)); err != nil {
			return err
		}
	}
	return k.encode.Launch(s, k.tiles, tile.Blocks, k.arguments...)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	k.bind(dst, src, result)
	// The codebook ends where the first entry says that its tile starts. A frame too short for its index fails below.
	if body := k.headerSize + 8*(k.tiles+1); k.tables != nil && body <= src.Size {
		if err := k.tables.Load(src.Slice(body, src.Size), src.Ptr+gpu.Ptr(k.headerSize), s); err != nil {
			return err
		}
	}
	return k.decode.Launch(s, k.tiles, tile.Blocks, k.arguments...)
}

func (k *kernels) Workspace() int {
	size := k.workspace.Size + k.limits.Workspace()
	if k.tables != nil {
		size += k.tables.Memory().Size
	}
	return size
}

func (k *kernels) Close() error {
	err := errors.Join(k.device.Free(k.workspace), k.limits.Close())
	if k.tables != nil {
		err = errors.Join(err, k.tables.Close())
	}
	return err
}
