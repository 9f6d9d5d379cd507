package interleaved

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/ans"
)

// maxLen keeps the kernels' counts and places within 32 bits. An archive's chunks are far smaller.
const maxLen = 1 << 30

// NewKernels plans whole frames of a job that is not empty.
func (s Stages) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	predictor, isAccelerated := s.Predictor.(ans.Accelerated)
	if !isAccelerated || !s.takesContexts() || job.Shape.Len() > maxLen {
		return nil, codec.ErrNoKernels
	}
	own, ok := predictor.Launches(device.Info())
	if !ok {
		return nil, codec.ErrNoKernels
	}
	r, layout := runner.New(device, job), s.Predictor.Layout()
	l := limits.ForCodec(r)
	var plan, state, scratch gpu.Ptr
	parts := []runner.Part{{At: &state, Start: own.State}}
	for _, part := range layout.Workspace(&plan, job, r.HeaderBytes(job.Header()), own) {
		parts = append(parts, runner.Part(part))
	}
	r.Carve(append(parts, runner.Part{At: &scratch, Size: own.ScratchSize})...)

	// These are GOSZ_ANS_PARAMETERS.
	launch := func(m *gpu.Module, k ans.Launch) runner.Task {
		return r.Launch(m, k.Launch, runner.Fields, plan, l.Ptr(), state, scratch, k.Item, k.Arguments)
	}
	tasks := func(m *gpu.Module, launches ...ans.Launch) (tasks runner.Tasks) {
		for _, k := range launches {
			task := launch(m, k)
			if k.Name = k.IfAligned; k.Name != "" {
				task = byAlignment(launch(m, k), task)
			}
			tasks = append(tasks, task)
		}
		return tasks
	}
	code, open, check := layout.Launches(device.Info(), job.Type, own.Runs)
	r.Encoding = append(r.Encoding, l.Seal(tasks(own.Module, own.Predict...).Run, tasks(ans.Module, code...).Run))
	r.Decoding = slices.Concat(tasks(ans.Module, open), tasks(own.Module, own.Restore...), tasks(ans.Module, check))
	r.Stages = []codec.Step{{Stages: s.Name + "+" + ans.Fitter{}.Traits().Name}}
	return r.Finish()
}

func byAlignment(aligned, other runner.Task) runner.Task {
	return func(c runner.Call, s gpu.Stream) error {
		if c.Array%16 == 0 {
			return aligned(c, s)
		}
		return other(c, s)
	}
}
