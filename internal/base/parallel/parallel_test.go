package parallel_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/parallel"
)

func TestRangesCoverEachElementOnce(t *testing.T) {
	for _, n := range []int{0, 1, 7, 8, 1000} {
		visits := make([]int, n)
		parallel.Each(n, 8, func(start, end int) {
			for i := start; i < end; i++ {
				visits[i]++
			}
		})
		assert.Equal(t, slices.Repeat([]int{1}, n), visits)
	}
}

func TestTheEarliestFailureIsReturned(t *testing.T) {
	failFrom40 := func(item int) error {
		if item >= 40 {
			return fmt.Errorf("item %d", item)
		}
		return nil
	}
	assert.EqualError(t, parallel.Ranges(100, 1, func(start, _ int) error { return failFrom40(start) }), "item 40")
	step := parallel.Step{Do: func(_, item int) error { return failFrom40(item) }}
	assert.EqualError(t, parallel.Stream(t.Context(), 4, 100, step), "item 40")
}

func TestAPanicReachesTheCaller(t *testing.T) {
	assert.Panics(t, func() { parallel.Each(100, 1, func(int, int) { panic("a stage's own fault") }) })
}

func TestOrderedStepsSeeTheItemsInOrder(t *testing.T) {
	var seen []int
	var inFlight, most atomic.Int32
	err := parallel.Stream(t.Context(), 3, 200, parallel.Step{Do: func(int, int) error {
		most.Store(max(most.Load(), inFlight.Add(1)))
		runtime.Gosched()
		return nil
	}}, parallel.Step{InOrder: true, Do: func(_, item int) error {
		seen = append(seen, item)
		inFlight.Add(-1)
		return nil
	}})
	require.NoError(t, err)
	assert.Len(t, seen, 200)
	assert.IsIncreasing(t, seen)
	assert.LessOrEqual(t, most.Load(), int32(3))
}

func TestAStreamStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	last := 0
	err := parallel.Stream(ctx, 1, 100, parallel.Step{Do: func(_, item int) error {
		last = item
		if item == 5 {
			cancel()
		}
		return nil
	}})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 5, last)
}
