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

func TestSurveyFindsWhatIsSpecialAndWhatIsNear(t *testing.T) {
	fills := NewFills[float32]([]float64{-999})
	for last, want := range map[float32][2]bool{
		1: {true, true}, -998.5: {true, false}, -999: {false, false}, float32(math.Inf(1)): {false, false},
	} {
		ordinary, isClear := fills.Survey(append(make([]float32, 10000), last), 1)
		assert.Equal(t, want, [2]bool{ordinary, isClear}, last)
	}
}
