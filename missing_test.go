package gosz_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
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

func ramp(from, to float32, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = from + (to-from)*float32(i)/float32(n-1)
	}
	return values
}

func lineOf(values []float32) gosz.Array { return codec.ArrayOf(values, gosz.Shape{len(values)}) }

// throughWriter returns what values decode to after a stream, which cannot be analysed first.
func throughWriter(t *testing.T, a gosz.Array, bound gosz.Bound, opts ...gosz.Option) gosz.Array {
	t.Helper()
	var data bytes.Buffer
	w, err := gosz.NewWriter(&data, a.Type, a.Shape, bound, opts...)
	require.NoError(t, err)
	_, err = w.Write(a.Data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	decoded, err := gosz.DecompressArray(data.Bytes(), opts...)
	require.NoError(t, err)
	return decoded
}

func TestSeveralFillsOnOneSide(t *testing.T) {
	many := make([]float64, 25)
	for i := range many {
		many[i] = float64(-7000 - 100*i)
	}
	for _, fills := range [][]float64{
		{1e20, float64(float32(9.96921e36))}, {-8888, -9999}, {-1000, -2000, -3000}, many,
	} {
		values := ramp(250, 300, 10000)
		for i, fill := range fills {
			fills[i] = float64(float32(fill))
			copy(values[100+40*i:], slices.Repeat([]float32{float32(fill)}, 40))
		}
		for _, bound := range []gosz.Bound{gosz.Rel(1e-3), gosz.PwRel(1e-4)} {
			decoded, info := trip(t, values, gosz.Shape{len(values)}, bound)
			assert.ElementsMatch(t, fills, info.Fills)
			assert.NoError(t, codectest.CheckValues(lineOf(values), lineOf(decoded), 0.05, fills), bound)
		}
	}
}

func TestConventionalCodesSurviveWithNoAnalysis(t *testing.T) {
	codes := []float32{-99.99, -999, -999.9, -9999, -32768, 32767, 999, 9.96921e36}
	values := ramp(-40000, 40000, 160001) // in halves, so that many lie next to a code
	for i := range 3000 {
		values[50*i+7] = codes[i%len(codes)]
	}
	for _, name := range lossy {
		for _, bound := range []float64{0.5, 0.7} {
			decoded := throughWriter(t, lineOf(values), gosz.Abs(bound), gosz.WithCodec(name))
			assert.NoError(t, codectest.CheckValues(lineOf(values), decoded, bound, nil), name)
		}
	}
	// At these bounds, some codes are among the values that the point-wise map rounds to.
	for _, bound := range []float64{3e-7, 5e-7, 1e-2} {
		decoded := throughWriter(t, lineOf(aroundCodes(codes)), gosz.PwRel(bound))
		assert.NoError(t, codectest.CheckPointwise(lineOf(aroundCodes(codes)), decoded, bound, nil))
	}
}

func aroundCodes(codes []float32) (values []float32) {
	for _, code := range codes {
		for step := -9; step <= 9; step++ {
			values = append(values, math.Float32frombits(math.Float32bits(code)+uint32(step)))
		}
	}
	return values
}

func TestAnArrayOnADeviceGetsWhatAHostArrayGets(t *testing.T) {
	values, shape := concentration()
	for i := range values {
		values[i] = 500*values[i] - 2000
		if i%97 < 9 {
			values[i] = -999
		}
	}
	a := codec.ArrayOf(values, shape)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, name := range onGPU {
			plan := newPlan(t, device, shape, gosz.Abs(7), gosz.WithCodec(name))
			array, frame := gputest.Upload(t, device, a.Data), gputest.Alloc(t, device, plan.MaxFrameSize())
			_, err := plan.Compress(frame, array, gpu.Stream{})
			require.NoError(t, err)
			require.NoError(t, plan.Decompress(array, frame, gpu.Stream{}))
			want, info := trip(t, values, shape, gosz.Abs(7), gosz.WithCodec(name))
			require.Equal(t, []float64{-999}, info.Fills)
			assert.True(t, bytes.Equal(lineOf(want).Data, gputest.Download(t, device, array)), name)
		}
	})
}

func TestAValidRangeKeepsItsAnswerAtEveryPoint(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	outside := map[string]func() float32{
		"flags":              func() float32 { return []float32{251, 253, 254}[r.IntN(3)] },
		"flags at the edges": func() float32 { return []float32{100.01, -0.01}[r.IntN(2)] },
		"any values":         func() float32 { return 100.001 + r.Float32() },
		"any bits":           func() float32 { return math.Float32frombits(0x50000000 + r.Uint32N(0x20000000)) },
	}
	check := func(t *testing.T, on gosz.Device, names []string) {
		for _, kind := range slices.Sorted(maps.Keys(outside)) {
			values := wave[float32](12000)
			for i, x := range values {
				values[i] = min(max(8*x-110, 0), 100)
				if i%50 < 20 {
					values[i] = outside[kind]()
				}
			}
			a := codec.ArrayOf(values, gosz.Shape{40, 300})
			for _, name := range names {
				opts := []gosz.Option{gosz.WithCodec(name), gosz.WithValidRange(0, 100), gosz.WithDevice(on)}
				relative, info := trip(t, values, a.Shape, gosz.Rel(1e-2), opts...)
				assert.InEpsilon(t, 1, info.AbsBound, 1e-9, "the flags stay out of the range")
				assert.Equal(t, &codec.Interval{Min: 0, Max: 100}, info.Valid)
				streamed := codec.Values[float32](throughWriter(t, a, gosz.Abs(0.97), opts...))
				pointwise := codec.Values[float32](throughWriter(t, a, gosz.PwRel(0.01), opts...))
				for _, decoded := range [][]float32{relative, streamed, pointwise} {
					require.NoError(t, keepsValidRange(values, decoded), "%s, %s", kind, name)
				}
			}
		}
	}
	check(t, gosz.CPU(), lossy)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) { check(t, gosz.On(device), []string{"cuszp"}) })
}

func keepsValidRange(values, decoded []float32) error {
	for i, x := range values {
		isValid, y := x >= 0 && x <= 100, decoded[i]
		if isValid && (y < 0 || y > 100 || math.Abs(float64(x-y)) > 1) || !isValid && x != y {
			return fmt.Errorf("value %d went from %v to %v", i, x, y)
		}
	}
	return nil
}

func TestAValidRangeKeepsTheWorstCase(t *testing.T) {
	r, values := rand.New(rand.NewPCG(2, 3)), make([]float32, 50000)
	for i := range values {
		values[i] = math.Float32frombits(r.Uint32() &^ (1 << 30))
	}
	decoded, info := trip(t, values, gosz.Shape{len(values)}, gosz.Abs(1e-40), gosz.WithValidRange(0, 2))
	assert.NoError(t, codectest.CheckValues(lineOf(values), lineOf(decoded), 1e-40, nil))
	assert.LessOrEqual(t, info.Size, codec.MaxFrameSize(codec.Float32, info.Shape))

	_, err := gosz.Compress(nil, values, info.Shape, gosz.Abs(1), gosz.WithValidRange(3, 2))
	assert.ErrorContains(t, err, "not from 3 to 2")
	_, err = gosz.NewPlan[float32](gputest.Simulator(t), info.Shape, gosz.Abs(1), gosz.WithValidRange(0, 2))
	assert.ErrorContains(t, err, "a plan takes no valid range")
}

func TestEveryWayInFindsTheSameFills(t *testing.T) {
	for _, fill := range []float32{-1234.5, -3500, -8888} {
		values := ramp(-3000, 3000, 40000)
		for i := 9000; i < 11000; i++ {
			values[i] = fill
		}
		a := lineOf(values)
		for _, bound := range []gosz.Bound{gosz.Abs(7), gosz.Rel(1e-3)} {
			data, err := gosz.CompressArray(nil, a, bound, gosz.WithChunkSize(8<<10))
			require.NoError(t, err)
			var file bytes.Buffer
			info, err := gosz.CompressAt(&file, bytes.NewReader(a.Data), a.Type, a.Shape, bound,
				gosz.WithChunkSize(8<<10))
			require.NoError(t, err)
			assert.True(t, bytes.Equal(data, file.Bytes()), "%v at %v", fill, bound)
			assert.Equal(t, []float64{float64(fill), -3000, 3000}, append(info.Fills, info.Min, info.Max))
		}
	}
}
