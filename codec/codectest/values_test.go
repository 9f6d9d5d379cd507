package codectest

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
)

func TestCheckValuesAllowsNoTolerance(t *testing.T) {
	check := func(x, y float64) error {
		return CheckValues(codec.ArrayOf([]float64{x}, nil), codec.ArrayOf([]float64{y}, nil), 1, []float64{5})
	}
	assert.NoError(t, check(0, 1))
	assert.NoError(t, check(1e-300, 1))
	assert.NoError(t, check(math.NaN(), math.NaN()))
	assert.ErrorContains(t, check(-1e-300, 1), "must stay within 1")
	assert.ErrorContains(t, check(1, math.NaN()), "must stay within 1")
	assert.ErrorContains(t, check(math.NaN(), -math.NaN()), "must keep its bits")
	assert.ErrorContains(t, check(5, 5.5), "must keep its bits")
	assert.ErrorContains(t, check(5.5, 5), "must not become a fill")
}
