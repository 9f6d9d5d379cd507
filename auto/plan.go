package auto

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// slabSize is the most bytes that the candidates are tried on. Their workspaces come to some fifteen times that.
const slabSize = 16 << 20

// kernels choose anew in each call, so a frame depends on its array alone. That makes their calls wait.
type kernels struct {
	device     *gpu.Device
	job        codec.Job
	candidates []codec.Codec

	trials []*codec.Plan // for a slab from the middle of the array, which needs no copy
	offset int           // of the slab
	room   gpu.Buffer    // for its frames
	chosen *codec.Plan   // the last that was needed for a whole array; nil before the first call
}

func (c *chooser) NewChoosingKernels(device *gpu.Device, job codec.Job) (_ codec.Kernels, err error) {
	k := &kernels{device: device, job: job, candidates: c.candidates}
	defer func() {
		if err != nil {
			err = errors.Join(err, k.Close())
		}
	}()
	slabs := archive.Header{Type: job.Type, Shape: job.Shape, Split: archive.SplitFor(job.Type, job.Shape, slabSize)}
	job.Shape, k.offset = slabs.Chunk((slabs.Chunks() - 1) / 2)
	for _, job.Codec = range c.candidates {
		trial, err := codec.NewPlan(device, job)
		if err != nil {
			return nil, err
		}
		k.trials = append(k.trials, trial)
	}
	k.room, err = device.Alloc(codec.MaxFrameSize(job.Type, job.Shape))
	return k, err
}

// use makes the chosen plan that of a codec with some options.
func (k *kernels) use(c codec.Codec, options codec.Options) (err error) {
	job := k.job
	job.Codec, job.Options = c, options
	if k.chosen != nil && k.chosen.Job().Equal(job) {
		return nil
	}
	if k.chosen != nil {
		err = k.chosen.Close()
		k.chosen = nil
	}
	if err == nil {
		k.chosen, err = codec.NewPlan(k.device, job)
	}
	return err
}

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) (err error) {
	sizes := make([]int, len(k.trials))
	for i, trial := range k.trials {
		slab := gpu.Buffer{Ptr: src + gpu.Ptr(k.offset), Size: trial.ArraySize()}
		if sizes[i], err = trial.Compress(k.room, slab, s); err != nil {
			return err
		}
	}
	best := k.trials[slices.Index(sizes, slices.Min(sizes))].Job()
	if err := k.use(best.Codec, best.Options); err != nil {
		return err
	}
	array := gpu.Buffer{Ptr: src, Size: k.chosen.ArraySize()}
	return k.chosen.CompressAsync(dst, array, gpu.Buffer{Ptr: result, Size: codec.ResultSize}, s)
}

func (k *kernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	start := make([]byte, min(src.Size, codec.MaxHeaderSize))
	if err := k.device.Download(start, src, s); err != nil {
		return err
	}
	header, _, err := codec.ParseHeader(start)
	if err != nil {
		return err
	}
	job, err := header.Job(func(name string) (codec.Codec, error) {
		if c := named(k.candidates, name); c != nil {
			return c, nil
		}
		return nil, fmt.Errorf("%w: the frame's codec, %q, is not one of the candidates", codec.ErrMismatch, name)
	})
	if err != nil {
		return err
	}
	// The trials have "auto" where a frame has the frozen value, and both mean the same to a plan.
	for _, o := range job.Codec.Info().Options {
		if o.Tuned && job.Options[o.Name] == o.Frozen {
			job.Options[o.Name] = o.Default
		}
	}
	if err := k.use(job.Codec, job.Options); err != nil {
		return err
	}
	array := gpu.Buffer{Ptr: dst, Size: k.chosen.ArraySize()}
	return k.chosen.DecompressAsync(array, src, gpu.Buffer{Ptr: result, Size: codec.ResultSize}, s)
}

func (k *kernels) Steps() []codec.Step {
	return []codec.Step{{Stages: "choose", OnHost: true}, {Stages: "the chosen codec"}}
}

func (k *kernels) plans() []*codec.Plan {
	return slices.DeleteFunc(append(slices.Clone(k.trials), k.chosen), func(p *codec.Plan) bool { return p == nil })
}

func (k *kernels) Workspace() int {
	size := k.room.Size
	for _, plan := range k.plans() {
		size += plan.Workspace()
	}
	return size
}

func (k *kernels) Close() (err error) {
	for _, plan := range k.plans() {
		err = cmp.Or(plan.Close(), err)
	}
	return errors.Join(err, k.device.Free(k.room))
}
