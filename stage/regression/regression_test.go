package regression_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/regression"
	"github.com/gosz/gosz/stage/tile"
)

func TestAPlaneLeavesNoResiduals(t *testing.T) {
	shape := codec.Shape{7, 13, 20}
	array, decoded := make([]float64, shape.Len()), make([]float64, shape.Len())
	for i := range array {
		array[i] = 1e5 + float64(3*(i%20)-7*(i/20%13)+11*(i/260))
	}
	g, codes := regression.NewGrid(shape), make([]int16, 4*tile.Len)
	regression.Encode(codes, array, g, 0.01, nil)
	assert.Equal(t, make([]int16, len(array)), codes[3*tile.Len:][:len(array)])
	regression.Decode(decoded, codes, g, 0.01)
	assert.InDeltaSlice(t, array, decoded, 0.01)
}
