package auto

import (
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/runner"
)

// kernels choose anew in each call, so a frame depends on its array alone. That makes their calls wait.
type kernels struct {
	device     *gpu.Device
	job        codec.Job
	candidates []codec.Codec

	trials *trials
	chosen *frame.Plan // the last that was needed for a whole array; nil before the first call
}

func (c *chooser) PlanChoice(r *runner.Runner) {
	r.Adopt(&kernels{device: r.Device, job: r.Job, candidates: c.candidates, trials: newTrials(r, c.candidates)})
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

func (k *kernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	compress := func() error {
		array := gpu.Buffer{Ptr: src, Size: k.chosen.ArraySize()}
		return k.chosen.CompressAsync(dst, array, gpu.Buffer{Ptr: result, Size: codec.ResultSize}, s)
	}
	if err := k.trials.follow(s); err != nil {
		return err
	}
	// The trials leave most of the device idle, and the last winner is likely to win again.
	var best codec.Job
	var errGuess, errTrials error
	var trying sync.WaitGroup
	trying.Go(func() { best, errTrials = k.trials.best(src) })
	guess := k.chosen
	if guess != nil {
		errGuess = compress() // on the caller's thread, since its stream may be CUDA's per-thread one
	}
	trying.Wait()
	if errTrials != nil {
		return errTrials
	}
	if err := k.use(best.Codec, best.Options); err != nil {
		return err
	}
	if k.chosen == guess {
		return errGuess
	}
	return compress()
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
