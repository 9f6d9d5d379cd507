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

	p := &planner{Runner: r, arguments: []uint64{uint64(plan), uint64(l.Ptr()), uint64(state), uint64(scratch)}}
	code, open, check := layout.Launches(device.Info(), job.Type, own.Runs)
	r.Encoding = append(r.Encoding, l.Seal(p.tasks(own.Module, own.Predict...).Run, p.tasks(ans.Module, code...).Run))
	r.Decoding = slices.Concat(
		p.tasks(ans.Module, open), p.tasks(own.Module, own.Restore...), p.tasks(ans.Module, check))
	r.Stages = []codec.Step{{Stages: s.Name + "+" + ans.Fitter{}.Traits().Name}}
	return r.Finish()
}

// A planner turns launches into tasks.
type planner struct {
	*runner.Runner
	arguments []uint64     // those of GOSZ_ANS_PARAMETERS between the call's fields and the item
	side      *runner.Side // nil until a launch needs it
}

func (p *planner) tasks(m *gpu.Module, launches ...ans.Launch) (tasks runner.Tasks) {
	var aside runner.Tasks
	for _, k := range launches {
		// Only the wait for the kernel before on the same stream can overlap.
		waitsForOther := k.Joins || k.IsAside && len(aside) == 0
		if k.StartsEarly = !waitsForOther; k.IsAside {
			aside = append(aside, p.task(m, k))
			continue
		}
		if len(aside) > 0 {
			if p.side == nil {
				p.side = p.NewSide()
			}
			tasks, aside = append(tasks, p.side.Run(aside)), nil
		}
		if k.Joins {
			tasks = append(tasks, p.side.Join)
		}
		tasks = append(tasks, p.task(m, k))
	}
	return tasks
}

func (p *planner) task(m *gpu.Module, k ans.Launch) runner.Task {
	other := p.Launch(m, k.Launch, runner.Fields, p.arguments, k.Item, k.Arguments)
	if k.Name = k.IfAligned; k.Name == "" {
		return other
	}
	aligned := p.Launch(m, k.Launch, runner.Fields, p.arguments, k.Item, k.Arguments)
	return func(c runner.Call, s gpu.Stream) error {
		if c.Array%16 == 0 {
			return aligned(c, s)
		}
		return other(c, s)
	}
}
