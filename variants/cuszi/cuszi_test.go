package cuszi_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/variants/cuszi"
)

func TestContract(t *testing.T) {
	for _, runs := range []string{"on", "off"} {
		t.Run(runs, codectest.Suite{Codec: cuszi.Codec, Options: codec.Options{"zero-runs": runs}}.Run)
	}
}

func TestContractOfLargeArrays(t *testing.T) {
	asIfLarge(t)
	codectest.Suite{Codec: cuszi.Codec}.Run(t)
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

// asIfLarge gives any array the kernels for large ones, until the test ends.
func asIfLarge(t *testing.T) {
	length, bits := roles.LargeLen, roles.SparseBits
	roles.LargeLen, roles.SparseBits = 0, 1<<20
	t.Cleanup(func() { roles.LargeLen, roles.SparseBits = length, bits })
}

// Tiles of the usual shapes have kernels of their own, which hand back any tile that is not plain. Each shape cuts its
// last tiles short in another way.
func TestUsualTiles(t *testing.T) {
	asIfLarge(t)
	wave := func(i int) float64 { return math.Sin(float64(i)/37) * math.Cos(float64(i)/1013) }
	coded := func(i int) float64 { return []float64{wave(i), 1e20, -9999, 1e36}[max(i%997-993, 0)] }
	fields := map[string]struct {
		value func(i int) float64
		bound float64
	}{
		"smooth":           {wave, 1e-3},
		"some exact":       {func(i int) float64 { return wave(i) + float64(i%4001/4000)*1e3 }, 1e-3},
		"near the ulp":     {func(i int) float64 { return 8 + wave(i)/100 }, 2e-6},
		"near a fill":      {func(i int) float64 { return 999 + wave(i)/100 }, 1e-4},
		"negative zeros":   {func(i int) float64 { return math.Copysign(max(wave(i), 0), wave(i)) }, 1e-3},
		"a few NaNs":       {func(i int) float64 { return wave(i) + 0/float64((i+1)%30011) }, 1e-3},
		"far codes":        {coded, 1e-3},
		"a few huge":       {func(i int) float64 { return wave(i) + float64(i%20011/20008)*3e38 }, 1e-3},
		"all but overflow": {func(i int) float64 { return wave(i) * 3e38 }, 1e35},
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		suite, turn := codectest.Suite{Codec: cuszi.Codec}, 0
		for _, shape := range []codec.Shape{
			{16385}, {16384}, {8192 + 4321}, {5000},
			{33, 33, 65}, {32, 32, 64}, {39, 35, 67}, {18, 34, 70},
		} {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				if turn++; testing.Short() && name != "smooth" && turn%3 > 0 {
					continue
				}
				single, double := make([]float32, shape.Len()), make([]float64, shape.Len())
				for i := range single {
					double[i] = fields[name].value(i)
					single[i] = float32(double[i])
				}
				t.Run(fmt.Sprint(shape, name), func(t *testing.T) {
					suite.RoundTrip(t, device, codec.ArrayOf(single, shape), fields[name].bound, nil)
					suite.RoundTrip(t, device, codec.ArrayOf(double, shape), fields[name].bound, nil)
				})
			}
		}
	})
}

func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: cuszi.Codec}) }
