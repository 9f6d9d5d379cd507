package pipeline_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/variants/cusz"
	"github.com/gosz/gosz/variants/cuszi"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/cuszplus"
	"github.com/gosz/gosz/variants/fzgpu"
)

var (
	// wild guesses as badly as it can.
	wild = pipeline.Stage{Name: "wild", Predictor: pipeline.Predict(func(n pipeline.Neighbours) int32 {
		return n.At(1, 0, 0)*1234567 + n.At(-1, 1, 0) + n.At(0, 0, 0) + n.At(3, 9, 1) + math.MinInt32
	})}
	// rising leaves residuals of zero on a ramp, which is not flat.
	rising = pipeline.Stage{Name: "rising", Predictor: pipeline.Predict(func(n pipeline.Neighbours) int32 {
		return int32(n.X)
	})}
	// packer is a coder of the user's, with no kernels.
	packer = pipeline.Stage{Name: "packer", Coder: struct{ bitpack.Coder }{}}
)

func stage(t testing.TB, name string) pipeline.Stage {
	t.Helper()
	s, err := pipeline.Lookup(name)
	require.NoError(t, err)
	return s
}

func compose(t testing.TB, stages ...pipeline.Stage) pipeline.Chain {
	t.Helper()
	chain, err := pipeline.Compose(stages...)
	require.NoError(t, err)
	return chain
}

func parse(t testing.TB, name string) pipeline.Chain {
	t.Helper()
	chain, err := pipeline.Parse(name)
	require.NoError(t, err)
	return chain
}

func fused(chain pipeline.Chain) pipeline.Chain {
	return chain.FusedBy(cuszp.Codec, fzgpu.Codec, cusz.Codec, cuszplus.Codec, cuszi.Codec)
}

func field(shape codec.Shape) codec.Array {
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(math.Sin(float64(i%100)/9) * math.Cos(float64(i/100)/30))
		if i%997 == 5 {
			values[i] = float32(math.NaN())
		}
	}
	return codec.ArrayOf(values, shape)
}

func TestChainsKeepTheContract(t *testing.T) {
	for _, chain := range []pipeline.Chain{
		parse(t, "lorenzo+rle+huffman+s2"), compose(t, wild, packer), parse(t, "spline+rle"),
		compose(t, blurring, coarse, stage(t, "lorenzo"), stage(t, "rle"), fitted),
		parse(t, "causal+rle+ans"),
	} {
		t.Run(chain.Info().Name, func(t *testing.T) { codectest.Run(t, chain) })
	}
}

func TestEveryPredictorRunsWithEveryCoder(t *testing.T) {
	predictors, coders := [][]pipeline.Stage{{wild}, {previous}}, [][]pipeline.Stage{{packer}, {fitted}}
	for _, s := range pipeline.Stages() {
		if s.Role() == "predictor" {
			predictors = append(predictors, []pipeline.Stage{s})
		} else if s.Role() == "coder" {
			coders = append(coders, []pipeline.Stage{s})
		}
	}
	runs := stage(t, "rle")
	coders = append(coders, []pipeline.Stage{runs, fitted}, []pipeline.Stage{runs, stage(t, "bitpack")})
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, predictor := range predictors {
			for _, coder := range coders {
				chain := compose(t, slices.Concat(predictor, coder)...)
				t.Run(chain.Info().Name, func(t *testing.T) {
					codectest.Suite{Codec: fused(chain)}.RoundTrip(t, device, field(codec.Shape{9, 17, 100}), 1e-3, nil)
					codectest.Suite{Codec: chain}.RoundTrip(t, device, field(codec.Shape{9000}), 1e-3, nil)
				})
			}
		}
	})
}

func TestPassesWriteTheSameBytesEverywhere(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, name := range []string{"lorenzo+radius+deflate", "spline+rle+huffman+zstd+s2", "regression+zeros+zstd"} {
			suite := codectest.Suite{Codec: fused(parse(t, name))}
			suite.RoundTrip(t, device, field(codec.Shape{9, 17, 100}), 1e-3, nil)
		}
	})
}

func TestPassesFollowAFoldedArray(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, fold := range []string{"x", "yz"} {
			suite := codectest.Suite{Codec: parse(t, "lorenzo+bitpack+zstd"), Options: codec.Options{"fold": fold}}
			suite.RoundTrip(t, device, field(codec.Shape{9, 20, 100}), 0.01, nil)
		}
	})
}

func TestTheUpperRightNeighbourIsThere(t *testing.T) {
	// Each diagonal has one value, which only the upper right predicts.
	values := make([]float32, 64*64)
	for i := range values {
		values[i] = float32((i/64 + i%64) * (i/64 + i%64) * 7919 % 1000)
	}
	a := codec.ArrayOf(values, codec.Shape{64, 64})
	looking := func(dx, dy int) pipeline.Chain {
		guess := pipeline.Predict(func(n pipeline.Neighbours) int32 { return n.At(dx, dy, 0) })
		return compose(t, pipeline.Stage{Name: "looking", Predictor: guess}, stage(t, "bitpack"))
	}
	trace, err := looking(-1, 1).Trace(a, codec.Params{Bound: 0.5})
	require.NoError(t, err)
	assert.Greater(t, trace.Histogram()[0], 60*60)
	_, err = frame.EncodeBy(nil, looking(-1, 0), a, codec.Params{Bound: 0.5})
	assert.ErrorContains(t, err,
		"stage looking is faulty: it asks for a value that a decoder does not have")
}

func TestChainsMatchTheCodecsThatTheySpell(t *testing.T) {
	a := field(codec.Shape{9, 40, 100})
	payload := func(spec string) []byte {
		job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(1e-3), gosz.WithCodec(spec))
		require.NoError(t, err)
		payload, err := job.Codec.Encode(nil, a, job.Params())
		require.NoError(t, err)
		return payload
	}
	for chain, name := range map[string]string{
		"Lorenzo + Huffman:radius=9": "cusz:radius=9", "lorenzo+RLE+huffman": "cuSZ+:route=rle",
		"quantize+lorenzo+bitshuffle+zeros": "fzgpu",
		"lorenzo+bitpack:second-order=on":   "cuszp", "spline+huffman": "cuszi:zero-runs=false",
		"causal+ans": "lpc", "multilevel+ans": "lpi",
	} {
		assert.Equal(t, payload(name), payload(chain), chain)
	}
}

func TestPlansSayWhereStagesRun(t *testing.T) {
	device := gputest.Simulator(t)
	for _, c := range []struct {
		chain pipeline.Chain
		want  []codec.Step
	}{
		{
			fused(parse(t, "lorenzo+rle+huffman+zstd")),
			[]codec.Step{{Stages: "quantize+lorenzo+rle+huffman"}, {Stages: "zstd", OnHost: true}},
		},
		{compose(t, stage(t, "spline"), packer), []codec.Step{{Stages: "spline"}, {Stages: "packer", OnHost: true}}},
		{parse(t, "regression+huffman"), []codec.Step{{Stages: "regression+huffman", OnHost: true}}},
		{
			compose(t, wild, stage(t, "huffman")),
			[]codec.Step{{Stages: "quantize"}, {Stages: "wild", OnHost: true}, {Stages: "huffman"}},
		},
	} {
		plan, err := frame.NewPlan(device, codec.Job{Codec: c.chain, Type: codec.Float32, Bound: codec.Abs(1)})
		require.NoError(t, err)
		assert.Equal(t, c.want, plan.Steps())
		require.NoError(t, plan.Close())
	}
}

func TestTheRegistryFusesTheChainsThatAVariantSpells(t *testing.T) {
	device := gputest.Simulator(t)
	gosz.Register(parse(t, "lorenzo+bitpack").Named("fused-on-registering", ""))
	for name, steps := range map[string]int{
		"lorenzo+bitpack": 1, "lorenzo+huffman": 1, "lorenzo+rle+huffman": 1, "lorenzo+bitshuffle+zeros": 1,
		"fused-on-registering": 1, "spline+huffman": 2, "spline+rle+huffman": 2, "none+bitpack": 3, "lorenzo+rle": 3,
	} {
		plan, err := gosz.NewPlan[float32](device, codec.Shape{9, 17, 100}, gosz.Abs(1), gosz.WithCodec(name))
		require.NoError(t, err)
		assert.Len(t, plan.Steps(), steps, name)
		require.NoError(t, plan.Close())
	}
}

func TestChainsThatDoNotFit(t *testing.T) {
	for name, reason := range map[string]string{
		"huffman+lorenzo":         "lorenzo takes quantized values, but huffman before it gives packed bytes",
		"lorenzo+bitpack+huffman": "huffman takes residuals, but bitpack before it gives packed bytes",
		"lorenzo+lorenzo+rle":     "lorenzo before it gives residuals",
		"lorenzo+zstd":            "no coder comes before it",
		"quantize+lorenzo":        "has no coder",
		"quantize+spline+huffman": "quantizes them itself",
		"lorenzo+lzma":            `unknown stage "lzma"`,
		"lorenzo++huffman":        `unknown stage ""`,
		"a+b+c+d+e+f+g+h+i":       "at most 8 stages",
	} {
		_, err := gosz.Lookup(name)
		assert.ErrorContains(t, err, reason, name)
	}
	assert.Panics(t, func() { pipeline.Register(pipeline.Stage{Name: "Lorenzo", Predictor: wild.Predictor}) })
	assert.Panics(t, func() { pipeline.Register(pipeline.Stage{Name: "idle"}) })
}

func TestAMissingStageIsNamed(t *testing.T) {
	data, err := frame.EncodeBy(nil, compose(t, rising, stage(t, "bitpack")), field(codec.Shape{100}),
		codec.Params{Bound: 1})
	require.NoError(t, err)
	_, err = gosz.DecompressArray(data)
	assert.ErrorIs(t, err, pipeline.ErrUnknownStage)
	assert.ErrorContains(t, err, `unknown stage "rising"`)
	info, err := gosz.Inspect(data)
	require.NoError(t, err)
	assert.Equal(t, []string{"rising+bitpack"}, info.Codecs)
}

func TestAPerfectGuessLosesNothing(t *testing.T) {
	ramp := make([]float64, 9000)
	for i := range ramp {
		ramp[i] = float64(10000 + i)
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		size := codectest.Suite{
			Codec: compose(t, rising, stage(t, "bitpack")),
		}.RoundTrip(t, device, codec.ArrayOf(ramp, codec.Shape{9000}), 0.5, nil)
		assert.Less(t, size, 124)
	})
}

// forgetful is every kind of stage, and undoes none.
type forgetful struct{}

func (forgetful) Forward(codes *tile.Codes, _ *tile.Tile) pipeline.Prediction {
	codes[0][1] = 0
	return pipeline.Prediction{}
}
func (forgetful) Inverse(*tile.Codes, *tile.Tile, pipeline.Prediction) bool { return true }
func (forgetful) Encode(dst []uint32, _ *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	return dst, 0
}
func (forgetful) Decode(*tile.Strip, []uint32, uint32, *tile.Mask) bool { return true }
func (forgetful) Append(dst, _ []byte) ([]byte, error)                  { return dst, nil }
func (forgetful) Fill(_, _ []byte) error                                { return nil }

func TestAFaultyStageWritesNothing(t *testing.T) {
	a, device := field(codec.Shape{30, 100}), gputest.Simulator(t)
	for _, chain := range []pipeline.Chain{
		compose(t, pipeline.Stage{Name: "lossy", Predictor: forgetful{}}, stage(t, "huffman")),
		compose(t, pipeline.Stage{Name: "lossy", Coder: forgetful{}}),
		compose(t, stage(t, "spline"), pipeline.Stage{Name: "lossy", Coder: forgetful{}}),
		compose(t, pipeline.Stage{Name: "lossy", ClosedLoop: fromPrevious{slack: 3}}, stage(t, "huffman")),
		compose(t, stage(t, "bitpack"), pipeline.Stage{Name: "lossy", Pass: forgetful{}}),
	} {
		_, err := frame.EncodeBy(nil, chain, a, codec.Params{Bound: 1e-3})
		assert.ErrorContains(t, err, "stage lossy is faulty")
		plan, err := frame.NewPlan(device, codec.Job{
			Codec: chain, Type: a.Type, Shape: a.Shape, Bound: codec.Abs(1e-3),
		})
		require.NoError(t, err)
		_, err = plan.Compress(gputest.Alloc(t, device, plan.MaxFrameSize()), gputest.Upload(t, device, a.Data),
			gpu.Stream{})
		assert.ErrorContains(t, err, "stage lossy is faulty")
		require.NoError(t, plan.Close())
	}
}

func TestTrace(t *testing.T) {
	a := codec.ArrayOf([]float32{10, 11.2, 13, float32(math.NaN()), 13.9, 15}, codec.Shape{6})
	trace, err := gosz.Trace(a, gosz.Abs(0.5), gosz.WithCodec("lorenzo+huffman:axes=all"))
	require.NoError(t, err)
	assert.Equal(t, codec.Trace{
		Codes: []int32{10, 11, 13, 13, 14, 15}, Residuals: []int32{0, 1, 2, 0, 1, 1}, Exceptions: []int{3},
	}, trace)
	assert.Equal(t, map[int32]int{0: 1, 1: 3, 2: 1}, trace.Histogram())

	large := field(codec.Shape{9, 40, 100})
	for _, name := range []string{"cuszp", "cuszi"} {
		trace, err = gosz.Trace(large, gosz.Abs(0.01), gosz.WithCodec(name))
		require.NoError(t, err)
		assert.Subset(t, trace.Exceptions, []int{5, 997*30 + 5}, name)
		assert.Greater(t, trace.Histogram()[0], large.Shape.Len()/8, name)
	}
	_, err = gosz.Trace(a, gosz.Abs(1), gosz.WithCodec("zstd"))
	assert.ErrorContains(t, err, "does not show")
}
