package cuszi_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/variants/cuszi"
)

func TestContract(t *testing.T) {
	for _, runs := range []string{"on", "off"} {
		t.Run(runs, codectest.Suite{Codec: cuszi.Codec, Options: codec.Options{"zero-runs": runs}}.Run)
	}
}

// Each shape makes several tiles of another form.
func TestThinShapes(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []codec.Shape{
			{2, 2, 5000}, {5000, 2, 2}, {3, 4000, 2}, {300, 11, 12}, {4, 70, 70}, {70, 5, 70}, {33, 17, 65},
		} {
			values := make([]float32, shape.Len())
			for i := range values {
				x, y, z := i%shape[2], i/shape[2]%shape[1], i/shape[2]/shape[1]
				values[i] = float32(math.Sin(float64(x)/30 + float64(y)/40 + float64(z)/50))
			}
			a := codec.ArrayOf(values, shape)
			assert.Less(t, codectest.Suite{Codec: cuszi.Codec}.RoundTrip(t, device, a, 1e-3, nil), len(a.Data)/8, shape)
		}
	})
}

// The shape has two layers of several tiles. The small mask misses every seed, and the others do not.
func TestMasksInLayers(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for name, masked := range map[string]func(x, y, z int) bool{
			"coast":  func(x, y, _ int) bool { return x+y/2 > 50 },
			"floor":  func(x, _, z int) bool { return z > 20+x/9 },
			"specks": func(x, y, z int) bool { return x%7 == 3 && y%6 == 1 && z%5 == 0 },
		} {
			nx := 70 + len(name)/6 // Rows of even length move in pairs.
			shape := codec.Shape{35, 36, nx}
			single, double := make([]float32, shape.Len()), make([]float64, shape.Len())
			for i := range single {
				x, y, z := i%nx, i/nx%36, i/nx/36
				double[i] = math.Sin(float64(x)/9) * math.Cos(float64(y+z)/11)
				single[i] = float32(double[i])
				if masked(x, y, z) {
					single[i], double[i] = []float32{-9, 9}[z%2], math.NaN()
				}
			}
			suite := codectest.Suite{Codec: cuszi.Codec}
			assert.Less(t, suite.RoundTrip(t, device, codec.ArrayOf(single, shape), 1e-3, []float64{-9, 9}),
				shape.Len(), name)
			suite.RoundTrip(t, device, codec.ArrayOf(single, shape), 1e-3, []float64{-9})
			assert.Less(t, suite.RoundTrip(t, device, codec.ArrayOf(double, shape), 1e-3, nil), shape.Len(), name)
		}
	})
}

func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: cuszi.Codec}) }
