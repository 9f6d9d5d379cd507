package pipeline

import (
	"errors"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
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

	// GOSZ_PARAMETERS in pipeline.cuh. Each call sets the first four.
	arguments []uint64
}

// NewKernels loads the recipe's kernels and allocates their workspace, which is about 0.1% of the array.
func (c Codec) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	recipe := c.Recipe(job.Shape, job.Options)
	header, err := job.Header().Append(nil)
	if err != nil {
		return nil, err
	}
	k := &kernels{device: device, tiles: recipe.Grid.Tiles()}
	if k.encode, err = device.Kernel(recipe.Module, recipe.Kernel+"_encode_"+job.Type.String()); err != nil {
		return nil, err
	}
	if k.decode, err = device.Kernel(recipe.Module, recipe.Kernel+"_decode_"+job.Type.String()); err != nil {
		return nil, err
	}
	if k.limits, err = survey.NewLimits(device, job); err != nil {
		return nil, err
	}
	if k.workspace, err = device.AllocWith(header, headerRoom+k.tiles*scan.SlotSize); err != nil {
		return nil, errors.Join(err, k.limits.Close())
	}
	// Prefetching further than about 32 KiB for each multiprocessor pushes data out of the cache before its turn.
	ahead := device.Info().Multiprocessors * 4 / job.Type.Size()
	k.arguments = []uint64{4: uint64(k.workspace.Ptr), uint64(len(header) / 4), uint64(k.limits.Ptr()), recipe.Option}
	k.arguments = append(k.arguments, recipe.Grid.KernelArguments(ahead)...)
	return k, nil
}

func (k *kernels) launch(kernel *gpu.Kernel, array gpu.Ptr, frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	copy(k.arguments, []uint64{uint64(array), uint64(frame.Ptr), uint64(frame.Size), uint64(result)})
	return kernel.Launch(s, k.tiles, tile.Blocks, k.arguments...)
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.limits.Update(src, s); err != nil {
		return err
	}
	return k.launch(k.encode, src, dst, result, s)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	return k.launch(k.decode, dst, src, result, s)
}

func (k *kernels) Workspace() int { return k.workspace.Size + k.limits.Workspace() }

func (k *kernels) Close() error { return errors.Join(k.device.Free(k.workspace), k.limits.Close()) }
