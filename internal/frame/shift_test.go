package frame_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/timing"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cuszi"
	"github.com/gosz/gosz/variants/lpi"
)

// tracer is just long enough for a shift. It piles up above zero, and has values that must stay as they are.
func tracer(t codec.Type) codec.Array {
	a, r := codec.NewArray(t, codec.Shape{41, 80, 81}), rand.New(rand.NewPCG(1, 2))
	for i := range a.Shape.Len() {
		wave := math.Sin(float64(i%81)/7) + math.Sin(float64(i/81%80)/9) + math.Sin(float64(i/6480)/5)
		if a.Set(i, math.Exp(1.7*wave+r.NormFloat64()/10)); r.IntN(500) == 0 {
			a.Set(i, []float64{math.NaN(), math.Inf(1), 0, 7, 99.99, -999}[r.IntN(6)])
		}
	}
	return a
}

func keepingMean(c codec.Codec, a codec.Array, bound codec.Bound) codec.Job {
	return codec.Job{
		Codec: c, Type: a.Type, Shape: a.Shape, Bound: bound, Fills: []float64{0, 7, -999}, KeepMean: true,
		Detect: bound.NeedsRange(),
	}
}

func requireShifted(t *testing.T, data []byte) {
	t.Helper()
	f, err := frame.Parse(data)
	require.NoError(t, err)
	require.Len(t, f.Trailer.Refinement, 1+f.Header.Type.Size())
}

func TestADeviceFindsTheSameShift(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, c := range []struct {
			codec.Codec
			codec.Type
			codec.Bound
		}{
			{lpi.Codec, codec.Float32, codec.Abs(1)},
			{cuszi.Codec, codec.Float64, codec.Rel(0.01)},
			// A user's kernels cannot be given another bound, so the host encodes again.
			{watched{cuszi.Codec, new(float32)}, codec.Float32, codec.Rel(0.01)},
		} {
			a := tracer(c.Type)
			requireShifted(t, codectest.Suite{Codec: c.Codec}.CheckType(t, device, a, keepingMean(c.Codec, a, c.Bound)))
		}
	})
}

func TestAShiftedArrayStaysOnItsDevice(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		a, s := tracer(codec.Float32), gpu.Stream{}
		job := keepingMean(cuszi.Codec, a, codec.Abs(1))
		want, err := frame.Encode(nil, job, a, frame.Extras{})
		require.NoError(t, err)
		requireShifted(t, want)
		plan, err := frame.NewPlan(device, job)
		require.NoError(t, err)
		defer func() { require.NoError(t, plan.Close()) }()
		array, stored := gputest.Upload(t, device, a.Data), gputest.Alloc(t, device, len(want))
		// The second call must start from the job's bound again.
		for range 2 {
			spans, err := device.Profile(s, func() error {
				_, err := plan.Compress(stored, array, s)
				return err
			})
			require.NoError(t, err)
			require.True(t, bytes.Equal(want, gputest.Download(t, device, stored)))
			assert.False(t, slices.ContainsFunc(spans, isOnHost))
		}
		spans, err := device.Profile(s, func() error { return plan.Decompress(array, stored, s) })
		require.NoError(t, err)
		assert.False(t, slices.ContainsFunc(spans, isOnHost))
		assert.True(t, frame.IsShifted(job.Codec, device, stored, s))

		f, err := frame.Parse(want)
		require.NoError(t, err)
		// The bytes are of the bound, the payload, the shift, a fill value and the checksum.
		shiftAt := cap(want) - cap(f.Trailer.Refinement) + 1
		for _, at := range []int{16, len(want) / 2, shiftAt, len(want) - 32, len(want) - 1} {
			damaged := slices.Clone(want)
			damaged[at] ^= 1
			assert.ErrorIs(t, plan.Decompress(array, gputest.Upload(t, device, damaged), s), codec.ErrCorrupt, at)
		}
	})
}

func isOnHost(span timing.Span) bool { return span.OnHost }

// curious is a user's codec that tries a looser bound too, and throws that payload away.
type curious struct{ pipeline.Codec }

func (c curious) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	out, err := c.Codec.Encode(dst, src, p)
	p.Bound, p.Visitor = 8*p.Bound, nil
	_, errTrial := c.Codec.Encode(nil, src, p)
	return out, errors.Join(err, errTrial)
}

// A built-in encoder tells what its payload decodes to. A user's may not have kept that payload.
func TestAUsersCodecIsJudgedByWhatItDecodesTo(t *testing.T) {
	a := tracer(codec.Float32)
	want, err := frame.Encode(nil, keepingMean(lpi.Codec, a, codec.Abs(1)), a, frame.Extras{})
	require.NoError(t, err)
	got, err := frame.Encode(nil, keepingMean(curious{lpi.Codec}, a, codec.Abs(1)), a, frame.Extras{})
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
}
