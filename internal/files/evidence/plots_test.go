package evidence

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
)

// The figures are held to NumPy's in bindings/tests/test_evidence.py. These tests are of what only the plots show.

// tallyOf studies a stack of maps, each as a box of its own.
func tallyOf(t *testing.T, shape codec.Shape, at func(z, y, x int) (original, copied float64)) (*Study, *tally) {
	s := New(Variable{Shape: shape, Axes: make([]Axis, 3)}, true)
	for _, pass := range []func(Box){s.Survey, s.Measure} {
		for z := range shape[0] {
			region := codec.Whole(shape)
			region[0] = codec.Range{Start: z, End: z + 1}
			pass(Box{region, func(xs, ys []float64, start int) {
				for i := range xs {
					xs[i], ys[i] = at(z, (start+i)/shape[2], (start+i)%shape[2])
				}
			}})
		}
	}
	_, err := s.Finish()
	require.NoError(t, err)
	return s, s.tallies.idle[0]
}

func TestSpectraFindAToneAndTheNoise(t *testing.T) {
	const n, cycles = 256, 20
	s, found := tallyOf(t, codec.Shape{4, 100, n}, func(z, y, x int) (float64, float64) {
		value := 7 + 3*math.Sin(2*math.Pi*cycles*float64(x)/n+float64(y))
		return value, value + rand.New(rand.NewPCG(uint64(100*z+y), uint64(x))).Float64() - 0.5
	})
	density := func(k, f int) float64 { return found.plots.spectra.density(k, f) * s.known().unit * s.known().unit }
	// A Hann window spreads a tone over three frequencies, whose power sums to its variance.
	assert.InEpsilon(t, 4.5, (density(0, cycles-1)+density(0, cycles)+density(0, cycles+1))/n, 1e-9)
	for f := 30; f < n/2; f++ {
		assert.Less(t, density(0, f), 1e-20)
		assert.InEpsilon(t, 2.0/12, density(2, f), 0.25, "white noise has twice its variance")
		assert.InEpsilon(t, density(2, f), density(1, f), 1e-6)
	}
}

func TestAMapShowsADesertThatHasDriedOut(t *testing.T) {
	const rows, columns = 30, 2 * mostPixels
	_, found := tallyOf(t, codec.Shape{5, rows, columns}, func(_, y, x int) (float64, float64) {
		if y < 10 && x < 100 {
			return 0.01, 0
		}
		return 1, 1
	})
	g := found.plots.grid
	require.Len(t, g.totals, rows*columns/2)
	for pixel, total := range g.totals {
		want := 0.0
		if pixel/g.width() < 10 && pixel%g.width() < 50 {
			want = -100
		}
		require.InDelta(t, want, total.drift(), 1e-9, pixel)
	}
	const dry, all = 5 * 10 * 100, 5 * rows * columns
	assert.Equal(t, [histogramBins]int{0: dry, histogramBins - 1: all - dry}, found.plots.values[0].counts)
	assert.Equal(t, [histogramBins]int{0: dry, histogramBins / 2: all - dry}, found.plots.errors.counts)
}
