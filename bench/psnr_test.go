package bench

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSearchForAPSNR(t *testing.T) {
	search := func(psnrAt func(bound float64) float64) (float64, error) {
		return boundForPSNR(60, 1e-3, 1, func(bound float64) (float64, error) { return psnrAt(bound), nil })
	}
	// Like zfp, this rounds the bound down to a power of two, and stays 20 dB inside it.
	stepped := func(bound float64) float64 { return 25 - 20*math.Log10(2)*math.Floor(math.Log2(bound)) }
	bound, err := search(stepped)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, stepped(bound), 60.0)
	assert.Less(t, stepped(2*bound), 60.0)

	bound, err = search(func(float64) float64 { return math.Inf(1) })
	require.NoError(t, err)
	assert.Equal(t, 1.0, bound, "an exact result needs no bound past the range")

	for _, stuck := range []float64{30, math.NaN()} {
		_, err = search(func(float64) float64 { return stuck })
		assert.ErrorContains(t, err, "gives a PSNR of 60 dB")
	}
}
