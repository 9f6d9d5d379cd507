package frame_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/frame/transpose"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/fzgpu"
)

func ramp(t codec.Type, shape codec.Shape) codec.Array {
	a := codec.NewArray(t, shape)
	for i := range shape.Len() {
		a.Set(i, float64(i%3*100)+float64(i)/64)
	}
	return a
}

// transposing is a codec whose kernels take over the transposition, by doing as the step does.
type transposing struct {
	codec.Accelerated
	taken *int
}

func (c transposing) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	inner, err := c.Accelerated.NewKernels(device, job)
	if err != nil {
		return nil, err
	}
	r := runner.New(device, job)
	r.Adopt(inner)
	offer := r.Offered(runner.Transposition)
	offer.Take()
	*c.taken++
	columns := offer.Components
	m := transpose.Matrix{Rows: job.Shape.Len() / columns, Columns: columns, ElementSize: offer.Type.Size()}
	moved := r.Alloc(nil, m.Size()).Ptr
	r.Encoding = runner.Tasks{m.OnDevice(r, moved, runner.Array), r.Encoding.On(moved)}
	r.Decoding = runner.Tasks{r.Decoding.On(moved), m.Transposed().OnDevice(r, runner.Array, moved)}
	return r.Finish()
}

func TestKernelsCanTakeOverTheTransposition(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		c := transposing{fzgpu.Codec, new(int)}
		suite := codectest.Suite{Codec: c, Options: codec.Options{"fold": "yz"}}
		for _, elements := range []codec.Type{codec.Float32, codec.Float16} {
			for _, bound := range []codec.Bound{codec.Abs(0.5), codec.PwRel(0.01)} {
				suite.CheckType(t, device, ramp(elements, codec.Shape{20, 50, 3}), codec.Job{Bound: bound})
			}
		}
		assert.Positive(t, *c.taken)
	})
}

func TestKernelsBeforeAPassTakeOverTheMaps(t *testing.T) {
	chain, err := pipeline.Parse("lorenzo+bitpack+s2")
	require.NoError(t, err)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, job := range []codec.Job{
			{Type: codec.Float16, Bound: codec.Abs(0.5)}, {Type: codec.Float32, Bound: codec.PwRel(0.01)},
		} {
			job.Codec, job.Shape = chain.FusedBy(cuszp.Codec), codec.Shape{200, 192}
			codectest.Suite{Codec: job.Codec}.CheckType(t, device, ramp(job.Type, job.Shape), job)
			plan, err := frame.NewPlan(device, job)
			require.NoError(t, err)
			assert.Less(t, plan.Workspace(), 2*4*job.Shape.Len(), "room for the pass's frame, and for no mapped array")
			require.NoError(t, plan.Close())
		}
	})
}

// misnamed is a codec that fails in the middle of its planning.
type misnamed struct{ codec.Accelerated }

func (c misnamed) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	r := runner.New(device, job)
	r.Offered(runner.TypeMap).Take()
	r.Alloc(nil, 100)
	r.Encoding = runner.Tasks{r.Launch(limits.Module, gpu.Launch{Name: "absent"}, runner.Fields)}
	r.Alloc(nil, 100).Slice(50, 100)
	return r.Finish()
}

func TestAPlanThatFailsHoldsNothing(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		before := device.Allocated()
		job := codec.Job{Codec: misnamed{fzgpu.Codec}, Type: codec.Float16, Shape: codec.Shape{9}, Bound: codec.Abs(1)}
		_, err := frame.NewPlan(device, job)
		assert.ErrorContains(t, err, "kernel absent")
		assert.Equal(t, before, device.Allocated())
	})
}

// watched is a user's codec that puts its own kernels around a built-in codec's, and keeps what they are given.
type watched struct {
	codec.Accelerated
	first *float32
}

type watchedKernels struct {
	codec.Kernels
	device *gpu.Device
	first  *float32
}

func (c watched) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	inner, err := c.Accelerated.NewKernels(device, job)
	return watchedKernels{inner, device, c.first}, err
}

func (k watchedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	err := k.device.Download(raw.BytesOf(k.first), gpu.Buffer{Ptr: src, Size: 4}, s)
	return errors.Join(err, k.Kernels.Encode(dst, src, result, s))
}

func TestAUsersKernelsGetTheArrayThatTheirJobDescribes(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		c, a := watched{cuszp.Codec, new(float32)}, ramp(codec.Float32, codec.Shape{2000})
		a.Set(0, 1)
		codectest.Suite{Codec: c}.CheckType(t, device, a, codec.Job{Bound: codec.PwRel(0.01)})
		assert.Zero(t, *c.first, "the log map numbers a one as zero")
		codectest.Suite{Codec: c}.CheckType(t, device, ramp(codec.Float16, a.Shape), codec.Job{Bound: codec.Abs(1)})
	})
}
