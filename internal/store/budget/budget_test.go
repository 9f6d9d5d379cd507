package budget

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const values = 1 << 20

// model returns the sizes of a field whose prediction errors spread over so much of a range of one.
func model(spread float64) Sizer {
	return func(bound float64) (int, error) {
		return 200 + int(min(math.Log2(1+spread/bound), 32)*values/8), nil
	}
}

func counted(size Sizer, runs *int) Sizer {
	return func(bound float64) (int, error) {
		*runs++
		return size(bound)
	}
}

func TestAMisleadingSampleCostsAtMostTwoMoreRuns(t *testing.T) {
	for _, bias := range []float64{1, 0.7, 1.5} {
		for _, ratio := range []int{2, 5, 20, 100} {
			var runs int
			s := Search{Limit: 4 * values / ratio, Fixed: 200, Values: values, Loosest: 1}
			s.Estimate, s.Measure = model(0.01*bias), counted(model(0.01), &runs)
			best, err := s.Run()
			require.NoError(t, err)
			assert.InDelta(t, 0.975, float64(best.Size)/float64(s.Limit), 0.025)
			assert.LessOrEqual(t, runs, 3)
			if bias == 1 {
				assert.Equal(t, 1, runs)
			}
		}
	}
}

func TestASizeThatJumpsGivesTheBoundAtTheJump(t *testing.T) {
	stair := func(bound float64) (int, error) {
		if bound < 0.003 {
			return 2 * values, nil
		}
		return values / 2, nil
	}
	best, err := Search{Limit: values, Values: values, Loosest: 1, Estimate: stair, Measure: stair}.Run()
	require.NoError(t, err)
	assert.Equal(t, values/2, best.Size)
	assert.InEpsilon(t, 0.003, best.Bound, 0.02)
}

func TestTheEndsOfTheSearch(t *testing.T) {
	s := Search{Limit: 5 * values, Fixed: 200, Values: values, Loosest: 1, Estimate: model(0.01), Measure: model(0.01)}
	best, err := s.Run()
	require.NoError(t, err)
	assert.Equal(t, Trial{0, 200 + 4*values}, best)

	s.Limit = 100
	best, err = s.Run()
	require.NoError(t, err)
	assert.Equal(t, 1.0, best.Bound)

	failure := errors.New("the disk is gone")
	s.Measure = func(float64) (int, error) { return 0, failure }
	_, err = s.Run()
	assert.ErrorIs(t, err, failure)
}

func TestIntegersGetTheTightestWholeBound(t *testing.T) {
	size := func(bound float64) (int, error) { return model(20)(math.Floor(bound) + 0.5) }
	for _, want := range []float64{0, 1, 2, 7} {
		var runs int
		limit, _ := size(want)
		s := Search{Limit: limit + 10, Fixed: 200, Values: values, Loosest: 1000, Whole: true}
		s.Estimate, s.Measure = size, counted(size, &runs)
		best, err := s.Run()
		require.NoError(t, err)
		assert.Equal(t, want, best.Bound)
		assert.LessOrEqual(t, runs, 3)
	}
}

func TestASizeThatStaysJustOverTheLimitIsLeftQuickly(t *testing.T) {
	var runs int
	flat := func(float64) (int, error) { return values + 1, nil }
	small := model(0.01)
	best, err := Search{Limit: values, Values: values, Loosest: 1, Estimate: small, Measure: counted(flat, &runs)}.Run()
	require.NoError(t, err)
	assert.Equal(t, Trial{1, values + 1}, best)
	assert.LessOrEqual(t, runs, 8)
}
