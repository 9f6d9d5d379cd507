package tune_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
)

// of returns the array that has a value for each set of coordinates, slowest first.
func of(shape codec.Shape, value func(at []float64) float64) codec.Array {
	a, at := codec.NewArray(codec.Float32, shape), make([]float64, len(shape))
	for i := range shape.Len() {
		for axis, left := len(shape)-1, i; axis >= 0; axis, left = axis-1, left/shape[axis] {
			at[axis] = float64(left % shape[axis])
		}
		a.Set(i, value(at))
	}
	return a
}

func reshaped(a codec.Array, shape ...int) codec.Array {
	a.Shape = shape
	return a
}

// series is smooth along its place, and has nothing in common with the next.
func series(number, place float64) float64 {
	return math.Sin(place/(200+70*number)+number*number) + 9*math.Sin(7*number)
}

// volume is smooth in a way of its own for each component.
func volume(component, z, y, x float64) float64 {
	return (component + 1) * math.Sin(x/5+component*y/7) * math.Cos(y/4-z/(3+component))
}

func size(t *testing.T, a codec.Array, spec string, bound float64) int {
	t.Helper()
	data, err := gosz.CompressArray(nil, a, gosz.Abs(bound), gosz.WithCodec(spec))
	require.NoError(t, err)
	decoded, err := gosz.DecompressArray(data)
	require.NoError(t, err)
	require.NoError(t, codectest.CheckValues(a, decoded, bound, nil))
	_, err = gosz.Inspect(data)
	require.NoError(t, err)
	return len(data)
}

func TestALayoutCostsLittle(t *testing.T) {
	rows := of(codec.Shape{6, 20000}, func(at []float64) float64 { return series(at[0], at[1]) })
	steps := of(codec.Shape{16, 9, 24, 64}, func(at []float64) float64 {
		return rand.New(rand.NewPCG(uint64(at[1]*64+at[2]), uint64(at[3]))).Float64()
	})
	for name, pair := range map[string][2]codec.Array{
		"rows":    {rows, reshaped(rows, 120000)},
		"columns": {of(codec.Shape{20000, 6}, func(at []float64) float64 { return series(at[1], at[0]) }), rows},
		"steps":   {steps, reshaped(steps, 16, 9*24, 64)},
		"components": {
			of(codec.Shape{24, 32, 64, 3}, func(at []float64) float64 { return volume(at[3], at[0], at[1], at[2]) }),
			of(codec.Shape{3, 24, 32, 64}, func(at []float64) float64 { return volume(at[0], at[1], at[2], at[3]) }),
		},
	} {
		for _, spec := range []string{"cuszp", "fzgpu", "cusz", "cuszplus", "cuszi", "sz", "lpi", "lorenzo+ans"} {
			given, good := size(t, pair[0], spec, 1e-4), size(t, pair[1], spec, 1e-4)
			assert.Greater(t, float64(good)/float64(given), 0.8, "%s, %s", name, spec)
		}
	}
}

func TestAtATightBoundOnlyAutoTakesAnotherCodec(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	a := of(codec.Shape{200, 128}, func(at []float64) float64 {
		return 0.01 * (40*volume(0, 0, at[0], at[1]) + r.NormFloat64())
	})
	packed := size(t, a, "cuszp", 1e-6)
	assert.LessOrEqual(t, size(t, a, "auto", 1e-6), packed)
	for _, name := range []string{"cusz", "cuszplus", "cuszi", "sz"} {
		own := size(t, a, name+":coder=huffman", 1e-6)
		assert.Equal(t, own, size(t, a, name, 1e-6), name)
		assert.Equal(t, own, size(t, a, name+":coder=auto", 1e-6), name)
		// These are the frames that release 2.0.0 wrote by itself. They differ from cuszp's by a longer name.
		assert.InDelta(t, packed, size(t, a, name+":coder=bitpack", 1e-6), 48, name)
	}
	assert.Greater(t, size(t, a, "cusz", 1e-6), packed+48, "bit packing would have been the smaller")
}

func TestAGivenFoldingIsTheSameOnEveryDevice(t *testing.T) {
	a := of(codec.Shape{5, 1, 11, 70, 3}, func(at []float64) float64 { return volume(at[4], at[0], at[2], at[3]) })
	a.Set(77, math.NaN())
	wide := codec.NewArray(codec.Float64, a.Shape)
	for i := range a.Shape.Len() {
		wide.Set(i, a.At(i))
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, spec := range []string{"cuszp:fold=y", "cuszp:fold=zt", "cuszi:fold=xt", "cuszi:coder=bitpack:fold=u"} {
			job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(1e-3), gosz.WithCodec(spec))
			require.NoError(t, err)
			for _, array := range []codec.Array{a, wide} {
				codectest.Suite{Codec: job.Codec, Options: job.Options}.RoundTrip(t, device, array, 1e-3, nil)
			}
		}
	})
}

func TestATraceIsInTheArraysOwnOrder(t *testing.T) {
	a := of(codec.Shape{700, 3}, func(at []float64) float64 { return series(at[1], at[0]) })
	a.Set(77, math.NaN())
	plain, err := gosz.Trace(a, gosz.Abs(1e-3), gosz.WithCodec("cuszp:fold=xy"))
	require.NoError(t, err)
	folded, err := gosz.Trace(a, gosz.Abs(1e-3), gosz.WithCodec("cuszp:fold=y"))
	require.NoError(t, err)
	assert.Equal(t, []int{77}, folded.Exceptions)
	assert.Equal(t, plain.Codes[78:], folded.Codes[78:])
}

func TestAxesAsUsersTypeThem(t *testing.T) {
	for text, want := range map[string]string{"ZX": "xz", "x, y": "xy", "t-x": "xt", "Auto": "auto"} {
		job, err := gosz.NewJob(codec.Float32, nil, gosz.Abs(1), gosz.WithCodec("cuszp:fold="+text))
		require.NoError(t, err)
		assert.Equal(t, want, job.Options["fold"])
	}
	for _, text := range []string{"", "xx", "w", "xyzt"} {
		_, err := gosz.NewJob(codec.Float32, nil, gosz.Abs(1), gosz.WithCodec("cuszp:fold="+text))
		assert.ErrorContains(t, err, "some of the letters", text)
	}
}

func TestOnlyASmallResultGetsTheAdaptiveCoder(t *testing.T) {
	smooth := func(at []float64) float64 { return volume(1, 0, at[0], at[1]) }
	small, large := of(codec.Shape{60, 90}, smooth), of(codec.Shape{300, 400}, smooth)
	for _, name := range []string{"lpc", "lpi"} {
		assert.Less(t, size(t, small, name, 1e-2), size(t, small, name+":coder=ans", 1e-2)-80, name)
		assert.Equal(t, size(t, large, name+":coder=ans", 1e-2), size(t, large, name, 1e-2), name)
	}
}

func TestAPickerRacesOnlyWhenTheChunksChange(t *testing.T) {
	auto, err := gosz.Lookup("auto")
	require.NoError(t, err)
	shape, random := codec.Shape{16, 32, 64}, rand.New(rand.NewPCG(1, 2))
	smooth := of(shape, func(at []float64) float64 { return volume(0, at[0], at[1], at[2]) })
	noise := of(shape, func([]float64) float64 { return random.Float64() })
	counting := &countingChooser{DeviceChooser: auto.(frame.DeviceChooser)}
	job := codec.Job{Codec: counting, Type: codec.Float32, Shape: shape, Bound: codec.Abs(1e-3)}
	var picker tune.Picker
	for _, chunk := range []codec.Array{smooth, smooth, smooth, noise, noise} {
		_, err := picker.Pick(job, chunk)
		require.NoError(t, err)
	}
	assert.Equal(t, 2, counting.races)
}

type countingChooser struct {
	frame.DeviceChooser
	races int
}

func (c *countingChooser) Choose(src codec.Array, p codec.Params) (codec.Codec, error) {
	c.races++
	return c.DeviceChooser.Choose(src, p)
}
