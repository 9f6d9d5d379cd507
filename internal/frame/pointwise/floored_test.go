package pointwise_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/pointwise"
)

func TestAFlooredMapKeepsTheLooserBound(t *testing.T) {
	t.Run("f32", checkFloored[float32])
	t.Run("f64", checkFloored[float64])
}

func checkFloored[T float32 | float64](t *testing.T) {
	random, size := rand.New(rand.NewPCG(1, 2)), raw.Size[T]()
	for range 60 {
		bound, floor := math.Pow(10, -6.3*random.Float64()), math.Pow(10, 40*random.Float64()-25)
		if random.IntN(2) == 0 {
			bound, floor = math.Ldexp(1, -1-random.IntN(20)), math.Ldexp(1, random.IntN(40)-30)
		}
		knee := floor / bound
		trip := func(values []T, fills []float64) []T {
			m, side := pointwise.NewFloored(size, bound, floor, fills)
			require.Equal(t, pointwise.Both, side)
			decoded := make([]T, len(values))
			m.Forward(raw.View[byte](decoded), raw.View[byte](values))
			m.Inverse(raw.View[byte](decoded))
			return decoded
		}
		values := []T{0, math.MaxFloat32, -math.SmallestNonzeroFloat32, T(floor), T(knee), -9999, 999.001}
		for range 200 {
			values = append(values, T(knee*math.Exp2(20*random.Float64())))
			values = append(values, T(random.NormFloat64()*knee), T(random.NormFloat64()*floor))
		}
		// Values that others round to are the hardest fill values, and more so side by side.
		rounded := trip(values, nil)
		assert.Equal(t, rounded, trip(rounded, nil), "a second trip must change nothing")
		fills := []float64{0, float64(rounded[7]), float64(rounded[9]), float64(rounded[9] * (1 + 0x1p-23))}
		values = append(values, rounded[7], rounded[9])
		specials := missing.NewFills[T](slices.Concat(missing.Codes(size), fills))
		for i, y := range trip(values, fills) {
			x := values[i]
			if specials.Has(x) || specials.Has(y) {
				require.Equal(t, raw.Bits(x), raw.Bits(y))
			}
			require.True(t, isWithin(float64(x), float64(y), bound, floor), "%v to %v at %v, %v", x, y, bound, floor)
		}
	}
}

func isWithin(x, y, bound, floor float64) bool {
	exact := func(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }
	miss, share := exact(x), exact(math.Abs(x))
	miss.Abs(miss.Sub(miss, exact(y)))
	return miss.Cmp(exact(floor)) <= 0 || miss.Cmp(share.Mul(share, exact(bound))) <= 0
}

func TestOneSideOfABoundMayBeOfNoUse(t *testing.T) {
	side := func(bound, floor float64) pointwise.Side {
		_, side := pointwise.NewFloored(4, bound, floor, nil)
		return side
	}
	assert.Equal(t, pointwise.ShareAlone, side(1e-2, 1e-44))
	assert.Equal(t, pointwise.FloorAlone, side(1e-9, 1))
	assert.Equal(t, pointwise.FloorAlone, side(1e-2, 1e37))
}
