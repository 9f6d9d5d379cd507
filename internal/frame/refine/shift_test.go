package refine

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame/runner"
)

func TestAShiftLeavesAloneWhatMustBeExact(t *testing.T) {
	t.Run("f32", checkShift[float32])
	t.Run("f64", checkShift[float64])
}

func checkShift[T codec.Float](t *testing.T) {
	nan, inf, minusZero := T(math.NaN()), T(math.Inf(1)), T(math.Copysign(0, -1))
	// The fill values are 7, and the conventional 999. The count is odd, so that each takes every lane.
	before := slices.Repeat([]T{1, -3, -0.5, 0, minusZero, 7, 6.5, 999, 998.5, 1999.75, 2000, 2001, -4, nan, inf}, 201)
	want := slices.Repeat([]T{1.5, -2.5, 0, 0, minusZero, 7, 6.5, 999, 998.5, 2000, 2000, 2001, -4, nan, inf}, 201)
	terms := Terms{Type: codec.TypeOf[T](), Range: codec.Interval{Min: -3, Max: 2000}, Fills: []float64{7}}
	defer func(was bool) { simd.Enabled = was }(simd.Enabled)
	for _, simd.Enabled = range []bool{simd.Enabled, false} {
		got := slices.Clone(before)
		Shift(0.5).Apply(codec.ArrayOf(got, codec.Shape{len(got)}), terms)
		require.Equal(t, raw.View[byte](want), raw.View[byte](got))
	}
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		r := runner.New(d, codec.Job{})
		k := NewKernels(r, "shift", terms.Type, len(before), false)
		_, err := r.Finish()
		require.NoError(t, err)
		array := gputest.Upload(t, d, raw.View[byte](before))
		require.NoError(t, k.Apply(array.Ptr, terms, 0.5, gpu.Stream{}))
		require.Equal(t, raw.View[byte](want), gputest.Download(t, d, array))
		require.NoError(t, r.Close())
	})
}

func TestAShiftIsWithinTheBound(t *testing.T) {
	terms := Terms{Type: codec.Float32, Bound: codec.Abs(1)}
	for d, isValid := range map[Shift]bool{0.25: true, -1: true, 1.5: false, Shift(math.NaN()): false} {
		found, ok := ShiftIn(terms, d.Bytes(terms.Type))
		assert.Equal(t, isValid, ok, d)
		assert.True(t, !ok || found == d, d)
	}
}

// No shift moves a value that decodes to zero.
func TestASearchGivesUpIfNoValueCanMove(t *testing.T) {
	shape := codec.Shape{1000}
	original, decoded := codec.ArrayOf(slices.Repeat([]float32{3}, 1000), shape), codec.NewArray(codec.Float32, shape)
	search := Search{Terms: Terms{Type: codec.Float32, Bound: codec.Abs(100), Range: codec.Interval{Max: 3}}}
	search.Compare = func(d Shift) (Tally, error) { return CompareShifted(search.Terms, original, decoded, d), nil }
	_, ok, err := search.Run(CompareShifted(search.Terms, original, decoded, 0))
	require.NoError(t, err)
	assert.False(t, ok)
}
