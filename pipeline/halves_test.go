package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cuszp"
)

func halfTrip(t *testing.T, d *gpu.Device, kind codec.Type, f landscape, shape codec.Shape, bound codec.Bound) trip {
	t.Helper()
	src := codec.NewArray(kind, shape)
	for i, x := range valuesOf[float64](f, shape) {
		src.Set(i, x)
	}
	return tripOf(t, d, codec.Job{Codec: cuszp.Codec, Bound: bound, Fills: f.fills}, src)
}

// halfLandscapes adds what only the tables of halves tell apart.
var halfLandscapes = append(slices.Clone(landscapes),
	landscape{name: "just below a fill value", fills: []float64{0, 0.5}, value: landscapeNamed("smooth").value},
	landscape{name: "many binades", value: func(smooth, u float64, _ *rand.Rand) float64 {
		return smooth * float64(uint64(1)<<int(40*u))
	}},
	landscape{name: "a far outlier", value: sometimes(1e-4, func(*rand.Rand) float64 { return -3e38 })},
	landscape{name: "a mask of infinity", value: maskedBy(math.Inf(-1))},
	landscape{name: "a mask of -0", fills: []float64{0}, value: func(smooth, _ float64, _ *rand.Rand) float64 {
		return math.Copysign(math.Floor(min(max(1+smooth, 0), 1))*(3+smooth), -1)
	}},
	landscape{name: "negative", value: func(smooth, _ float64, _ *rand.Rand) float64 { return smooth - 3 }},
)

func TestHalvesOnTheFastPathHaveTheCPUsBytes(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	// The last three leave the encoder's table out, and most of their frames have too many codes for the decoder's.
	bounds := []codec.Bound{codec.Abs(fastBound), codec.Abs(0.3), codec.Abs(1e-30), codec.Abs(0), codec.PwRel(1e-3)}
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for i, bound := range bounds {
			for j, f := range halfLandscapes {
				for k, shape := range fastShapes {
					// In the simulator, each landscape meets one shape at the first bound, and a few the others.
					isChosen := (i+j+k)%len(fastShapes) == 0 && (i == 0 || (i+j)%4 == 0)
					if d.Info().Name == "simulator" && !isChosen && !*allFast {
						continue
					}
					t.Run(fmt.Sprintf("%v/%s/%v", bound, f.name, shape), func(t *testing.T) {
						halfTrip(t, d, codec.BFloat16, f, shape, bound).check(t, d)
						halfTrip(t, d, codec.Float16, f, shape, bound).check(t, d)
					})
				}
			}
		}
	})
}

// Widening an f16 gives every NaN the same bits, which must not make them one mask.
func TestHalvesOnTheFastPathKeepTheBitsOfEachNaN(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for _, kind := range []codec.Type{codec.BFloat16, codec.Float16} {
			src := codec.NewArray(kind, codec.Shape{24, 32, 32})
			words := raw.View[uint16](src.Data)
			for i := range words {
				const nan, number, stripLen, tileLen = 0xffe1, 0x3c00, 1024, 8192
				ofStrip := nan + uint16(i/stripLen)
				words[i] = []uint16{ofStrip, []uint16{ofStrip, number}[i%2], nan + uint16(i%3)}[i/tileLen]
			}
			tripOf(t, d, codec.Job{Codec: cuszp.Codec, Bound: codec.Abs(fastBound)}, src).check(t, d)
		}
	})
}

func TestHalvesOnTheFastPathFitACardWithLessSharedMemory(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	d := gputest.SecondSimulator(t)
	halfTrip(t, d, codec.BFloat16, landscapeNamed("spikes"), codec.Shape{300, 520}, codec.Abs(fastBound)).check(t, d)
}

// The decoder works its table out from the frame before it has checked that.
func TestTheFastDecoderOfHalvesReportsDamageAnywhere(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		r := rand.New(rand.NewPCG(7, 8))
		x := halfTrip(t, d, codec.BFloat16, landscapeNamed("a mask of NaN"), codec.Shape{5, 33, 36}, codec.Abs(0.01))
		for i := range 30 {
			// Half of the trials are in the two trailers, which have the ranges.
			at := []int{r.IntN(1 + r.IntN(len(x.bytes))), len(x.bytes) - 1 - r.IntN(48)}[i%2]
			damaged := slices.Clone(x.bytes)
			damaged[at] ^= 1 << r.IntN(8)
			require.NoError(t, d.Upload(x.frame, damaged, gpu.Stream{}))
			require.Error(t, x.plan.Decompress(x.output, x.frame, gpu.Stream{}), "byte %d", at)
		}
		x.check(t, d)
	})
}
