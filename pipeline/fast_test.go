package pipeline_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cusz"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/cuszplus"
	"github.com/gosz/gosz/variants/fzgpu"
)

var allFast = flag.Bool("all-fast", false, "take the fast path through every case in the simulator too")

var lorenzoCodecs = []codec.Codec{cuszp.Codec, fzgpu.Codec, cusz.Codec, cuszplus.Codec}

// The bound makes the step 1/64, so that -99 and the other whole conventional codes are multiples of it.
const fastBound = 1.0 / 128

// A landscape gives the value at a place. `u` is how far through the array that is, from 0 to 1.
type landscape struct {
	name  string
	value func(smooth, u float64, r *rand.Rand) float64
	fills []float64
}

func sometimes(share float64, other func(r *rand.Rand) float64) func(float64, float64, *rand.Rand) float64 {
	return func(smooth, _ float64, r *rand.Rand) float64 {
		if r.Float64() < share {
			return other(r)
		}
		return smooth
	}
}

func maskedBy(mask float64) func(float64, float64, *rand.Rand) float64 {
	return func(smooth, u float64, _ *rand.Rand) float64 {
		if smooth > 0.3 || u > 0.6 {
			return mask
		}
		return smooth
	}
}

// landscapes has one for each way through the fast path, and for each reason to leave it.
var landscapes = []landscape{
	{name: "smooth", value: func(smooth, _ float64, _ *rand.Rand) float64 { return smooth }},
	{name: "gentle", value: func(smooth, _ float64, _ *rand.Rand) float64 { return smooth / 30 }},
	{name: "flat in parts", value: func(smooth, u float64, _ *rand.Rand) float64 { return max(smooth-6*u, 0.25) }},
	{name: "ever noisier", value: func(smooth, u float64, r *rand.Rand) float64 {
		return smooth + 100*u*u*u*u*r.Float64()
	}},
	{name: "spikes", value: sometimes(0.004, func(r *rand.Rand) float64 { return 12 * r.Float64() })},
	{name: "spikes on nothing", value: func(_, u float64, r *rand.Rand) float64 {
		return sometimes(0.02*u, func(r *rand.Rand) float64 { return r.NormFloat64() / 8 })(0, u, r)
	}},
	{name: "a burst of outliers", value: func(smooth, u float64, r *rand.Rand) float64 {
		if u > 0.35 && u < 0.4 {
			return 20 * r.Float64()
		}
		return smooth / 30
	}},
	{name: "wide from the middle", value: func(smooth, u float64, r *rand.Rand) float64 {
		return smooth + math.Floor(2*u)*1e4*r.Float64()
	}},
	{name: "a mask of NaN", value: maskedBy(math.NaN())},
	{name: "a declared mask", value: maskedBy(-7.25), fills: []float64{-7.25}},
	{name: "a few exceptions", value: sometimes(0.001, func(r *rand.Rand) float64 {
		return []float64{math.NaN(), math.Inf(1), -9999, 1e25 * r.Float64()}[r.IntN(4)]
	})},
	{name: "many exceptions", value: sometimes(0.2, func(r *rand.Rand) float64 { return 1e25 * r.Float64() })},
	{name: "round a conventional code", value: func(smooth, _ float64, _ *rand.Rand) float64 { return smooth - 99 }},
	{name: "far from zero", value: func(smooth, _ float64, _ *rand.Rand) float64 { return smooth + 2e7 }},
	{name: "any bits", value: func(_, _ float64, r *rand.Rand) float64 {
		return float64(math.Float32frombits(r.Uint32()))
	}},
}

// fastShapes has each layout, several widths of tile, and tiles that the array's ends cut.
var fastShapes = []codec.Shape{
	{3*8192 + 36}, {9, 33, 36}, {70, 260}, {8, 18, 124}, {600, 24}, {5, 9, 240}, {8, 260, 4}, {2100, 8},
}

func valuesOf[T codec.Float](f landscape, shape codec.Shape) []T {
	r, values, row := rand.New(rand.NewPCG(1, 2)), make([]T, shape.Len()), min(shape[len(shape)-1], 700)
	for i := range values {
		smooth := 2 * math.Sin(float64(i%row)/23) * math.Cos(float64(i/row)/17)
		values[i] = T(f.value(smooth, float64(i)/float64(len(values)), r))
	}
	return values
}

// A trip is an array on a device, with what the CPU makes of it.
type trip struct {
	plan           *frame.Plan
	array, frame   gpu.Buffer
	output         gpu.Buffer
	bytes, decoded []byte
}

func newTrip[T codec.Float](t *testing.T, d *gpu.Device, c codec.Codec, f landscape, shape codec.Shape) trip {
	t.Helper()
	job := codec.Job{Codec: c, Bound: codec.Abs(fastBound), Fills: f.fills}
	return tripOf(t, d, job, codec.ArrayOf(valuesOf[T](f, shape), shape))
}

func tripOf(t *testing.T, d *gpu.Device, job codec.Job, src codec.Array) trip {
	t.Helper()
	job.Type, job.Shape = src.Type, src.Shape
	dst := codec.NewArray(src.Type, src.Shape)
	want, err := frame.Encode(nil, job, src, frame.Extras{})
	require.NoError(t, err)
	require.NoError(t, frame.Decode(dst, want, frame.Only(job.Codec)))
	plan, err := frame.NewPlan(d, job)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, plan.Close()) })
	return trip{
		plan, gputest.Upload(t, d, src.Data), gputest.Alloc(t, d, len(want)), gputest.Alloc(t, d, len(src.Data)),
		want, dst.Data,
	}
}

// check makes sure that the plan writes the CPU's frame, and reads from it the CPU's values.
func (x trip) check(t *testing.T, d *gpu.Device) {
	t.Helper()
	require.NoError(t, d.Fill(x.frame, 0xa5, gpu.Stream{}))
	size, err := x.plan.Compress(x.frame, x.array, gpu.Stream{})
	require.NoError(t, err)
	require.Equal(t, len(x.bytes), size)
	require.True(t, bytes.Equal(x.bytes, gputest.Download(t, d, x.frame)), "the frame is not the CPU's")
	require.NoError(t, x.plan.Decompress(x.output, x.frame, gpu.Stream{}))
	require.True(t, bytes.Equal(x.decoded, gputest.Download(t, d, x.output)), "the values are not the CPU's")
}

func TestTheFastPathWritesAndReadsTheCPUsBytes(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for i, c := range lorenzoCodecs {
			for j, f := range landscapes {
				for k, shape := range fastShapes {
					// The simulator is slow, so there each landscape meets one of the shapes with each codec.
					if d.Info().Name == "simulator" && (i+j+k)%len(fastShapes) != 0 && !*allFast {
						continue
					}
					t.Run(fmt.Sprintf("%s/%s/%v", c.Info().Name, f.name, shape), func(t *testing.T) {
						newTrip[float32](t, d, c, f, shape).check(t, d)
						newTrip[float64](t, d, c, f, shape).check(t, d)
					})
				}
			}
		}
	})
}

// raggedShapes end their rows one, two and three values into a brick. The last has a tile of an odd size.
var raggedShapes = []codec.Shape{
	{9, 33, 37}, {70, 262}, {8, 18, 127}, {601, 23}, {17, 32, 129}, {3, 65, 131}, {9, 17, 65},
}

func TestTheFastEncoderTakesRaggedRows(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for i, c := range []codec.Codec{cuszp.Codec, fzgpu.Codec} {
			for j, f := range landscapes {
				for k, shape := range raggedShapes {
					if d.Info().Name == "simulator" && (i+j+k)%3 != 0 && !*allFast {
						continue
					}
					t.Run(fmt.Sprintf("%s/%s/%v", c.Info().Name, f.name, shape), func(t *testing.T) {
						newTrip[float32](t, d, c, f, shape).check(t, d)
					})
				}
			}
		}
	})
}

func TestTheFastPathKeepsTheContract(t *testing.T) {
	if !*allFast {
		gputest.Real(t)
	}
	pipeline.TakeFastPathAlways(t)
	for _, c := range lorenzoCodecs {
		t.Run(c.Info().Name, func(t *testing.T) { codectest.Run(t, c) })
	}
}

func landscapeNamed(name string) landscape {
	return landscapes[slices.IndexFunc(landscapes, func(l landscape) bool { return l.name == name })]
}

func TestTheFastPathFitsACardWithLessSharedMemory(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	d := gputest.SecondSimulator(t)
	require.Less(t, d.Info().SharedMemory, 100<<10)
	newTrip[float32](t, d, cuszplus.Codec, landscapeNamed("spikes on nothing"), codec.Shape{17, 70, 128}).check(t, d)
	newTrip[float64](t, d, cusz.Codec, landscapeNamed("spikes"), codec.Shape{300, 520}).check(t, d)
}

// Each call leaves the ledger ready for the next, whichever path took which tiles, and even if the frame did not fit.
func TestAPlanGoesOnAfterEachWayThroughTheFastPath(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		var plan *frame.Plan
		for _, name := range []string{"smooth", "wide from the middle", "smooth", "many exceptions", "smooth"} {
			x := newTrip[float32](t, d, cuszp.Codec, landscapeNamed(name), codec.Shape{34 * 8192})
			plan = cmp.Or(plan, x.plan)
			x.plan = plan
			size, err := plan.Compress(x.frame.Slice(0, len(x.bytes)/8*4), x.array, gpu.Stream{})
			require.ErrorIs(t, err, codec.ErrShortBuffer, name)
			require.Equal(t, len(x.bytes), size, name)
			x.check(t, d)
		}
	})
}

func TestTheFastDecoderReportsDamageAnywhere(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		r := rand.New(rand.NewPCG(5, 6))
		for _, c := range lorenzoCodecs {
			x := newTrip[float32](t, d, c, landscapeNamed("a few exceptions"), codec.Shape{5, 33, 36})
			for range 25 {
				damaged, at := bytes.Clone(x.bytes), r.IntN(1+r.IntN(len(x.bytes)))
				damaged[at] ^= 1 << r.IntN(8)
				require.NoError(t, d.Upload(x.frame, damaged, gpu.Stream{}))
				require.Error(t, x.plan.Decompress(x.output, x.frame, gpu.Stream{}), "%s, byte %d", c.Info().Name, at)
			}
			x.check(t, d)
		}
	})
}
