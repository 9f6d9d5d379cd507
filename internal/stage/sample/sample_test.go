package sample_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/sample"
)

// numbered returns the array whose values count its places, from one.
func numbered(shape codec.Shape) codec.Array {
	places := make([]float32, shape.Len())
	for i := range places {
		places[i] = float32(i + 1)
	}
	return codec.ArrayOf(places, shape)
}

// filled checks that pieces which cut through values give what the whole array does, and that no place is left empty.
func filled(t *testing.T, a codec.Array, newSample func() sample.Sample) codec.Array {
	t.Helper()
	whole, pieced := newSample(), newSample()
	whole.Add(a.Data, 0)
	for at := 0; at < len(a.Data); at += 1003 {
		pieced.Add(a.Data[at:min(at+1003, len(a.Data))], at)
	}
	assert.Equal(t, whole.Data, pieced.Data, a.Shape)
	assert.NotContains(t, codec.Values[float32](whole.Array), float32(0), a.Shape)
	return whole.Array
}

func TestRunsDoNotDependOnTheParts(t *testing.T) {
	for _, n := range []int{0, 3, 4001, 300007} {
		a := numbered(codec.Shape{n})
		taken := filled(t, a, func() sample.Sample { return sample.Runs(a.Type, n) })
		assert.True(t, slices.IsSorted(codec.Values[float32](taken)), n)
	}
}

func TestAMosaicIsFilledFromAllOverTheArray(t *testing.T) {
	for _, shape := range []codec.Shape{{300000}, {500, 601}, {3, 100, 999}, {100000, 3}, {5, 1, 7, 90, 100}} {
		a := numbered(shape)
		mosaic := filled(t, a, func() sample.Sample { return sample.Mosaic(a.Type, shape) })
		assert.Len(t, mosaic.Shape, len(shape))
		assert.InEpsilon(t, shape.Len()/16, mosaic.Shape.Len(), 0.25, shape)
		taken := codec.Values[float32](mosaic)
		assert.Greater(t, slices.Max(taken)-slices.Min(taken), float32(shape.Len()/2), shape)
	}
}

func TestALoneBlockIsTheMiddleOfTheArray(t *testing.T) {
	block := sample.Block(numbered(codec.Shape{4, 1, 6}), 4, 0, 1)
	assert.Equal(t, codec.ArrayOf([]float32{9, 10, 15, 16}, codec.Shape{2, 2}), block)
}
