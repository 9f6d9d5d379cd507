// Package exampletest checks the examples that add a stage or a codec.
package exampletest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/report"
)

// ReachesTheReport benches a codec on a small field, and checks that the report has its row and no missed bound.
func ReachesTheReport(t *testing.T, spec string) {
	t.Helper()
	results, err := bench.Run(t.Context(), bench.Config{
		Fields: bench.Synthetic(false)[:1], Codecs: []string{spec}, Bounds: []gosz.Bound{gosz.Rel(1e-3)},
	})
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, report.WriteHTML(&page, results))
	assert.Contains(t, page.String(), "<td>"+strings.ReplaceAll(spec, "+", "&#43;")+"</td>")
	assert.Contains(t, page.String(), "No value missed its bound.")
}
