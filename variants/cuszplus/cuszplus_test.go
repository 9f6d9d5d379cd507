package cuszplus_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/variants/cuszplus"
)

func TestContract(t *testing.T) {
	for _, route := range []string{"auto", "rle"} {
		t.Run(route, func(t *testing.T) { codectest.Run(t, cuszplus.Codec, "route="+route) })
	}
}

func field(shape codec.Shape, value func(i int, r *rand.Rand) float64) codec.Array {
	r, values := rand.New(rand.NewPCG(1, 2)), make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(value(i, r))
	}
	return codec.ArrayOf(values, shape)
}

func encode(t *testing.T, a codec.Array, route string) (size int, taken string) {
	t.Helper()
	data, err := frame.EncodeBy(nil, cuszplus.Codec, a, codec.Params{
		Bound: 0.01, Options: codec.Options{"route": route},
	})
	require.NoError(t, err)
	parts, err := frame.Parse(data)
	require.NoError(t, err)
	choices, err := cuszplus.Codec.Explain(parts.Header, parts.Payload)
	require.NoError(t, err)
	return len(data), choices["route"]
}

func TestTheRouteFollowsTheData(t *testing.T) {
	for want, value := range map[string]func(int, *rand.Rand) float64{
		"rle":     func(i int, _ *rand.Rand) float64 { return math.Sin(float64(i) / 3000) },
		"huffman": func(_ int, r *rand.Rand) float64 { return r.NormFloat64() },
	} {
		a := field(codec.Shape{100000}, value)
		size, taken := encode(t, a, "auto")
		assert.Equal(t, want, taken)
		for _, route := range []string{"rle", "huffman"} {
			forcedSize, taken := encode(t, a, route)
			assert.Equal(t, route, taken)
			assert.LessOrEqual(t, size, forcedSize)
		}
	}
}

func TestAConstantFieldAlmostVanishes(t *testing.T) {
	a := field(codec.Shape{100, 200, 300}, func(int, *rand.Rand) float64 { return 273.15 })
	size, _ := encode(t, a, "auto")
	assert.Greater(t, len(a.Data)/size, 1000)
}

// The array has more tiles than the histogram counts, and noise where few samples fall.
func TestASampledHistogram(t *testing.T) {
	a := field(codec.Shape{1100 * 8192}, func(i int, r *rand.Rand) float64 {
		if i/8192%200 == 77 {
			return 5 * r.NormFloat64()
		}
		return float64(i / 100000)
	})
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		assert.Less(t, codectest.Suite{Codec: cuszplus.Codec}.RoundTrip(t, device, a, 0.01, nil), len(a.Data)/100)
	})
}

func FuzzDecode(f *testing.F) {
	var suites []codectest.Suite
	for _, route := range []string{"rle", "huffman"} {
		suites = append(suites, codectest.Suite{Codec: cuszplus.Codec, Options: codec.Options{"route": route}})
	}
	codectest.Fuzz(f, suites...)
}
