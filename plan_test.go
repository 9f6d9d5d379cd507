package gosz_test

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
)

func newPlan(t *testing.T, device *gpu.Device, shape gosz.Shape, bound gosz.Bound, opts ...gosz.Option) *gosz.Plan {
	t.Helper()
	plan, err := gosz.NewPlan[float32](device, shape, bound, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plan.Close()) })
	return plan
}

func TestAFrameOpensAnywhere(t *testing.T) {
	array := codec.ArrayOf(wave[float32](30000), gosz.Shape{100, 300})
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		var s gpu.Stream
		plan := newPlan(t, device, array.Shape, gosz.Rel(1e-3))
		frame, out := gputest.Alloc(t, device, plan.MaxFrameSize()), gputest.Alloc(t, device, plan.ArraySize())
		size, err := plan.Compress(frame, gputest.Upload(t, device, array.Data), s)
		require.NoError(t, err)

		data := gputest.Download(t, device, frame.Slice(0, size))
		onHost, err := gosz.DecompressArray(data)
		require.NoError(t, err)
		require.NoError(t, codectest.CheckValues(array, onHost, 0.02, nil))

		reader, err := gosz.PlanFor(device, frame, s)
		require.NoError(t, err)
		require.NoError(t, reader.Decompress(out, frame, s))
		assert.Equal(t, onHost.Data, gputest.Download(t, device, out))
		require.NoError(t, reader.Close())
		assert.ErrorContains(t, reader.Decompress(out, frame, s), "closed")

		assert.ErrorIs(t, newPlan(t, device, gosz.Shape{300, 100}, gosz.Abs(1)).Decompress(out, frame, s),
			codec.ErrMismatch)

		// A claim to hold terabytes must meet the checksum before anything is allocated.
		binary.LittleEndian.PutUint64(data[24:], 1<<30)
		_, err = gosz.DecompressArray(data)
		assert.ErrorIs(t, err, codec.ErrCorrupt)
		_, err = gosz.PlanFor(device, gputest.Upload(t, device, data), s)
		assert.ErrorIs(t, err, codec.ErrCorrupt)
	})
}

func TestPlanChecksItsBuffers(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		plan := newPlan(t, device, gosz.Shape{100}, gosz.Abs(1))
		memory := gputest.Alloc(t, device, 4000)
		for cause, buffers := range map[string][2]gpu.Buffer{
			"has 396 bytes, but needs 400": {memory.Slice(1000, 4000), memory.Slice(0, 396)},
			"array's address":              {memory.Slice(1000, 4000), memory.Slice(2, 402)},
			"frame's address":              {memory.Slice(1001, 4000), memory.Slice(0, 400)},
			"is null":                      {memory, {Size: 400}},
			"overlap":                      {memory.Slice(396, 4000), memory.Slice(0, 400)},
		} {
			_, err := plan.Compress(buffers[0], buffers[1], gpu.Stream{})
			assert.ErrorContains(t, err, cause)
		}
	})
}

func TestAPlansCallsAllocateNothing(t *testing.T) {
	type job struct {
		spec     string
		elements codec.Type
		bound    gosz.Bound
	}
	jobs := []job{
		{"cuszp", codec.Float32, gosz.Abs(1e-3)}, {"cuszp", codec.Float32, gosz.PwRel(1e-3)},
		{"cuszp", codec.Float64, gosz.PwRel(1e-3)}, {"cuszp:fold=y", codec.Float32, gosz.Abs(1e-3)},
		{"cuszp", codec.Float16, gosz.Rel(1e-3)}, {"cuszp", codec.Int16, gosz.Abs(2)},
		{"cuszp", codec.Complex64, gosz.Rel(1e-3)}, {"lorenzo+rle", codec.Float32, gosz.Abs(1e-3)},
	}
	for _, name := range onGPU {
		jobs = append(jobs, job{name, codec.Float32, gosz.Rel(1e-3)})
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		var s gpu.Stream
		for _, j := range jobs {
			a := codec.NewArray(j.elements, gosz.Shape{300, 3})
			for i, x := range wave[float64](a.Shape.Len()) {
				a.Set(i, 100*x)
			}
			resolved, err := gosz.NewJob(a.Type, a.Shape, j.bound, gosz.WithCodec(j.spec))
			require.NoError(t, err)
			plan, err := frame.NewPlan(device, resolved)
			require.NoError(t, err)
			array, result := gputest.Upload(t, device, a.Data), gputest.Alloc(t, device, codec.ResultSize)
			room := gputest.Alloc(t, device, plan.MaxFrameSize())
			batch, err := plan.NewBatch([]codec.Pair{{Array: array, Frame: room}})
			require.NoError(t, err)

			var errs [8]error
			held, sizes := device.Allocated(), make([]int, 0, 1)
			allocations := testing.AllocsPerRun(3, func() {
				_, errs[0] = plan.Compress(room, array, s)
				errs[1] = plan.CompressAsync(room, array, result, s)
				errs[2] = plan.DecompressAsync(array, room, result, s)
				errs[3] = plan.Decompress(array, room, s)
				_, errs[4] = batch.Compress(sizes, s)
				errs[5] = batch.CompressAsync(result, s)
				errs[6] = batch.DecompressAsync(result, s)
				errs[7] = batch.Decompress(s)
			})
			require.Equal(t, [8]error{}, errs, j)
			assert.Zero(t, allocations, j)
			assert.Equal(t, held, device.Allocated(), j)
			require.NoError(t, errors.Join(batch.Close(), plan.Close()))
		}
	})
}

func TestWorkspaceIsSmall(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []gosz.Shape{{1 << 20}, {1001, 1003}, {5, 513, 515}, {100000, 3, 3}} {
			before := device.Allocated()
			plan := newPlan(t, device, shape, gosz.Rel(1e-3), gosz.WithCodec("cuszp:fold=xyz"))
			// The rest is pinned host memory, in which kernels leave a result and a count.
			assert.InDelta(t, plan.Workspace()+codec.ResultSize, device.Allocated()-before, 4)
			assert.Less(t, plan.Workspace(), plan.ArraySize()/50, shape)
		}
		// Left to the shape, the components are moved apart, which may take a copy.
		plan := newPlan(t, device, gosz.Shape{100000, 3, 3}, gosz.Rel(1e-3), gosz.WithCodec("cuszp"))
		assert.Less(t, plan.Workspace(), plan.ArraySize()+plan.ArraySize()/50)
	})
}
