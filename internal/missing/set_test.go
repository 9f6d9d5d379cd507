package missing

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachCodeHasASlotOfItsOwn(t *testing.T) {
	assert.NotContains(t, NewSet[float32](Codes(4)).slots, float32(math.Inf(1)))
	assert.NotContains(t, NewSet[float64](Codes(8)).slots, math.Inf(1))
}
