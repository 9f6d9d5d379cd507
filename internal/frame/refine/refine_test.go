package refine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/simd"
)

// A sample is an array, the same rounded to whole numbers, and the terms of that.
type sample struct {
	original, rounded codec.Array
	terms             Terms
}

func newSample(n int, value func(wave float64) float64) sample {
	r, xs, ys := rand.New(rand.NewPCG(1, 2)), make([]float32, n), make([]float32, n)
	for i := range xs {
		xs[i] = float32(value(math.Sin(float64(i%500)/17) + math.Sin(float64(i/500)/11) + r.NormFloat64()/10))
		ys[i] = float32(math.Round(float64(xs[i])))
	}
	shape, span := codec.Shape{n / 500, 500}, codec.Interval{Min: float64(slices.Min(xs)), Max: float64(slices.Max(xs))}
	for i, y := range ys {
		ys[i] = min(max(y, float32(span.Min)), float32(span.Max))
	}
	terms := Terms{Type: codec.Float32, Bound: codec.Abs(0.5), Range: span, Rounds: true, Mean: true}
	return sample{codec.ArrayOf(xs, shape), codec.ArrayOf(ys, shape), terms}
}

func even(wave float64) float64 { return 300 * wave }
func lean(wave float64) float64 { return math.Round(30*wave) + 0.1*wave + 0.02 }
func rain(wave float64) float64 { return math.Pow(max(wave, 0), 4) }

func TestOnlyWhatHasDriftedGetsARefinement(t *testing.T) {
	// A move reaches some values of few digits by chance, which is no reason to make it.
	coarse := func(wave float64) float64 { return math.Round(even(wave)*64) / 64 }
	for i, value := range []func(float64) float64{even, coarse, lean, rain} {
		s := newSample(100_000, value)
		data, ok := Append(nil, s.terms, s.original, s.rounded)
		require.True(t, ok)
		require.Equal(t, i >= 2, len(data) > 0, "field %d", i)
	}
}

// FuzzApply checks that no refinement takes a value out of the range, or moves it by more than twice the bound.
// But the move that changes a sign is the least one from zero.
func FuzzApply(f *testing.F) {
	s := newSample(2000, rain)
	for _, s.terms.Signs = range []bool{false, true} {
		data, _ := Append(nil, s.terms, s.original, s.rounded)
		require.NotEmpty(f, data)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := codec.Values[float32](s.rounded)
		after := slices.Clone(before)
		if err := Apply(codec.ArrayOf(after, s.rounded.Shape), s.terms, data); err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
		}
		for i, y := range after {
			require.True(t, s.terms.Range.Contains(float64(y)), "value %d is %v", i, y)
			isNear, isBesideZero := math.Abs(float64(y-before[i])) <= 1, math.Abs(float64(y)) < 0x1p-32
			require.True(t, isNear || isBesideZero, "value %d moves from %v to %v", i, before[i], y)
		}
	})
}

func Benchmark(b *testing.B) {
	for name, value := range map[string]func(float64) float64{"even": even, "lean": lean, "rain": rain} {
		s := newSample(500_000, value)
		data, _ := Append(nil, s.terms, s.original, s.rounded)
		b.Run("append/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(s.original.Data)))
			for b.Loop() {
				Append(nil, s.terms, s.original, s.rounded)
			}
		})
		if data == nil {
			continue
		}
		b.Run("apply/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(s.original.Data)))
			decoded := codec.NewArray(codec.Float32, s.rounded.Shape)
			for b.Loop() {
				copy(decoded.Data, s.rounded.Data)
				require.NoError(b, Apply(decoded, s.terms, data))
			}
		})
	}
}

func TestVectorCodeFindsTheSameTally(t *testing.T) {
	t.Run("f32", checkVectorTally[float32])
	t.Run("f64", checkVectorTally[float64])
}

func checkVectorTally[T codec.Float](t *testing.T) {
	s := newSample(70_500, rain)
	var xs, ys []T
	for i, x := range codec.Values[float32](s.original) {
		xs, ys = append(xs, T(x)), append(ys, T(codec.Values[float32](s.rounded)[i]))
	}
	for i, same := range []float64{math.NaN(), math.Inf(1), 1e30, 3, 0} {
		xs[i], ys[i] = T(same), T(same)
	}
	g := newGrid[T](s.terms)
	got := g.tally(xs, ys)
	defer func(was bool) { simd.Enabled = was }(simd.Enabled)
	simd.Enabled = false
	require.Equal(t, g.tally(xs, ys), got)
	require.Positive(t, got.changed)
	require.Positive(t, got.settled)
}
