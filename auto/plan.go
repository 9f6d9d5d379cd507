package auto

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/runner"
)

// slabSize is the most bytes that the candidates are tried on. Their workspaces come to some fifteen times that.
const slabSize = 16 << 20

// kernels choose anew in each call, so a frame depends on its array alone. That makes their calls wait.
type kernels struct {
	device     *gpu.Device
	job        codec.Job
	candidates []codec.Codec

	trials []*frame.Plan // for a slab from the middle of the array, which needs no copy
	offset int           // of the slab
	room   gpu.Buffer    // for its frames
	chosen *frame.Plan   // the last that was needed for a whole array; nil before the first call
}

func (c *chooser) PlanChoice(r *runner.Runner) {
	job := r.Job
	k := &kernels{device: r.Device, job: job, candidates: c.candidates}
	r.Adopt(k)
	slabs := archive.Header{Type: job.Type, Shape: job.Shape}.InChunks(slabSize)
	job.Shape, k.offset = slabs.Chunk((slabs.Chunks() - 1) / 2)
	job.KeepMean, job.KeepSigns = false, false // Each trial would wait, and hold two more slabs.
	for _, job.Codec = range c.candidates {
		trial, err := frame.NewPlan(r.Device, job)
		if r.Fail(err); err != nil {
			return
		}
		r.Hold(trial)
		k.trials = append(k.trials, trial)
	}
	k.room = r.Alloc(nil, codec.MaxFrameSize(job.Type, job.Shape))
}

// use makes the chosen plan that of a codec with some options.
func (k *kernels) use(c codec.Codec, options codec.Options) (err error) {
	job := k.job
	job.Codec, job.Options = c, options
	if k.chosen != nil && k.chosen.Job().Equal(job) {
		return nil
	}
	if err = k.Close(); err == nil {
		k.chosen, err = frame.NewPlan(k.device, job)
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
	header, err := frame.DownloadHeader(k.device, src, s)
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
	if err := k.use(job.Codec, job.Options); err != nil {
		return err
	}
	array := gpu.Buffer{Ptr: dst, Size: k.chosen.ArraySize()}
	return k.chosen.DecompressAsync(array, src, gpu.Buffer{Ptr: result, Size: codec.ResultSize}, s)
}

func (k *kernels) Steps() []codec.Step {
	return []codec.Step{{Stages: "choose", OnHost: true}, {Stages: "the chosen codec"}}
}

// Workspace is that of the chosen plan. The runner holds the rest.
func (k *kernels) Workspace() int {
	if k.chosen == nil {
		return 0
	}
	return k.chosen.Workspace()
}

func (k *kernels) Close() error {
	chosen := k.chosen
	if k.chosen = nil; chosen == nil {
		return nil
	}
	return chosen.Close()
}
