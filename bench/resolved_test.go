package bench_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

// rough has waves and noise, so that at a tight bound most residuals lie past Huffman coding's radius.
func rough(shape ...int) bench.Field {
	values, noise := make([]float32, codec.Shape(shape).Len()), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		waves := math.Sin(float64(i%shape[len(shape)-1])/7) + math.Cos(float64(i)/900)
		values[i] = float32(waves + noise.NormFloat64()/20)
	}
	return bench.Field{Name: "rough", Load: func() (codec.Array, error) { return codec.ArrayOf(values, shape), nil }}
}

func TestWhatARowResolvedToGivesTheSameRow(t *testing.T) {
	config := bench.Config{
		Fields: []bench.Field{rough(6, 40, 50)}, Codecs: []string{"auto", "cusz", "cuszplus", "sz", "lpi"},
	}
	r := run(t, config)
	for i, row := range r.Rows {
		assert.NotContains(t, row.Resolved, "auto")
		config.Codecs = []string{row.Resolved}
		// The header spells the options out, and so differs by a few bytes.
		assert.InEpsilon(t, row.Ratio, run(t, config).Rows[0].Ratio, 1e-3, row.Resolved)
		assert.Equal(t, row.Resolved, column(t, r, "resolved")[i])
		assert.Equal(t, row.Resolved, cellOf(row, "resolved to"))
	}
	var text strings.Builder
	var parsed struct{ Rows []struct{ Resolved string } }
	require.NoError(t, errors.Join(r.WriteJSON(&text), json.Unmarshal([]byte(text.String()), &parsed)))
	assert.Regexp(t, `^cusz:.*fold=[xyz]+.*radius=512`, parsed.Rows[1].Resolved)
}

// Bit packing is smaller than Huffman coding at the tight bounds, and a name must not give way to it.
func TestEachRowRanTheStagesThatItNames(t *testing.T) {
	stages := map[string]string{
		"cuszp": "quantize+lorenzo+bitpack", "fzgpu": "quantize+lorenzo+bitshuffle+zeros",
		"cusz": "quantize+lorenzo+huffman", "cuszplus": "quantize+lorenzo+rle+huffman", "cuszi": "spline, rle+huffman",
	}
	config := bench.Config{
		Fields: []bench.Field{rough(9, 30, 40)}, Codecs: append(slices.Sorted(maps.Keys(stages)), "sz"),
		Bounds: []codec.Bound{codec.Rel(1e-3), codec.Rel(1e-5), codec.Rel(1e-6)},
	}
	onCPU := run(t, config).Rows
	for rows := range slices.Chunk(onCPU, len(config.Codecs)) {
		ratios := map[float64]bool{}
		for _, row := range rows {
			require.Empty(t, row.Failure)
			assert.Regexp(t, "^"+row.Codec+":", row.Resolved)
			assert.NotContains(t, row.Resolved, "bitpack")
			ratios[row.Ratio] = true
		}
		assert.Len(t, ratios, len(rows), "at %v, two codecs wrote the same", rows[0].Bound)
	}
	// A plan names its kernels' stages, and the CPU has run the same if it wrote as many bytes.
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, want := range onCPU {
			if stages[want.Codec] == "" || want.Bound != codec.Rel(1e-5) {
				continue
			}
			config.Codecs, config.Bounds = []string{want.Codec}, []codec.Bound{want.Bound}
			config.Devices = []*gpu.Device{device}
			r := run(t, config)
			assert.Equal(t, []string{stages[want.Codec]}, column(t, r, "plan"))
			assert.Equal(t, []any{want.Resolved, want.Ratio}, []any{r.Rows[0].Resolved, r.Rows[0].Ratio})
		}
	})
}

func TestAGPURowIsThatOfAUsersPlan(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		// The values are smooth only along the slowest of four axes, which a plan cannot know.
		const block = 8 * 8 * 16
		values := make([]float32, 16*block)
		for i := range values {
			values[i] = float32(math.Sin(math.Pow(float64(i%block), 2)) + float64(i/block)/1000)
		}
		a, bound := codec.ArrayOf(values, codec.Shape{16, 8, 8, 16}), codec.Abs(1e-3)
		r := run(t, bench.Config{
			Fields: []bench.Field{{Name: "a", Load: func() (codec.Array, error) { return a, nil }}},
			Codecs: []string{"cuszp"}, Bounds: []codec.Bound{bound}, Devices: []*gpu.Device{nil, device},
		})
		assert.NotEqual(t, r.Rows[0].Resolved, r.Rows[1].Resolved)

		plan, err := gosz.NewPlan[float32](device, a.Shape, bound, gosz.WithCodec("cuszp"))
		require.NoError(t, err)
		size, err := plan.Compress(gputest.Alloc(t, device, plan.MaxFrameSize()), gputest.Upload(t, device, a.Data),
			gpu.Stream{})
		require.NoError(t, errors.Join(err, plan.Close()))
		assert.InDelta(t, size, float64(len(a.Data))/r.Rows[1].Ratio, 0.1)
	})
}

func TestEveryCodecMeetsAPSNRClosely(t *testing.T) {
	config := bench.Config{
		Fields: []bench.Field{rough(6, 40, 50)}, Codecs: []string{"cuszp", "cuszi", "s2"},
		Bounds: []codec.Bound{gosz.PSNR(35), gosz.PSNR(80)},
	}
	r := run(t, config)
	for _, row := range r.Rows {
		require.Empty(t, row.Failure)
		assert.Zero(t, row.Violations)
		assert.GreaterOrEqual(t, row.PSNR, row.Bound.Value)
		if row.Codec != "s2" {
			assert.InDelta(t, row.Bound.Value, row.PSNR, 0.05, row.Codec)
		}
	}
	assert.Greater(t, r.Rows[1].AbsBound, r.Rows[0].AbsBound, "interpolation's errors lie nearer to zero")

	var own strings.Builder
	require.NoError(t, r.WriteCSV(&own))
	config.Codecs, config.Baselines = []string{"s2"}, map[string]string{"own.csv": own.String()}
	assert.Len(t, run(t, config).Rows, 2+len(r.Rows))
}
