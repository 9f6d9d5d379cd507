package gosz_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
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

func TestPaddingStaysOutOfTheRange(t *testing.T) {
	const rows, columns, bound = 64, 80, 4
	for _, elements := range []codec.Type{codec.Float32, codec.Float64, codec.Float16, codec.Int16} {
		for _, sign := range []float64{1, -1} {
			a := codec.NewArray(elements, gosz.Shape{rows, columns, 1})
			isData := func(i int) bool { return i/columns < 50 && i%columns < 67 }
			for i := range rows * columns {
				if isData(i) {
					a.Set(i, sign*math.Exp(3+3*math.Sin(float64(i%columns)/9)*math.Cos(float64(i/columns)/7)))
				}
			}
			data, err := gosz.CompressArray(nil, a, gosz.Abs(bound), gosz.WithCodec("lpc"), gosz.WithExactExtremes())
			require.NoError(t, err)
			assert.Less(t, len(data), rows*columns/3, "the values near zero must not be stored as they are")
			back, err := gosz.DecompressArray(data)
			require.NoError(t, err)
			for i := range rows * columns {
				require.InDelta(t, a.At(i), back.At(i), bound)
				require.Equal(t, isData(i), sign*back.At(i) >= 1, "%v value %d is %v", elements, i, back.At(i))
				require.Equal(t, !isData(i), back.At(i) == 0)
			}
		}
	}
}
