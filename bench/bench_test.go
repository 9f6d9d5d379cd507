package bench_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/pipeline"
)

func init() {
	left := func(n pipeline.Neighbours) int32 { return n.At(1, 0, 0) }
	broken := func(n pipeline.Neighbours) int32 { return 1 / n.At(1, 0, 0) }
	pipeline.Register(pipeline.Stage{Name: "left", Predictor: pipeline.Predict(left)})
	pipeline.Register(pipeline.Stage{Name: "broken", Predictor: pipeline.Predict(broken)})
}

func field(name string, shape ...int) bench.Field {
	values := make([]float64, codec.Shape(shape).Len())
	for i := range values {
		values[i] = 5 * math.Sin(float64(i)/100)
	}
	return bench.Field{Name: name, Load: func() (codec.Array, error) { return codec.ArrayOf(values, shape), nil }}
}

func run(t *testing.T, c bench.Config) bench.Results {
	t.Helper()
	if c.Bounds == nil {
		c.Bounds = []codec.Bound{codec.Rel(1e-3)}
	}
	results, err := bench.Run(t.Context(), c)
	require.NoError(t, err)
	return results
}

func column(t *testing.T, r bench.Results, name string) (cells []string) {
	t.Helper()
	var text strings.Builder
	require.NoError(t, r.WriteCSV(&text))
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(t, err)
	for i, heading := range records[0] {
		for _, record := range records[1:] {
			if heading == name {
				cells = append(cells, record[i])
			}
		}
	}
	return cells
}

// cellOf returns what the table shows of a row under a heading.
func cellOf(row bench.Row, heading string) string {
	lines := bench.Table([]bench.Row{row})
	return lines[1][slices.Index(lines[0], heading)]
}

func TestSettingsAreSwept(t *testing.T) {
	c := bench.Config{
		Fields: []bench.Field{field("=SUM(A1),\"x\"", 3000)}, Codecs: []string{"cuSZp", "cuszp:MODE=fixed", "s2"},
		Settings: map[string][]string{"Mode": {"adaptive", "plain"}},
	}
	r := run(t, c)
	assert.Equal(t, []string{"cuszp", "cuszp:mode=plain", "cuszp:mode=fixed", "s2"}, column(t, r, "codec"))
	assert.Equal(t, "'=SUM(A1),\"x\"", column(t, r, "field")[0])
	assert.Equal(t, "inf", column(t, r, "psnr_db")[3])
	assert.Regexp(t, `^tune=\S+ quantize=\S+ predict=\S+ code=\S+$`, column(t, r, "compress_stages_us")[0])
	assert.InEpsilon(t, 64, r.Rows[0].Ratio*r.Rows[0].BitsPerValue, 1e-12)

	var text strings.Builder
	var parsed struct{ Rows []map[string]any }
	require.NoError(t, errors.Join(r.WriteJSON(&text), json.Unmarshal([]byte(text.String()), &parsed)))
	exact := parsed.Rows[3]
	assert.Equal(t, []any{"=SUM(A1),\"x\"", nil, 1.0}, []any{exact["field"], exact["psnr_db"], exact["ssim"]})

	c.Settings = map[string][]string{"radius": {"9"}}
	_, err := bench.Run(t.Context(), c)
	assert.ErrorContains(t, err, `unknown option "radius"`)
}

func TestDevicesAgree(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		held := device.Allocated()
		r := run(t, bench.Config{
			Fields: []bench.Field{field("a", 30, 100)}, Codecs: []string{"cusz", "left+bitpack", "zstd"},
			Bounds: []codec.Bound{codec.Rel(1e-3), codec.PwRel(1e-2)}, Devices: []*gpu.Device{nil, device},
		})
		require.Len(t, r.Rows, 10, "zstd runs on the CPU alone")
		for _, i := range []int{0, 2, 5, 7} {
			onCPU, onGPU := r.Rows[i], r.Rows[i+1]
			require.Empty(t, onCPU.Failure+onGPU.Failure)
			assert.Equal(t,
				[]any{onCPU.Ratio, onCPU.Histogram, onCPU.Errors, 0},
				[]any{onGPU.Ratio, onGPU.Histogram, onGPU.Errors, onGPU.Violations})
			assert.InEpsilon(t, onCPU.SSIM, onGPU.SSIM, 1e-9)
			assert.Positive(t, min(onGPU.Compress.HostToHost, onGPU.Decompress.CopyShare))
			assert.Greater(t, onGPU.DeviceMemory, 2*onGPU.Size)
		}
		assert.Regexp(t, `^histogram=\S+ codebook=\S+ fused=\S+$`, column(t, r, "compress_stages_us")[1])
		assert.Equal(t, "quantize, left (on the CPU), bitpack", column(t, r, "plan")[3])
		assert.Contains(t, cellOf(r.Rows[3], "device"), "with left on the CPU")
		assert.Equal(t, held, device.Allocated())
	})
}

func TestAValidRange(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		flagged := field("a", 30, 100)
		flagged.Valid = &codec.Interval{Min: -1, Max: 1}
		r := run(t, bench.Config{
			Fields: []bench.Field{flagged}, Codecs: []string{"cuszp"}, Devices: []*gpu.Device{device},
		})
		row := r.Rows[0]
		require.Empty(t, row.Failure)
		assert.InEpsilon(t, 2e-3, row.AbsBound, 0.01)
		assert.InDelta(t, 64.8, row.PSNR, 0.5, "the flags stay out of the figures")
		assert.Zero(t, row.Violations)
		assert.Contains(t, row.Device, "cpu")
	})
}

func TestAFailureGetsARowAndTheRunGoesOn(t *testing.T) {
	device := gputest.SmallSimulator(t)
	absent := bench.Field{Name: "absent", Load: func() (codec.Array, error) {
		return codec.Array{}, errors.New("no such file")
	}}
	r := run(t, bench.Config{
		Fields:  []bench.Field{field("large", 50000), absent, field("small", 100)},
		Codecs:  []string{"broken+bitpack", "fzgpu"},
		Devices: []*gpu.Device{device},
	})
	require.Len(t, r.Rows, 6)
	for i, reason := range []string{
		"out of GPU memory", "out of GPU memory", "no such file", "no such file",
		"panic: runtime error: integer divide by zero",
	} {
		assert.Contains(t, column(t, r, "failure")[i], reason)
		assert.Empty(t, column(t, r, "ratio")[i])
	}
	assert.Positive(t, r.Rows[5].Ratio)
	assert.Empty(t, r.Means(), "a mean over some of the fields would mislead")
	assert.Zero(t, device.Allocated())
}

func TestMeans(t *testing.T) {
	row := func(name, field string, ratio, speed float64) bench.Row {
		r := bench.Row{Codec: name, Field: field, Ratio: ratio}
		r.Compress.Median = speed
		return r
	}
	means := bench.Results{Rows: []bench.Row{row("a", "x", 2, 1), row("b", "x", 5, 1), row("a", "y", 8, 9)}}.Means()
	require.Len(t, means, 1)
	assert.InDeltaSlice(t, []float64{4, 3}, []float64{means[0].Ratio, means[0].Compress.Median}, 1e-12)
}

func TestBaselines(t *testing.T) {
	const clean = "peer,version,mode,field,rel_bound,abs_bound,ratio,psnr_db,compress_gbs,timing\n" +
		"FSZ,1.0,default,a_30x100.f64,1e-3,1e30,900,3,,wall\n" +
		"FSZ,1.0,default,a_30x100.f64#nofill,1e-3,0.01,8.5,66.5,600,wall\n" +
		"Hi,2,cr,a_30x100.f64#nofill,1e-3,0.01,,,,failed: no f64\n" +
		"FSZ,1.0,default,other.f32,1e-3,0.01,7,66,,wall\n"
	spreadsheet := strings.NewReplacer(",", ";", "\n", "\r\n", "8.5", "8,5", "ratio", " Ratio")
	saved := "\ufeffResults\r\n\r\n" + spreadsheet.Replace(clean) + ";;;\r\n"
	config := bench.Config{Fields: []bench.Field{field("a", 30, 100)}, Codecs: []string{"cuszp"}}
	for _, text := range []string{clean, saved, strings.ReplaceAll(clean, "\n", "\r")} {
		config.Baselines = map[string]string{"peers.csv": text}
		r := run(t, config)
		require.Len(t, r.Rows, 3)
		assert.Equal(t, []string{
			"a", "rel 0.001", "FSZ 1.0", "8.50", "7.529", "66.5", "-", "-", "-", "600", "-", "-", "-", "-", "-",
			"measured elsewhere (peers.csv) wall",
		}, bench.Table(r.Rows)[2])
		assert.Equal(t, "no f64", r.Rows[2].Failure)

		var own strings.Builder
		require.NoError(t, r.WriteCSV(&own))
		config.Baselines = map[string]string{"own.csv": own.String()}
		again := run(t, config)
		require.Len(t, again.Rows, 4, "its own CSV is a baseline too")
		assert.Equal(t, r.Rows[0].Resolved, again.Rows[1].Resolved)
	}
	for text, cause := range map[string]string{
		"a,b\n":                                  "no line of column names",
		strings.Replace(clean, "8.5", "high", 1): `line 3: ratio is "high"`,
		strings.Replace(clean, "8.5", "8,5", 1):  "11 cells",
	} {
		_, err := bench.Run(t.Context(), bench.Config{Baselines: map[string]string{"peers.csv": text}})
		assert.ErrorContains(t, err, cause)
	}
}

func TestEveryBaselineRowIsAccountedFor(t *testing.T) {
	const rows = "codec,field,rel_bound,abs_bound,ratio,violations\n" +
		"p,a,0.001,,2,7\n" +
		"p,b,0.001,,8,NA\n" +
		"q,data/A_30x100.f64,0.0010000000475,,3,0\n" +
		"r,a,,0.01,4,\n" +
		"s,c,0.001,,5,\n" +
		"s,d,0.001,,5,\n" +
		"s,a,,0.5,6,\n"
	r := run(t, bench.Config{
		Fields: []bench.Field{field("a", 30, 100), field("b", 3000)}, Codecs: []string{"cuszp"},
		Baselines: map[string]string{"peers.csv": rows},
	})
	assert.Equal(t, []string{
		"peers.csv has 2 row(s) that are left out, being for other fields: c, d",
		"peers.csv has 1 row(s) that are left out, being for other bounds: abs 0.5",
	}, r.Omissions)
	assert.Equal(t, []string{"a", "b", "a", "b", "a", "a"}, column(t, r, "field"))
	assert.Equal(t, []string{"0", "0", "7", "", "0", ""}, column(t, r, "violations"))
	assert.Empty(t, column(t, r, "abs_bound")[2])
	assert.Equal(t, "-", cellOf(r.Means()[1], "violations"))
}
