package tune_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/auto"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cuszp"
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

func TestAPickerRacesOnlyWhenTheChunksChange(t *testing.T) {
	chooser, err := gosz.Lookup("auto")
	require.NoError(t, err)
	shape, random := codec.Shape{16, 32, 64}, rand.New(rand.NewPCG(1, 2))
	smooth := of(shape, func(at []float64) float64 { return volume(0, at[0], at[1], at[2]) })
	noise := of(shape, func([]float64) float64 { return random.Float64() })
	counting := &countingChooser{DeviceChooser: chooser.(frame.DeviceChooser)}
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

func (c *countingChooser) Race(job codec.Job, src codec.Array) (codec.Job, error) {
	c.races++
	return c.DeviceChooser.Race(job, src)
}

type countingCodec struct {
	pipeline.Codec
	tunings *int
}

func (c countingCodec) Tuning(shape codec.Shape, options codec.Options) []trait.Traits {
	*c.tunings++
	return c.Codec.Tuning(shape, options)
}

func TestTheWinnerOfARaceIsTunedOnce(t *testing.T) {
	counting := countingCodec{cuszp.Codec, new(int)}
	gosz.Register(auto.New("counting", counting))
	a := of(codec.Shape{20000, 6}, func(at []float64) float64 { return series(at[1], at[0]) })
	assert.Equal(t, size(t, a, "cuszp", 1e-4), size(t, a, "counting", 1e-4))
	assert.Equal(t, 1, *counting.tunings)
}

// typical has components that have nothing in common along its fastest axes, and is smooth along the others.
func typical(shape codec.Shape, componentAxes int) codec.Array {
	return of(shape, func(at []float64) (value float64) {
		component, places := 0.0, at[:len(at)-componentAxes]
		for _, c := range at[len(places):] {
			component = 3*component + c
		}
		value = 1
		for axis, place := range places {
			value *= math.Sin(place/(5+float64(axis)+component/3) + component*component)
		}
		return value + 3*math.Sin(7*component)
	})
}

func TestAPlanFoldsAsTheTunerDoesForTypicalData(t *testing.T) {
	device := gputest.Simulator(t)
	for _, c := range []struct {
		shape         codec.Shape
		componentAxes int
		want          string
	}{
		{codec.Shape{32, 32, 64, 3}, 1, "yzt"}, {codec.Shape{60000, 3}, 1, "y"},
		{codec.Shape{1, 128, 256, 2}, 1, "yz"}, {codec.Shape{128, 128, 3, 3}, 2, "zt"},
		{codec.Shape{32, 64, 64}, 0, "xyz"}, {codec.Shape{3, 32, 32, 64}, 0, "xyz"}, {codec.Shape{256, 256}, 0, "xyz"},
	} {
		a := typical(c.shape, c.componentAxes)
		for _, name := range []string{"cuszp", "cuszi"} {
			job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(1e-3), gosz.WithCodec(name))
			require.NoError(t, err)
			tuned, err := tune.Job(job, a)
			require.NoError(t, err)
			assert.Equal(t, c.want, tuned.Options["fold"], "the tuner, %s, %v", name, c.shape)
			assert.Equal(t, c.want, foldOfPlan(t, device, c.shape, name), "a plan, %s, %v", name, c.shape)
		}
	}
	for spec, want := range map[string]string{
		"cuszp:mode=plain": "xyz", "cusz:axes=all": "xyz", "cuszp:fold=xy": "xy", "lpi": "xyzt", "lorenzo+rle": "y",
	} {
		assert.Equal(t, want, foldOfPlan(t, device, codec.Shape{60000, 3}, spec), spec)
	}
	assert.Equal(t, "xyz", foldOfPlan(t, device, codec.Shape{30000, 7}, "cuszp"), "a table")
	assert.Equal(t, "y", foldOfPlan(t, device, codec.Shape{30000, 7}, "cuszi"), "a table")
	assert.Equal(t, "xyz", foldOfPlan(t, device, codec.Shape{1000, 3}, "cuszp"), "a small array")
}

func foldOfPlan(t *testing.T, device *gpu.Device, shape codec.Shape, spec string) string {
	t.Helper()
	plan, err := gosz.NewPlan[float32](device, shape, gosz.Abs(1e-3), gosz.WithCodec(spec))
	require.NoError(t, err)
	require.NoError(t, plan.Close())
	return plan.Job().Options["fold"]
}

func TestAPlanThatFoldsDecodesFramesThatDoNot(t *testing.T) {
	a := typical(codec.Shape{9000, 3}, 1)
	gosz.Register(auto.New("cuszp-alone", cuszp.Codec))
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, name := range []string{"cuszp", "cuszp-alone"} {
			plan, err := gosz.NewPlan[float32](device, a.Shape, gosz.Abs(1e-3), gosz.WithCodec(name))
			require.NoError(t, err)
			for _, fold := range []string{"xyz", "y"} {
				p := codec.Params{Bound: 1e-3, Options: codec.Options{"fold": fold}}
				data, err := frame.EncodeBy(nil, cuszp.Codec, a, p)
				require.NoError(t, err)
				array := gputest.Alloc(t, device, len(a.Data))
				require.NoError(t, plan.Decompress(array, gputest.Upload(t, device, data), gpu.Stream{}))
				decoded := codec.Array{Type: a.Type, Shape: a.Shape, Data: gputest.Download(t, device, array)}
				assert.NoError(t, codectest.CheckValues(a, decoded, 1e-3, nil), "%s, %s", name, fold)
			}
			require.NoError(t, plan.Close())
		}
	})
}
