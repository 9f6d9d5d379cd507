package gosz_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
)

func TestExactExtremesCostOnlyWhatTwoFillValuesDo(t *testing.T) {
	values := make([]float32, 40*50)
	for i := range values {
		values[i] = float32(math.Sin(float64(i) / 37))
	}
	least, greatest := slices.Min(values), slices.Max(values)
	shape, bound := gosz.Shape{40, 50}, gosz.Abs(0.03)
	data, err := gosz.Compress(nil, values, shape, bound, gosz.WithExactExtremes())
	require.NoError(t, err)
	declared, err := gosz.Compress(nil, values, shape, bound, gosz.WithFill(float64(least), float64(greatest)))
	require.NoError(t, err)
	assert.Equal(t, declared, data)
}
