package bench_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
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

func TestEveryCodecMeetsAPSNRClosely(t *testing.T) {
	config := bench.Config{
		Fields: []bench.Field{rough(6, 40, 50)}, Codecs: []string{"cuszp", "cuszi", "s2"},
		Bounds: []codec.Bound{codec.Bound{Mode: codec.PeakSNR, Value: 35}, codec.Bound{Mode: codec.PeakSNR, Value: 80}},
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
