package auto_test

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
	"github.com/gosz/gosz/variants/cuszi"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/cuszplus"
)

var chooser = auto.New("auto", cuszp.Codec, cuszplus.Codec, cuszi.Codec)

func TestContract(t *testing.T) { codectest.Suite{Codec: chooser}.Run(t) }

// The arrays are too large to be tried whole.
func TestASampleFindsTheSmallest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		shape codec.Shape
		value func(i int) float64
		want  string
	}{
		"a smooth corner": {codec.Shape{170, 170, 170}, func(i int) float64 {
			z, y, x := float64(i/170/170), float64(i/170%170), float64(i%170)
			return 10 * math.Exp(-(x*x+y*y+z*z)/1500) * math.Sin(x/9+y/7)
		}, "cuszi"},
		"steps": {codec.Shape{5000000}, func(i int) float64 { return float64(i / 37 * 7919 % 5) }, "cuszplus"},
		"thin slab": {codec.Shape{2, 3, 800000}, func(i int) float64 {
			return math.Sin(float64(i%800000)/60) + r.Float64()/1e4
		}, "cuszi"},
	} {
		values := make([]float32, c.shape.Len())
		for i := range values {
			values[i] = float32(c.value(i))
		}
		chosen, err := chooser.Choose(codec.ArrayOf(values, c.shape), codec.Params{Bound: 0.01})
		require.NoError(t, err)
		assert.Equal(t, c.want, chosen.Info().Name, name)
	}
}

func TestAPlanChoosesInEachCall(t *testing.T) {
	shape, r := codec.Shape{40, 64}, rand.New(rand.NewPCG(1, 2))
	smooth, blank := codec.NewArray(codec.Float32, shape), codec.NewArray(codec.Float32, shape)
	for i := range shape.Len() {
		smooth.Set(i, math.Sin(float64(i%64)/5)*math.Cos(float64(i/64)/3)+r.Float64()/500)
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		encoded, decoded := gputest.Alloc(t, device, 2*len(smooth.Data)), gputest.Alloc(t, device, len(smooth.Data))
		sources := []gpu.Buffer{gputest.Upload(t, device, smooth.Data), gputest.Upload(t, device, blank.Data)}
		before := device.Allocated()
		job := codec.Job{Codec: chooser, Type: codec.Float32, Shape: shape, Bound: codec.Abs(1e-3)}
		plan, err := frame.NewPlan(device, job)
		require.NoError(t, err)
		var names []string
		for i, a := range []codec.Array{smooth, blank} {
			size, err := plan.Compress(encoded, sources[i], gpu.Stream{})
			require.NoError(t, err)
			data := make([]byte, size)
			require.NoError(t, device.Download(data, encoded, gpu.Stream{}))
			parts, err := frame.Parse(data)
			require.NoError(t, err)
			names = append(names, parts.Header.Codec)

			onHost, err := gosz.DecompressArray(data)
			require.NoError(t, err)
			require.NoError(t, codectest.CheckValues(a, onHost, 1e-3, nil))
			require.NoError(t, plan.Decompress(decoded, encoded, gpu.Stream{}))
			got := make([]byte, len(a.Data))
			require.NoError(t, device.Download(got, decoded, gpu.Stream{}))
			assert.Equal(t, onHost.Data, got)
		}
		assert.NotEqual(t, names[0], names[1])
		require.NoError(t, plan.Close())
		assert.Equal(t, before, device.Allocated())
	})
}
