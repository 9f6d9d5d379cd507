package pointwise_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/pointwise"
)

func TestAnyBitsComeBackWithinTheBound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, bound := range []float64{0.3, 1e-2, 1e-4} {
		for _, oneSign := range []bool{false, true} {
			values := []float32{0, float32(math.Copysign(0, -1)), -999, 7.25, math.MaxFloat32, 1e-42}
			for range 20000 {
				values = append(values, math.Float32frombits(r.Uint32()))
			}
			m, decoded := pointwise.New(4, bound, []float64{7.25}, oneSign), make([]float32, len(values))
			require.NotNil(t, m)
			m.Forward(raw.View[byte](decoded), raw.View[byte](values))
			m.Inverse(raw.View[byte](decoded))
			assert.Equal(t, raw.View[uint32](values[:4]), raw.View[uint32](decoded[:4]), "zeros, codes and fills")
			for i, x := range values {
				if raw.Bits(x) != raw.Bits(decoded[i]) {
					require.LessOrEqual(t, math.Abs(float64(x)-float64(decoded[i])), bound*math.Abs(float64(x)), x)
				}
			}
		}
	}
}

func TestNumbersSurviveACodecsError(t *testing.T) {
	m := pointwise.New(8, 1e-3, nil, false)
	numbers := []float64{3.5, 3.5, 3.5}
	m.Forward(raw.View[byte](numbers), raw.View[byte](slices.Clone(numbers)))
	numbers[1], numbers[2] = numbers[1]+0.49, numbers[2]-0.49
	m.Inverse(raw.View[byte](numbers))
	assert.InEpsilon(t, 3.5, numbers[0], 1e-3)
	assert.Equal(t, slices.Repeat(numbers[:1], 3), numbers)
}

func TestABoundUnderOneUnitHasNoMap(t *testing.T) { assert.Nil(t, pointwise.New(4, 1e-9, nil, false)) }
