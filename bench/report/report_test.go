package report_test

import (
	"bytes"
	"encoding/xml"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
	"github.com/gosz/gosz/codec"
)

const hostile = "../<script>alert(1)</script>&\x01é"

func results(t *testing.T, sizes ...int) bench.Results {
	t.Helper()
	c := bench.Config{
		Codecs: []string{"cuszp", "cuszi", "s2"},
		Bounds: []codec.Bound{codec.Rel(1e-2), codec.Rel(1e-3)},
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
	r := results(t, 60, 80)
	const baseline = "codec,field,rel_bound,ratio,psnr_db\n<b>peer</b>," + hostile + ",0.01,3,40\nx,<b>,1,1,1\n"
	rows, err := bench.ReadBaseline([]byte(baseline), "<i>.csv")
	require.NoError(t, err)
	require.Equal(t, 1, r.AddBaseline(rows))
	var names []string
	for _, figure := range report.Figures(r) {
		var svg, pdf bytes.Buffer
		require.NoError(t, figure.WriteSVG(&svg))
		require.NoError(t, xml.Unmarshal(svg.Bytes(), new(struct{})), figure.Name)
		require.NoError(t, figure.WritePDF(&pdf))
		assert.True(t, bytes.HasPrefix(pdf.Bytes(), []byte("%PDF")))
		names = append(names, figure.Name)
	}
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
	assert.NotRegexp(t, `<script>alert|<b>|<i>|(src|href)="[^d#]`, page.String())
}

func TestResultsWithLittleToDraw(t *testing.T) {
	for _, r := range []bench.Results{{}, results(t, 0), results(t, 1), results(t, 0, 2)} {
		var page strings.Builder
		require.NoError(t, report.WriteHTML(&page, r))
		assert.NotContains(t, page.String(), "NaN,0")
	}
}
