package gosz_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

func TestAutoNeverLosesToZstd(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	weights := codec.NewArray(codec.BFloat16, gosz.Shape{300, 500})
	few := codec.NewArray(codec.Float32, gosz.Shape{9000})
	for i := range weights.Shape.Len() {
		weights.Set(i, 0.05*random.NormFloat64())
	}
	for i := range few.Shape.Len() {
		few.Set(i, math.Sqrt(float64(random.IntN(7))))
	}
	repeats := codec.Array{Type: few.Type, Shape: gosz.Shape{30 * 9000}, Data: slices.Repeat(few.Data, 30)}
	for _, a := range []codec.Array{weights, few, repeats} {
		for _, bound := range []gosz.Bound{gosz.PwRel(1e-9), gosz.PwRel(1e-2), gosz.Rel(1e-7)} {
			exact, err := gosz.CompressArray(nil, a, bound, gosz.WithCodec("zstd"))
			require.NoError(t, err)
			chosen, err := gosz.CompressArray(nil, a, bound, gosz.WithCodec("auto"))
			require.NoError(t, err)
			assert.LessOrEqual(t, len(chosen), len(exact), "%v %v at %v", a.Shape, a.Type, bound)
			if a.Type == codec.BFloat16 {
				assert.Greater(t, float64(len(a.Data))/float64(len(exact)), 1.48)
			}
		}
	}
}
