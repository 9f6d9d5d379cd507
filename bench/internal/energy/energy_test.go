package energy_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench/internal/energy"
)

func TestPowerComesFromWholeMovesOfTheCounter(t *testing.T) {
	// The clock of this test is not a real one.
	synctest.Test(t, func(t *testing.T) {
		start := time.Now().Add(-37 * time.Millisecond)
		work := func() error {
			time.Sleep(3 * time.Millisecond)
			return nil
		}
		watts, err := energy.Counter(func() (float64, error) {
			return 5e6 + 420*time.Since(start).Truncate(100*time.Millisecond).Seconds(), nil
		}).Watts(work)
		require.NoError(t, err)
		assert.InDelta(t, 420, watts, 2)

		stuck := energy.Counter(func() (float64, error) { return 7, nil })
		watts, err = stuck.Watts(work)
		require.NoError(t, err)
		assert.Zero(t, watts)
		_, err = stuck.Watts(func() error { return errors.ErrUnsupported })
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	})
}
