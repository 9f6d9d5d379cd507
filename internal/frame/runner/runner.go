// Package runner plans and queues the work of a job on a GPU. Every built-in codec's kernels are a [Runner], and so
// are the steps that a plan puts around them.
//
// Planning takes memory from the runner's arena, and adds tasks to its two lists. It goes on after a failure, so that
// it reads as a list of launches, and [Runner.Finish] reports the first.
package runner

import (
	"errors"
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// A Call is what changes from one use of a plan to the next.
type Call struct {
	Array  gpu.Ptr
	Frame  gpu.Buffer
	Result gpu.Ptr
}

// A Task queues a part of a call.
type Task func(c Call, s gpu.Stream) error

// Tasks run in order.
type Tasks []Task

// Run is the task that does them all.
func (t Tasks) Run(c Call, s gpu.Stream) error {
	for _, task := range t {
		if err := task(c, s); err != nil {
			return err
		}
	}
	return nil
}

// With returns the task that does them all on another call, which `change` makes of its own.
func (t Tasks) With(change func(Call) Call) Task {
	return func(c Call, s gpu.Stream) error { return t.Run(change(c), s) }
}

// On is [Tasks.With] for another array.
func (t Tasks) On(array gpu.Ptr) Task {
	return t.With(func(c Call) Call { return Call{array, c.Frame, c.Result} })
}

// A Runner is [codec.Kernels] that are a list of tasks each way.
type Runner struct {
	Arena
	Job codec.Job // as the codec sees it

	Encoding, Decoding Tasks
	Stages             []codec.Step // how the tasks run the codec's stages

	// Batch, if set, plans another runner that takes many pairs at once. Its calls have only a Result, from which the
	// pairs' results follow one another.
	Batch func(b *Runner, pairs []codec.Pair)
}

// New returns a runner that has no tasks yet.
func New(device *gpu.Device, job codec.Job) *Runner {
	return &Runner{Arena: Arena{Device: device}, Job: job}
}

// Finish ends the planning. If any of it failed, it frees the workspace.
func (r *Runner) Finish() (codec.Kernels, error) {
	if r.failure != nil {
		return nil, errors.Join(r.failure, r.Close())
	}
	return r, nil
}

// Adopt makes any kernels the runner's tasks, and a part of its workspace.
func (r *Runner) Adopt(k codec.Kernels) {
	r.Hold(k)
	r.Encoding = Tasks{func(c Call, s gpu.Stream) error { return k.Encode(c.Frame, c.Array, c.Result, s) }}
	r.Decoding = Tasks{func(c Call, s gpu.Stream) error { return k.Decode(c.Array, c.Frame, c.Result, s) }}
	r.Stages = []codec.Step{{Stages: r.Job.Codec.Info().Name}}
	if stepped, ok := k.(interface{ Steps() []codec.Step }); ok {
		r.Stages = stepped.Steps()
	}
	if other, ok := k.(*Runner); ok {
		r.Batch = other.Batch
	}
}

// HeaderBytes returns a header as kernels copy it.
func (r *Runner) HeaderBytes(h codec.Header) []byte {
	header, err := h.Append(nil)
	r.Fail(err)
	return header
}

// Encode queues the tasks that make a frame.
func (r *Runner) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	return r.Encoding.Run(Call{src, dst, result}, s)
}

// Decode queues the tasks that read one.
func (r *Runner) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	return r.Decoding.Run(Call{dst, src, result}, s)
}

// Steps says how the stages run.
func (r *Runner) Steps() []codec.Step { return r.Stages }

// A Field stands for a part of each call among a kernel's arguments.
type Field int

// The fields of a call.
const (
	Array Field = iota
	Frame
	Capacity // of the frame's buffer, in bytes
	Result
)

// Fields are all four, with which the parameters of most kernels start.
var Fields = []Field{Array, Frame, Capacity, Result}

// MaxRows is the most rows that CUDA allows a grid.
const MaxRows = 1<<16 - 1

// Launch returns the task that launches a kernel of a module. Each argument is a [Field] or a list of them, which
// every call fills in, or else a constant: a gpu.Ptr, an int, a uint64, or a struct as raw.Arguments gives it.
func (r *Runner) Launch(m *gpu.Module, l gpu.Launch, arguments ...any) Task {
	return Launch(r.Kernel(m, l), l, arguments...)
}

// Kernel finds a launch's kernel, for a planner whose grid depends on it. After a failure it returns nil.
func (r *Runner) Kernel(m *gpu.Module, l gpu.Launch) *gpu.Kernel {
	kernel, err := r.Device.Kernel(m, l.Name)
	if err == nil && l.Shared > 0 {
		err = kernel.UseShared(l.Shared, -1)
	}
	if err == nil && l.StartsEarly {
		err = kernel.StartEarly()
	}
	if r.Fail(err); err != nil {
		return nil
	}
	kernel.Label = l.Label
	return kernel
}

// Launch is [Runner.Launch] for a kernel that has been found.
func Launch(kernel *gpu.Kernel, l gpu.Launch, arguments ...any) Task {
	words, places := flatten(arguments)
	return func(c Call, s gpu.Stream) error {
		fields := [...]uint64{uint64(c.Array), uint64(c.Frame.Ptr), uint64(c.Frame.Size), uint64(c.Result)}
		for _, at := range places {
			words[at.word] = fields[at.field]
		}
		return kernel.LaunchRows(s, l.Blocks, max(l.Rows, 1), l.Threads, words...)
	}
}

// A place is where a field goes among the words of a kernel's arguments.
type place struct {
	word  int
	field Field
}

func flatten(arguments []any) (words []uint64, places []place) {
	addFields := func(fields ...Field) {
		for _, field := range fields {
			words, places = append(words, 0), append(places, place{len(words), field})
		}
	}
	for _, argument := range arguments {
		switch a := argument.(type) {
		case Field:
			addFields(a)
		case []Field:
			addFields(a...)
		case gpu.Ptr:
			words = append(words, uint64(a))
		case int:
			words = append(words, uint64(a))
		case uint64:
			words = append(words, a)
		case []uint64:
			words = append(words, a...)
		default:
			panic(fmt.Sprintf("runner: a kernel cannot take a %T", a))
		}
	}
	return words, places
}

// OnHost returns the task that waits for the stream, and then does some work on the CPU. The work must launch nothing.
func (r *Runner) OnHost(label string, work Task) Task {
	return func(c Call, s gpu.Stream) error {
		return r.Device.OnHost(s, label, func() error { return work(c, s) })
	}
}
