package bench_test

import (
	"encoding/csv"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
)

func line(values ...float64) codec.Array { return codec.ArrayOf(values, codec.Shape{len(values)}) }

func TestCompare(t *testing.T) {
	q, err := bench.Compare(line(0, 10, 4, 6, math.NaN(), -999), line(0.2, 10, 4, 6, math.NaN(), -999), 0.25, []float64{-999})
	require.NoError(t, err)
	assert.Equal(t, 0.2, q.MaxError)
	assert.Equal(t, 0.8, q.MaxErrorOverBound)
	assert.InDelta(t, 40, q.PSNR, 1e-9, "a range of 10 and an RMS error of 0.1")
	assert.Zero(t, q.Violations)

	q, err = bench.Compare(line(-1e-300, 1e-300, 2, math.Inf(1), -999, -998.5), line(1, 1, math.NaN(), 0, -998.5, -999), 1, []float64{-999})
	require.NoError(t, err)
	assert.Equal(t, 5, q.Violations)

	q, err = bench.Compare(line(-1e308, 1e308), line(-1e308, 0.9e308), 1e308, nil)
	require.NoError(t, err)
	assert.InDelta(t, 10*math.Log10(800), q.PSNR, 1e-9)
}

func rows(t *testing.T, device *gpu.Device) (all []bench.Row) {
	t.Helper()
	values := make([]float64, 3000)
	for i := range values {
		values[i] = 5 * math.Sin(float64(i)/100)
	}
	load := func() (codec.Array, error) { return line(values...), nil }
	for row, err := range bench.Run(bench.Config{
		Fields: []bench.Field{{Name: "=SUM(A1),\"x\"", Load: load}, {Name: "b", Load: load}},
		Codecs: []string{"cuSZp", "cuszp:MODE=fixed"}, Bounds: []codec.Bound{codec.Rel(1e-3)}, GPU: device,
	}) {
		require.NoError(t, err)
		all = append(all, row)
	}
	require.Len(t, all, 4)
	return all
}

func TestRowsAndCSV(t *testing.T) {
	onCPU := rows(t, nil)
	assert.Greater(t, onCPU[0].Ratio, onCPU[1].Ratio)
	var text strings.Builder
	require.NoError(t, bench.WriteCSV(&text, onCPU))
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, "codec,device,field,rel_bound,abs_bound,ratio,psnr_db,max_err_over_bound,violations,compress_gbs,decompress_gbs,failure",
		strings.Join(records[0], ","))
	assert.Equal(t, []string{"cuszp:mode=fixed", onCPU[1].Device, "'=SUM(A1),\"x\"", "0.001"}, records[2][:4])
	assert.True(t, strings.HasPrefix(onCPU[0].Device, "cpu"))

	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		held := device.Allocated()
		for i, row := range rows(t, device) {
			assert.True(t, strings.HasPrefix(row.Device, "gpu"))
			assert.Equal(t, onCPU[i].Ratio, row.Ratio)
			assert.Equal(t, onCPU[i].Quality, row.Quality)
		}
		assert.Equal(t, held, device.Allocated())
	})
}

func TestAFailureGetsARowAndTheRunGoesOn(t *testing.T) {
	device := gputest.SmallSimulator(t)
	field := func(name string, n int) bench.Field {
		return bench.Field{Name: name, Load: func() (codec.Array, error) { return line(make([]float64, n)...), nil }}
	}
	var all []bench.Row
	for row, err := range bench.Run(bench.Config{
		Fields: []bench.Field{field("large", 50000), field("small", 100)}, Codecs: []string{"cuszp", "fzgpu"},
		Bounds: []codec.Bound{codec.Abs(1)}, GPU: device,
	}) {
		require.NoError(t, err)
		all = append(all, row)
	}
	require.Len(t, all, 4)
	assert.Contains(t, all[1].Failure, "out of GPU memory")
	assert.Positive(t, all[2].Ratio)
	assert.Empty(t, bench.Means(all), "a mean over some of the fields would mislead")
	assert.Zero(t, device.Allocated())

	var text strings.Builder
	require.NoError(t, bench.WriteCSV(&text, all[:1]))
	assert.Contains(t, text.String(), "large,,1,,,,,,,out of GPU memory")
}

func TestMeans(t *testing.T) {
	means := bench.Means([]bench.Row{
		{Codec: "a", Ratio: 2, Compress: 1, Decompress: 9}, {Codec: "b", Ratio: 5}, {Codec: "a", Ratio: 8, Compress: 4, Decompress: 1},
	})
	require.Len(t, means, 1)
	assert.InDeltaSlice(t, []float64{4, 2, 3}, []float64{means[0].Ratio, means[0].Compress, means[0].Decompress}, 1e-12)
}
