package filter

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABoundIsRoundedDownToNineDigits(t *testing.T) {
	for bound, want := range map[float64]float64{0.01: 0.01, 2.0 / 3: 0.666666666, 1.9999999999e20: 1.99999999e20} {
		assert.Equal(t, want, Bound(bound))
	}
}
