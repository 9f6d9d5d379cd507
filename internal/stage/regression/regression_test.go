package regression_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/regression"
	"github.com/gosz/gosz/stage/tile"
)

func TestAPlaneLeavesNoResiduals(t *testing.T) {
	shape := codec.Shape{7, 13, 20}
	array, decoded := make([]float64, shape.Len()), make([]float64, shape.Len())
	for i := range array {
		array[i] = 1e5 + float64(3*(i%20)-7*(i/20%13)+11*(i/260))
	}
	codes, p := make([]int16, 4*tile.Len), codec.Params{Bound: 0.01}
	regression.Predictor{}.Predict(codes, codec.ArrayOf(array, shape), p)
	assert.Equal(t, make([]int16, len(array)), codes[3*tile.Len:][:len(array)])
	regression.Predictor{}.Restore(codec.ArrayOf(decoded, shape), codes, nil, p)
	assert.InDeltaSlice(t, array, decoded, 0.01)
}
