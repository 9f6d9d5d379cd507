package refine

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/dual"
)

// A plan keeps an array on its device only if the sums there say so.
func TestADeviceFindsTheSameTally(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		s, fills := newSample(70_500, even), []float64{17}
		xs, ys := codec.Values[float32](s.original), codec.Values[float32](s.rounded)
		xs[3], xs[4], xs[5], xs[6] = float32(math.NaN()), 1e30, 17, 0
		g := newGrid[float32](s.terms)
		q := dual.New[float32](s.terms.Bound.Value, slices.Concat(codec.Float32.MissingCodes(), fills))
		for i, x := range xs {
			if ys[i] = x; g.holds(x) {
				ys[i] = min(max(q.Settle(x), g.low), g.high)
			}
		}
		original, decoded := gputest.Alloc(t, d, len(s.original.Data)), gputest.Alloc(t, d, len(s.rounded.Data))
		require.NoError(t, d.Upload(original, s.original.Data, gpu.Stream{}))
		require.NoError(t, d.Upload(decoded, s.rounded.Data, gpu.Stream{}))
		g.Signs = true
		want := g.tally(xs, ys)

		for _, areRounded := range []bool{false, true} {
			job := codec.Job{Type: codec.Float32, Shape: s.original.Shape, Bound: codec.Abs(0)}
			r := runner.New(d, job)
			k, rounding := NewKernels(r, "tally", job.Type, len(xs), areRounded), limits.New(r, job)
			_, err := r.Finish()
			require.NoError(t, err)
			require.NoError(t, rounding.Set(s.terms.Bound.Value, fills, gpu.Stream{}))
			source := decoded.Ptr
			if areRounded {
				source = rounding.Ptr()
			}
			found, err := k.Compare(g.Terms, original.Ptr, source, 0, gpu.Stream{})
			require.NoError(t, err)
			require.Equal(t, want, found)
			require.NoError(t, r.Close())
		}
	})
}
