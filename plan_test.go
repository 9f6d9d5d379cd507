package gosz_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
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

func TestSteadyStateAllocatesNothing(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		var s gpu.Stream
		for _, name := range onGPU {
			plan := newPlan(t, device, gosz.Shape{900}, gosz.Rel(1e-3), gosz.WithCodec(name))
			array := gputest.Upload(t, device, codec.ArrayOf(wave[float32](900), nil).Data)
			frame, result := gputest.Alloc(t, device, plan.MaxFrameSize()), gputest.Alloc(t, device, codec.ResultSize)
			var errs [4]error
			allocations := testing.AllocsPerRun(10, func() {
				_, errs[0] = plan.Compress(frame, array, s)
				errs[1] = plan.CompressAsync(frame, array, result, s)
				errs[2] = plan.DecompressAsync(array, frame, result, s)
				errs[3] = plan.Decompress(array, frame, s)
			})
			require.Equal(t, [4]error{}, errs)
			assert.Zero(t, allocations, name)
		}
	})
}

func TestWorkspaceIsSmall(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []gosz.Shape{{1 << 20}, {1001, 1003}, {5, 513, 515}, {100000, 3, 3}} {
			before := device.Allocated()
			plan := newPlan(t, device, shape, gosz.Rel(1e-3), gosz.WithCodec("cuszp"))
			assert.Equal(t, plan.Workspace()+codec.ResultSize, device.Allocated()-before)
			assert.Less(t, plan.Workspace(), plan.ArraySize()/50, shape)
		}
	})
}
