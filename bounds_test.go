package gosz_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

var lossy = append(slices.Clone(onGPU), "sz", "auto")

// concentration is zero in patches, and reaches neither end of its range at a multiple of a step.
func concentration() ([]float32, gosz.Shape) {
	values := wave[float32](30000)
	for i, x := range values {
		values[i] = min(max(x-17, 0), 9.03)
	}
	return values, gosz.Shape{100, 300}
}

func trip[T gosz.Float](
	t *testing.T, values []T, shape gosz.Shape, bound gosz.Bound, opts ...gosz.Option,
) ([]T, gosz.Info) {
	t.Helper()
	data, err := gosz.Compress(nil, values, shape, bound, opts...)
	require.NoError(t, err)
	info, err := gosz.Inspect(data)
	require.NoError(t, err)
	decoded, _, err := gosz.Decompress[T](nil, data, opts...)
	require.NoError(t, err)
	return decoded, info
}

func psnr(original, decoded []float32) float64 {
	squares := 0.0
	for i, x := range original {
		squares += math.Pow(float64(x)-float64(decoded[i]), 2)
	}
	span := float64(slices.Max(original)) - float64(slices.Min(original))
	return 20*math.Log10(span) - 10*math.Log10(squares/float64(len(original)))
}

func TestPSNRIsMetAndNotWasted(t *testing.T) {
	values, shape := wave[float32](30000), gosz.Shape{100, 300}
	for _, name := range lossy {
		for _, target := range []float64{40, 80} {
			decoded, info := trip(t, values, shape, gosz.PSNR(target), gosz.WithCodec(name))
			assert.GreaterOrEqual(t, psnr(values, decoded), target, name)
			assert.Less(t, psnr(values, decoded), target+3, name)
			assert.NoError(t, codectest.CheckValues(codec.ArrayOf(values, shape), codec.ArrayOf(decoded, shape),
				info.AbsBound, nil))
		}
	}
	// Nearly every value lies where the loosest bound errs most.
	worst := slices.Repeat([]float32{0.017}, 3000)
	worst[0], worst[1] = 0, 1
	decoded, _ := trip(t, worst, gosz.Shape{3000}, gosz.PSNR(40), gosz.WithoutFillDetection())
	assert.GreaterOrEqual(t, psnr(worst, decoded), 40.0)
}

func TestPointwiseArchives(t *testing.T) {
	values, shape := concentration()
	for _, name := range lossy {
		decoded, info := trip(t, values, shape, gosz.PwRel(0.01), gosz.WithCodec(name))
		assert.NoError(t, codectest.CheckPointwise(codec.ArrayOf(values, shape), codec.ArrayOf(decoded, shape), 0.01,
			nil), name)
		assert.Greater(t, info.Ratio(), 6.0, name)
	}
}

func TestValuesStayInTheirRange(t *testing.T) {
	values, shape := concentration()
	values[77], values[78], values[79] = -999, -999, float32(math.Inf(1))
	check := func(t *testing.T, device gosz.Device, names []string) {
		for _, name := range names {
			for _, opts := range [][]gosz.Option{nil, {gosz.WithExactZeros()}} {
				decoded, _ := trip(t, values, shape, gosz.Abs(0.2),
					append(opts, gosz.WithCodec(name), gosz.WithDevice(device))...)
				require.NoError(t,
					codectest.CheckValues(codec.ArrayOf(values, shape), codec.ArrayOf(decoded, shape), 0.2,
						[]float64{-999}))
				assert.GreaterOrEqual(t, slices.Min(decoded[80:]), float32(0), name)
				assert.LessOrEqual(t, slices.Max(decoded[80:]), float32(9.03), name)
				for i, x := range values {
					require.True(t, opts == nil || x != 0 || decoded[i] == 0, "%s: zero number %d", name, i)
				}
			}
		}
	}
	check(t, gosz.CPU(), lossy)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) { check(t, gosz.On(device), []string{"cuszp", "cuszi"}) })
}
