package chunks

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/analysis"
)

// analyseForExtremes is [compression.analyse] for [Config.ExactExtremes]. It makes the extremes fill values.
func (c *compression) analyseForExtremes(a codec.Array, resident int) (analysis.Report, error) {
	found, err := c.analyse(a, resident)
	for _, extreme := range []float64{found.Min, found.Max} {
		if extreme == 0 {
			// As a fill value, zero would make exceptions of all near it.
			c.job.ExactZeros, c.header.ExactZeros = true, true
		} else if found.Min <= found.Max && !slices.Contains(found.Fills, extreme) {
			found.Fills = append(found.Fills, extreme)
		}
	}
	return found, err
}
