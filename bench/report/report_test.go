package report_test

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
	"github.com/gosz/gosz/codec"
)

const hostile = "../<script>alert(1)</script>&\x01é"

func results(t *testing.T, baselines map[string]string, sizes ...int) bench.Results {
	t.Helper()
	c := bench.Config{
		Codecs:    []string{"cuszp", "cuszi", "s2"},
		Bounds:    []codec.Bound{codec.Rel(1e-2), codec.Rel(1e-3)},
		Baselines: baselines,
	}
	for k, size := range sizes {
		values := make([]float32, size*size)
		for i := range values {
			values[i] = float32(math.Log(math.Sin(float64(i%size)/9) + math.Cos(float64(i/size)/7) + 1))
		}
		c.Fields = append(c.Fields, bench.Field{
			Name: hostile + strings.Repeat("?", k),
			Load: func() (codec.Array, error) { return codec.ArrayOf(values, codec.Shape{size, size}), nil },
		})
	}
	r, err := bench.Run(t.Context(), c)
	require.NoError(t, err)
	return r
}

func TestFiguresAndPage(t *testing.T) {
	const baseline = "codec,field,rel_bound,ratio,psnr_db\n<b>peer</b>," + hostile + ",0.01,3,40\nx,<b>,1,1,1\n"
	r := results(t, map[string]string{"<i>.csv": baseline}, 60, 80)
	var names []string
	report.WritePlots(r, func(name string, write func(io.Writer) error) {
		var file bytes.Buffer
		require.NoError(t, write(&file))
		switch path.Ext(name) {
		case ".svg":
			require.NoError(t, xml.Unmarshal(file.Bytes(), new(struct{})), name)
			names = append(names, strings.TrimSuffix(name, ".svg"))
		case ".pdf":
			assert.True(t, bytes.HasPrefix(file.Bytes(), []byte("%PDF")))
		default:
			assert.Contains(t, file.String(), r.Rows[0].Resolved)
		}
	})
	const maps = "error-maps-..-script-alert-1-script"
	assert.Equal(t, []string{
		"rate-distortion", "gain", "throughput-rel-0.01", "throughput-rel-0.001", "stages-cpu", "error-histograms",
		maps, maps + "_2",
	}, names)

	var page strings.Builder
	r.Machine.Command = hostile
	require.NoError(t, report.WriteHTML(&page, r))
	assert.Equal(t, len(names), strings.Count(page.String(), "<svg"))
	assert.Contains(t, page.String(), "&lt;b&gt;peer&lt;/b&gt; (elsewhere)")
	assert.Contains(t, page.String(), "<td>"+r.Rows[0].Resolved+"</td>")
	assert.Contains(t, page.String(), "They come from &lt;i&gt;.csv.")
	assert.NotRegexp(t, `<script>alert|<b>|<i>|(src|href)="[^d#]`, page.String())
}

func TestResultsWithLittleToDraw(t *testing.T) {
	for _, r := range []bench.Results{{}, results(t, nil, 0), results(t, nil, 1), results(t, nil, 0, 2)} {
		var page strings.Builder
		require.NoError(t, report.WriteHTML(&page, r))
		assert.NotContains(t, page.String(), "NaN,0")
	}
}
