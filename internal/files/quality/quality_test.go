package quality_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/files/quality"
	"github.com/gosz/gosz/internal/store/analysis"
)

// everywhere runs a check on the figures of the CPU and of each device.
func everywhere(
	t *testing.T, original, decoded codec.Array, bound codec.Bound, fills []float64,
	check func(t *testing.T, q quality.Quality),
) {
	t.Helper()
	reference := quality.Reference{Bound: bound, Report: analysis.Of(original, codec.Job{Fills: fills})}
	q, err := quality.Compare(original, decoded, reference)
	require.NoError(t, err)
	check(t, q)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		before, after := gputest.Upload(t, device, original.Data), gputest.Upload(t, device, decoded.Data)
		q, err := quality.CompareOnDevice(device, original.Type, original.Shape, before, after, reference, gpu.Stream{})
		require.NoError(t, err)
		check(t, q)
	})
}

func pair[T codec.Float](shape codec.Shape) (original, decoded codec.Array) {
	xs, ys := make([]T, shape.Len()), make([]T, shape.Len())
	for k := range xs {
		i := float64(k)
		x := 5 + math.Sin(i/7)*math.Cos(i/300)
		xs[k], ys[k] = T(x), T(x+0.1*math.Sin(i*i/1000)+0.02)
	}
	return codec.ArrayOf(xs, shape), codec.ArrayOf(ys, shape)
}

// The figures are those of scikit-image 0.26 (PSNR, NRMSE, SSIM) and NumPy 2.5 (the others), on the same arrays.
func TestAgainstNumPyAndScikitImage(t *testing.T) {
	for _, c := range []struct {
		shape   codec.Shape
		figures []float64
		counts  []int
	}{
		{
			codec.Shape{3000},
			[]float64{28.6886649303, 0.0367761916093, 0.773695517716, 0.0205601025417,
				-0.0541479605731, 0.119999664826},
			[]int{430, 0, 28, 508},
		},
		{
			codec.Shape{40, 90},
			[]float64{28.5981944366, 0.037161246933, 0.97697086217, 0.0219490391625, 0.113781870296, 0.119999858076},
			[]int{552, 0, 33, 643},
		},
		{
			codec.Shape{9, 41, 45},
			[]float64{28.6512953959, 0.0369347556507, 0.97295469525, 0.0207552753713, 0.0306924399639, 0.11999999911},
			[]int{2499, 0, 213, 2889},
		},
	} {
		figures := func(q quality.Quality) []float64 {
			return []float64{q.PSNR, q.NRMSE, q.SSIM, q.Bias, q.Autocorrelation, q.MaxError}
		}
		original, decoded := pair[float64](c.shape)
		everywhere(t, original, decoded, codec.Abs(0.11), nil, func(t *testing.T, q quality.Quality) {
			assert.InEpsilonSlice(t, c.figures, figures(q), 1e-9, c.shape)
			assert.Equal(t, c.counts, []int{q.Violations, q.Histogram[0], q.Histogram[20], q.Histogram[63]}, c.shape)
		})
		original, decoded = pair[float32](c.shape)
		everywhere(t, original, decoded, codec.Abs(0.11), nil, func(t *testing.T, q quality.Quality) {
			assert.InEpsilonSlice(t, c.figures, figures(q), 1e-4, c.shape)
		})
	}
}

func TestMaskedValuesAreLeftOut(t *testing.T) {
	original, decoded := pair[float64](codec.Shape{60, 90})
	for i := 40 * 90; i < 60*90; i++ {
		mask := []float64{math.NaN(), -999}[i/90%2]
		codec.Values[float64](original)[i], codec.Values[float64](decoded)[i] = mask, mask
	}
	everywhere(t, original, decoded, codec.Abs(0.11), []float64{-999}, func(t *testing.T, q quality.Quality) {
		assert.InEpsilonSlice(t, []float64{28.5981944366, 0.97697086217, 0.113781870296},
			[]float64{q.PSNR, q.SSIM, q.Autocorrelation}, 1e-9)
	})
}

func line(values ...float64) codec.Array { return codec.ArrayOf(values, codec.Shape{len(values)}) }

func TestViolations(t *testing.T) {
	count := func(want int) func(*testing.T, quality.Quality) {
		return func(t *testing.T, q quality.Quality) { assert.Equal(t, want, q.Violations) }
	}
	original := line(-1e-300, 1e-300, 2, math.Inf(1), -999, -998.5, 1e-300)
	everywhere(t, original, line(1, 1, math.NaN(), 0, -998.5, -999, -1), codec.Abs(1), []float64{-999}, count(6))
	everywhere(t, line(0, 0, 8, 8, -8), line(0, math.Copysign(0, -1), 9, 9.0001, -7), codec.PwRel(0.125), nil, count(2))
	original = line(-1e308, 1e308)
	everywhere(t, original, line(-1e308, 0.9e308), codec.Abs(1e308), nil, func(t *testing.T, q quality.Quality) {
		assert.InDelta(t, 10*math.Log10(800), q.PSNR, 1e-9)
	})
	everywhere(t, line(), line(), codec.Abs(0), nil, func(t *testing.T, q quality.Quality) {
		assert.True(t, math.IsInf(q.PSNR, 1))
	})
}
