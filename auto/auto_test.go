package auto_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/auto"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/cuszi"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/cuszplus"
)

var chooser = auto.New("auto", cuszp.Codec, cuszplus.Codec, cuszi.Codec)

func TestContract(t *testing.T) { codectest.Suite{Codec: chooser}.Run(t) }

// The arrays are too large to be tried whole.
func TestASampleFindsTheSmallest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		shape codec.Shape
		value func(i int) float64
		want  string
	}{
		"a smooth corner": {codec.Shape{170, 170, 170}, func(i int) float64 {
			z, y, x := float64(i/170/170), float64(i/170%170), float64(i%170)
			return 10 * math.Exp(-(x*x+y*y+z*z)/1500) * math.Sin(x/9+y/7)
		}, "cuszi"},
		"steps": {codec.Shape{5000000}, func(i int) float64 { return float64(i / 37 * 7919 % 5) }, "cuszplus"},
		"thin slab": {codec.Shape{2, 3, 800000}, func(i int) float64 {
			return math.Sin(float64(i%800000)/60) + r.Float64()/1e4
		}, "cuszi"},
	} {
		values := make([]float32, c.shape.Len())
		for i := range values {
			values[i] = float32(c.value(i))
		}
		chosen, err := chooser.Choose(codec.ArrayOf(values, c.shape), codec.Params{Bound: 0.01})
		require.NoError(t, err)
		assert.Equal(t, c.want, chosen.Info().Name, name)
	}
}
