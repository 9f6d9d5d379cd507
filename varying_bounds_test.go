package gosz_test

import (
	"bytes"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
)

// thinning returns steps of levels of 24×32 values, each level a tenth of the one before.
func thinning(steps, levels int) ([]float32, gosz.Shape) {
	shape := gosz.Shape{steps, levels, 24, 32}
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(math.Pow(10, -float64(i/768%levels)) * math.Sin(float64(i*i%1013)/90))
	}
	return values, shape
}

func TestABoundByLevelGoesByEachLevelsRange(t *testing.T) {
	values, shape := thinning(2, 6)
	for i := 0; i < len(values); i += 9 {
		values[i] = 1e20
	}
	bound := gosz.Rel(1e-2).ByLevel(2)
	whole, err := gosz.Compress(nil, values, shape, bound, gosz.WithCodec("auto"))
	require.NoError(t, err)
	var streamed bytes.Buffer
	w, err := gosz.NewWriter(&streamed, codec.Float32, shape, bound)
	require.NoError(t, err)
	_, err = w.Write(raw.View[byte](values))
	require.NoError(t, err)
	require.NoError(t, w.Close())

	for _, data := range [][]byte{whole, streamed.Bytes()} {
		decoded, _, err := gosz.Decompress[float32](nil, data)
		require.NoError(t, err)
		for start := 0; start < len(values); start += 768 {
			level := slices.DeleteFunc(slices.Clone(values[start:][:768]), func(x float32) bool { return x == 1e20 })
			limit, worst := 1e-2*(float64(slices.Max(level))-float64(slices.Min(level))), 0.0
			for i := start; i < start+768; i++ {
				worst = max(worst, math.Abs(float64(values[i])-float64(decoded[i])))
			}
			assert.LessOrEqual(t, worst, limit)
			assert.Greater(t, worst, limit/2, "a level must use its bound")
		}
		info, err := gosz.Inspect(data)
		require.NoError(t, err)
		assert.Equal(t, bound, info.Bound)
	}
}

func TestBoundsThatMakeNoSenseAreRefused(t *testing.T) {
	values, shape := thinning(1, 3)
	for message, bound := range map[string]gosz.Bound{
		"has only 32 values":           gosz.Rel(1e-2).ByLevel(1),
		"from 1 to 8 axes":             gosz.Rel(1e-2).ByLevel(9),
		"only a relative bound":        gosz.Abs(1e-2).ByLevel(2),
		"a floor is for a point-wise":  gosz.Rel(1e-2).WithFloor(1),
		"must be positive and finite,": gosz.PwRel(1e-2).WithFloor(math.NaN()),
	} {
		_, err := gosz.Compress(nil, values, shape, bound)
		assert.ErrorContains(t, err, message)
	}
}

func TestAFloorSavesBytesAndIsRecorded(t *testing.T) {
	values, shape := thinning(4, 8)
	bound := gosz.PwRel(1e-2).WithFloor(1e-4)
	plain, err := gosz.Compress(nil, values, shape, gosz.PwRel(1e-2), gosz.WithCodec("lpc"))
	require.NoError(t, err)
	floored, err := gosz.Compress(nil, values, shape, bound, gosz.WithCodec("lpc"))
	require.NoError(t, err)
	assert.Less(t, len(floored), len(plain)/2)
	info, err := gosz.Inspect(floored)
	require.NoError(t, err)
	assert.Equal(t, bound, info.ErrorBound())
}

func TestAFloorHoldsForTheModulus(t *testing.T) {
	parts, _ := thinning(4, 2)
	values := make([]complex64, len(parts)/2)
	for i := range values {
		values[i] = complex(parts[i], parts[len(values)+i]/20)
	}
	data, err := gosz.Compress(nil, values, gosz.Shape{len(values)}, gosz.PwRel(1.0/64).WithFloor(1.0/128))
	require.NoError(t, err)
	decoded, _, err := gosz.Decompress[complex64](nil, data)
	require.NoError(t, err)
	for i, z := range values {
		limit := max(cmplx.Abs(complex128(z))/64, 1.0/128)
		require.LessOrEqual(t, cmplx.Abs(complex128(z)-complex128(decoded[i])), limit)
	}
}
