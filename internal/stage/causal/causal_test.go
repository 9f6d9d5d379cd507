package causal

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/dual"
)

// shapes have each rank, one track and several, ragged rows, strides, and batches.
var shapes = []codec.Shape{
	{1}, {5}, {2100}, {60001}, {2, 9}, {3, 5000}, {5000, 3}, {77, 260}, {130, 131}, {900, 21}, {500, 44}, {2, 2, 12},
	{3, 40, 50}, {40, 50, 3}, {13, 22, 36}, {70, 7, 131}, {20, 41, 68}, {3, 5, 9, 33}, {2, 3, 5, 7, 11, 13},
}

func TestEachValueIsInOneRow(t *testing.T) {
	for _, shape := range shapes {
		g, visits := newGrid(shape), make([]int, shape.Len())
		for track := range g.streams * g.streamTracks {
			for i := range g.trackLen * g.pitch {
				start, width := g.row(g.slab(track, i/g.pitch), i%g.pitch)
				for x := range width {
					visits[start+x*g.Strides[0]]++
				}
			}
		}
		assert.Equal(t, []int{1}, slices.Compact(visits), shape)
	}
}

// cards have the most shared memory, the least, and some between.
var cards = []gpu.Info{
	{Multiprocessors: 132, SharedMemory: 227 << 10}, {Multiprocessors: 84, SharedMemory: 99 << 10},
	{Multiprocessors: 40, SharedMemory: 64 << 10, Capability: "7.5"},
}

func TestLargeArraysFitEachCardInThreeTimesTheirSize(t *testing.T) {
	for i, shape := range []codec.Shape{
		{1 << 23}, {1 << 22, 3}, {3, 1 << 22}, {1 << 18, 40}, {40, 1 << 18}, {1 << 16, 130}, {3, 1500, 1500},
		{8000, 12, 100}, {2000, 33, 100}, {201, 201, 201}, {500, 500, 24}, {20, 20, 100, 200}, {9000, 2, 400},
	} {
		valueType := []codec.Type{codec.Float32, codec.Float32, codec.Float64}[i%3]
		for _, card := range cards {
			own, _ := Predictor{}.For(valueType, shape).(ans.Accelerated).Launches(card)
			assert.Less(t, float64(own.ScratchSize+len(own.State)), 2.95*float64(shape.Len()*valueType.Size()), shape)
			for _, l := range slices.Concat(own.Predict, own.Restore) {
				assert.LessOrEqual(t, l.Shared, card.SharedMemory, shape)
			}
		}
	}
}

func TestKernelsHaveTheSameStructs(t *testing.T) {
	gputest.SameLayouts(t, "internal/stage/causal/state.cuh", map[string]any{
		"causal::Course": course{}, "causal::Symbols": deviceSymbols{}, "causal::Class": deviceClass{},
		"causal::Task": task{}, "causal::Offset": offset{}, "causal::Grid": deviceGrid{},
	})
}

const fill = 1.25

// field returns smooth values with some noise. Beyond kind 0 it has a mask, and then also all that is unusual.
func field[T codec.Float](shape codec.Shape, kind int) []T {
	r, values := rand.New(rand.NewPCG(uint64(shape.Len()), 1)), make([]T, shape.Len())
	for i := range values {
		phase, rest := 0.0, i
		for axis, extent := range slices.Backward(shape) {
			phase, rest = phase+float64(rest%extent)/float64(9+4*axis), rest/extent
		}
		values[i] = T(max(math.Sin(phase), -0.8) + 0.02*r.NormFloat64()*max(math.Cos(phase/2), 0) + 1)
		if kind > 0 && math.Sin(1.7*phase) > 0.6 {
			values[i] = T(math.NaN())
		}
		if kind > 1 && r.IntN(50) == 0 {
			values[i] = [...]T{fill, fill + 1e-7, T(math.Inf(1)), 3e38, -4000, 90, 0}[r.IntN(7)]
		}
	}
	return values
}

func compress[T codec.Float](values []T, shape codec.Shape, p codec.Params) []byte {
	predictor := Predictor{}.For(codec.TypeOf[T](), shape)
	listing := predictor.Encode(codec.ArrayOf(values, shape), p)
	defer listing.Close()
	return predictor.Layout().Encode(nil, listing)
}

func decompress[T codec.Float](data []byte, shape codec.Shape, p codec.Params) ([]T, error) {
	predictor, values := Predictor{}.For(codec.TypeOf[T](), shape), make([]T, shape.Len())
	in, err := predictor.Layout().Open(data, 1)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if err := predictor.Decode(codec.ArrayOf(values, shape), in, p); err != nil {
		return nil, err
	}
	return values, in.Check()
}

// plainly returns what f gives without vector code.
func plainly[R any](f func() R) R {
	defer func(was bool) { simd.Enabled = was }(simd.Enabled)
	simd.Enabled = false
	return f()
}

func checkTwins[T codec.Float](t *testing.T, bounds ...float64) {
	for i, shape := range shapes {
		for j, bound := range bounds {
			values, p := field[T](shape, (i+j)%3), codec.Params{Bound: bound, Fills: []float64{fill}}
			name, q, want := fmt.Sprint(shape, bound), dual.New[T](bound, p.Fills), slices.Clone(values)
			for i, x := range values {
				want[i] = q.Settle(x)
			}
			data := compress(values, shape, p)
			require.True(t, slices.Equal(data, plainly(func() []byte { return compress(values, shape, p) })), name)
			isRestored := func() bool {
				got, err := decompress[T](data, shape, p)
				return err == nil && slices.Equal(raw.View[byte](want), raw.View[byte](got))
			}
			require.True(t, isRestored(), name)
			require.True(t, plainly(isRestored), name)
		}
	}
}

func TestBothTwinsWriteTheSameAndDecodeToDualQuantization(t *testing.T) {
	checkTwins[float32](t, 0.125, 0x1p-9, 1e-5, 4e-7)
	checkTwins[float64](t, 0x1p-7, 1e-8, 1e-14)
}

func TestBothTwinsReadDamageAlike(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, shape := range []codec.Shape{{1500}, {40, 21}, {5, 9, 20}} {
		p := codec.Params{Bound: 1e-8}
		sound := compress(field[float64](shape, 2), shape, p)
		for range 100 {
			data := slices.Clone(sound)
			data[r.IntN(min(len(data), 200))] ^= 1 << r.IntN(8)
			read := func() []byte {
				values, _ := decompress[float64](data, shape, p)
				return raw.View[byte](values)
			}
			require.True(t, slices.Equal(read(), plainly(read)), shape)
		}
	}
}

func TestCountsFarApartStillPredictWell(t *testing.T) {
	shape, p := codec.Shape{64, 128}, codec.Params{Bound: 1e-3}
	values := field[float64](shape, 0)
	near := len(compress(values, shape, p))
	for i := range values[:len(values)/2] {
		values[i] += 123456
	}
	assert.Less(t, len(compress(values, shape, p)), near*3/2)
}

func TestTheFitFindsTheWeightsThatMadeAnArray(t *testing.T) {
	const width = 200
	r, values := rand.New(rand.NewPCG(3, 4)), make([]float64, 800*width)
	for i := 2 * width; i < len(values); i++ {
		values[i] = math.Round(0.25*values[i-2] + 0.75*values[i-width] + 100*r.NormFloat64())
	}
	g := newGrid(codec.Shape{800, width})
	m := eachEncoder(g, values, codec.Params{Bound: 0.5}, func(*encoder[float64]) {})
	for k, tap := range g.taps {
		want := map[spot]float64{{ownRow, -2}: 0.25, {0, 0}: 0.75}[tap]
		assert.InDelta(t, want, float64(m.filters[inner].weights[k])/one, 0.15, tap)
	}
	loaded := new(model)
	g.load(loaded, g.store(m))
	assert.Equal(t, m, loaded)
}

func TestFusedProductsAreRoundedOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		// The product lies half way between two floats, and the addend is too small for a float64 to keep.
		a, b := float32(4097+2*r.IntN(500)), float32(4097+2*r.IntN(500))
		c := float32(r.IntN(3)-1) * 0x1p-40
		exact := new(big.Float).SetPrec(200).SetFloat64(float64(a) * float64(b))
		want, _ := exact.Add(exact, big.NewFloat(float64(c))).Float32()
		require.Equal(t, want, fma(a, b, c))
	}
}
