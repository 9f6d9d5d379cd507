package causal

import (
	"testing"

	"github.com/gosz/gosz/codec"
)

// Shapes and Fill are for the tests that need the whole codec.
var Shapes = shapes

const Fill = fill

// Field is field for any type.
func Field(t codec.Type, shape codec.Shape, kind int) codec.Array {
	if t == codec.Float32 {
		return codec.ArrayOf(field[float32](shape, kind), shape)
	}
	return codec.ArrayOf(field[float64](shape, kind), shape)
}

// PageSmallArrays treats the lists of all arrays as those of large ones, until the test ends.
func PageSmallArrays(t *testing.T) {
	was := leastListSize
	leastListSize = 0
	t.Cleanup(func() { leastListSize = was })
}
