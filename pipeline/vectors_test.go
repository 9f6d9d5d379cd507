package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cuszp"
)

var inPlace = codec.Options{"fold": "yzt", "components": "3"}

// vectorsOf gives one component the landscape, and the others a smooth and a gentle one.
func vectorsOf[T codec.Float](f landscape, component int, shape codec.Shape) codec.Array {
	values := make([]T, 3*shape.Len())
	for k, own := range []landscape{f, landscapeNamed("smooth"), landscapeNamed("gentle")} {
		for i, x := range valuesOf[T](own, shape) {
			values[3*i+(component+k)%3] = x
		}
	}
	return codec.ArrayOf(values, append(slices.Clone(shape), 3))
}

func vectorTrip(t *testing.T, d *gpu.Device, f landscape, component int, shape codec.Shape) trip {
	t.Helper()
	job := codec.Job{Codec: cuszp.Codec, Options: inPlace, Bound: codec.Abs(fastBound), Fills: f.fills}
	return tripOf(t, d, job, vectorsOf[float32](f, component, shape))
}

// vectorLandscapes adds what sets one component apart from the others.
var vectorLandscapes = append(slices.Clone(landscapes),
	landscape{name: "constant", value: func(float64, float64, *rand.Rand) float64 { return -1.5 }},
	landscape{name: "set apart", value: func(smooth, _ float64, _ *rand.Rand) float64 { return smooth + 300 }},
)

func TestVectorsInPlaceHaveTheCPUsBytes(t *testing.T) {
	// The last has a tile so small that it is plain.
	shapes := append(slices.Clone(fastShapes), codec.Shape{8192 + 4})
	onEach := func(t *testing.T, share int) {
		gputest.Each(t, func(t *testing.T, d *gpu.Device) {
			for j, f := range vectorLandscapes {
				for k, shape := range shapes {
					isChosen := (j+k)%share == 0 || f.name == "smooth" && share == len(shapes)
					if d.Info().Name == "simulator" && !isChosen && !*allFast {
						continue
					}
					t.Run(fmt.Sprintf("%s/%v", f.name, shape), func(t *testing.T) {
						vectorTrip(t, d, f, j%3, shape).check(t, d)
					})
				}
			}
		})
	}
	t.Run("general", func(t *testing.T) { onEach(t, 2*len(shapes)) })
	pipeline.TakeFastPathAlways(t)
	t.Run("fast", func(t *testing.T) { onEach(t, len(shapes)) })
}

// So few leave the place on the fast path.
func TestVectorsInPlaceTakeALoneException(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		r := rand.New(rand.NewPCG(11, 12))
		for _, shape := range fastShapes {
			src := vectorsOf[float32](landscapeNamed("smooth"), 0, shape)
			for _, x := range []float64{math.NaN(), -9999, 1e25} {
				src.Set(r.IntN(src.Shape.Len()), x)
			}
			tripOf(t, d, codec.Job{Codec: cuszp.Codec, Options: inPlace, Bound: codec.Abs(fastBound)}, src).check(t, d)
		}
	})
}

// The encoder's codes reach 2¹⁵ steps from zero, which is 512 here.
func TestVectorsInPlaceMayCrossTheReachOfTheirCodes(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for _, offset := range []float32{-514, -512, -509.9, 509.9, 512, 514} {
			src := vectorsOf[float32](landscapeNamed("smooth"), 0, codec.Shape{8, 32, 32})
			for i := range codec.Values[float32](src) {
				codec.Values[float32](src)[i] += offset
			}
			tripOf(t, d, codec.Job{Codec: cuszp.Codec, Options: inPlace, Bound: codec.Abs(fastBound)}, src).check(t, d)
		}
	})
}

func TestVectorsInPlaceEndHoweverTheirBlocksAreScheduled(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	for schedule, name := range map[gputest.Schedule]string{
		{Resident: 1, Order: gputest.Ascending}:         "ever noisier",
		{Resident: 1, Order: gputest.Reversed}:          "flat in parts",
		{Resident: 2, Order: gputest.Reversed, Seed: 1}: "wide from the middle",
		{Resident: 6, Order: gputest.Shuffled, Seed: 2}: "ever noisier",
	} {
		// The groups' heads are tiles 32, 64 and 96, so each component has one.
		for component := range 3 {
			t.Run(fmt.Sprint(schedule, component), func(t *testing.T) {
				d := gputest.Scheduled(t, schedule)
				vectorTrip(t, d, landscapeNamed(name), component, codec.Shape{34 * 8192}).check(t, d)
			})
		}
	}
}

func TestVectorsInPlaceFitACardWithLessSharedMemory(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	d := gputest.SecondSimulator(t)
	vectorTrip(t, d, landscapeNamed("spikes"), 0, codec.Shape{9, 40, 36}).check(t, d)
}

// A warp whose tile is malformed must not leave the other two waiting.
func TestTheFastDecoderOfVectorsReportsDamageAnywhere(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		r := rand.New(rand.NewPCG(9, 10))
		x := vectorTrip(t, d, landscapeNamed("a few exceptions"), 1, codec.Shape{5, 33, 36})
		for range 30 {
			damaged, at := slices.Clone(x.bytes), r.IntN(1+r.IntN(len(x.bytes)))
			damaged[at] ^= 1 << r.IntN(8)
			require.NoError(t, d.Upload(x.frame, damaged, gpu.Stream{}))
			require.Error(t, x.plan.Decompress(x.output, x.frame, gpu.Stream{}), "byte %d", at)
		}
		x.check(t, d)
	})
}

func TestThreeComponentsSuitAnyArray(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		smooth, apart := landscapeNamed("smooth"), codec.Options{"fold": "xyz", "components": "3"}
		scalars := func(shape ...int) codec.Array { return codec.ArrayOf(valuesOf[float32](smooth, shape), shape) }
		halves := codec.NewArray(codec.Float16, codec.Shape{40, 60, 3})
		for i, x := range valuesOf[float64](smooth, halves.Shape) {
			halves.Set(i, x)
		}
		for name, c := range map[string]struct {
			src     codec.Array
			options codec.Options
			bound   codec.Bound
		}{
			"odd rows":      {vectorsOf[float32](smooth, 0, codec.Shape{9, 21, 37}), inPlace, codec.Abs(fastBound)},
			"doubles":       {vectorsOf[float64](smooth, 0, codec.Shape{40, 60}), inPlace, codec.Abs(fastBound)},
			"halves":        {halves, inPlace, codec.Abs(fastBound)},
			"point-wise":    {vectorsOf[float32](smooth, 0, codec.Shape{40, 60}), inPlace, codec.PwRel(0.01)},
			"already apart": {scalars(3, 40, 60), apart, codec.Abs(fastBound)},
			"six":           {scalars(40, 60, 6), inPlace, codec.Abs(fastBound)},
			"no thirds":     {scalars(4, 40, 60), apart, codec.Abs(fastBound)},
			"one vector":    {scalars(3), apart, codec.Abs(fastBound)},
		} {
			t.Run(name, func(t *testing.T) {
				tripOf(t, d, codec.Job{Codec: cuszp.Codec, Options: c.options, Bound: c.bound}, c.src).check(t, d)
			})
		}
	})
}

func TestAPlanReadsLargeVectorsInPlace(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for _, c := range []struct {
			kind       codec.Type
			shape      codec.Shape
			components string
		}{
			{codec.Float32, codec.Shape{150, 150, 160, 3}, "3"},
			{codec.Float32, codec.Shape{9, 1024, 1024, 3}, "1"},
			{codec.Float32, codec.Shape{3_000_000, 3}, "3"},
			{codec.Float32, codec.Shape{3_000_001, 3}, "1"},
			{codec.Float32, codec.Shape{300_000, 3}, "1"},
			{codec.Float32, codec.Shape{3_000_000, 4}, "1"},
			{codec.Float64, codec.Shape{3_000_000, 3}, "1"},
		} {
			job := codec.Job{Codec: cuszp.Codec, Type: c.kind, Shape: c.shape, Bound: codec.Abs(1)}
			plan, err := frame.NewPlan(d, job)
			require.NoError(t, err)
			assert.Equal(t, c.components, plan.Job().Options["components"], c)
			assert.Equal(t, c.components == "3", plan.Workspace() < plan.ArraySize()/100, c)
			require.NoError(t, plan.Close())
		}
	})
}
