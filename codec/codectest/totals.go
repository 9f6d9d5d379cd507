package codectest

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
)

// rain is dry in patches, and elsewhere piles up just above zero.
func rain(shape codec.Shape) source {
	waves := smooth(shape, 0.05)
	wet := func(t codec.Type, i int, r *rand.Rand) float64 { return math.Exp(2 * waves(t, i, r)) }
	return masked(wet, shape[len(shape)-1], constant(0))
}

// checkTotals tries jobs that keep the mean or the signs. d is nil for the CPU alone.
func (s Suite) checkTotals(t *testing.T, d *gpu.Device) {
	shape := codec.Shape{4, 20, 50}
	gaps := sprinkled(rain(shape), 0.02, oneOf(math.NaN(), math.Inf(1), 7, -999))
	bothSigns := sprinkled(scaled(rain(shape), -1, 0), 0.3, scaled(noise, 3, 0))
	for i, c := range []struct {
		kind  codec.Type
		value source
		bound codec.Bound
		signs bool
	}{
		{codec.Float32, gaps, codec.Abs(2), false},
		{codec.Float64, bothSigns, codec.Abs(2), true},
		{codec.Float32, smooth(shape, 0.1), codec.Abs(1e-4), false},
		{codec.Float32, gaps, codec.PwRel(0.1).WithFloor(1), true},
		{codec.Float16, rain(shape), codec.Abs(2), true},
		{codec.Int16, scaled(rain(shape), 10, 0), codec.Abs(20), false},
	} {
		wide, a := generate(c.kind.Wide(), shape, 1, c.value), codec.NewArray(c.kind, shape)
		for i := range shape.Len() {
			a.Set(i, wide.At(i))
		}
		job := codec.Job{
			Codec: s.Codec, Options: s.Options, Type: c.kind, Shape: shape, Bound: c.bound, Fills: []float64{7, -999},
			ExactZeros: true, KeepMean: true, KeepSigns: c.signs,
		}
		once := s.trip(t, d, job, a)
		require.NoError(t, checkKept(a, once, job), "case %d", i)
		if d == nil && s.Codec.Info().Repeatable() {
			requireSameBytes(t, once.Data, s.trip(t, nil, job, once).Data, fmt.Sprint("a second trip changes case ", i))
		}
		if i == 0 {
			s.checkDamagedRefinement(t, d, job, a)
			job.Bound, job.Detect = codec.Rel(0.01), true
			if !s.Codec.Info().Repeatable() {
				// Such a codec keeps zeros as fill values, so its plan leaves them out of the range.
				job.Fills = append(job.Fills, 0)
			}
			s.CheckType(t, d, a, job)
		}
	}
}

// checkKept returns an error unless a real array has decoded to what its job promises.
func checkKept(original, decoded codec.Array, job codec.Job) error {
	if err := CheckValues(original, decoded, math.MaxFloat64, job.Fills); err != nil {
		return err
	}
	var drift, magnitude float64
	for i := range original.Shape.Len() {
		x, y := original.At(i), decoded.At(i)
		if x-x != 0 || slices.Contains(job.Fills, x) {
			continue
		}
		losesSign := job.KeepSigns && ((x > 0) != (y > 0) || (x < 0) != (y < 0))
		if !job.Bound.Holds(x, y) || x == 0 && y != 0 || losesSign {
			return fmt.Errorf("value %d decodes from %v to %v under %v", i, x, y, job.Bound)
		}
		drift, magnitude = drift+(y-x), magnitude+math.Abs(x)
	}
	if math.Abs(drift) > 2e-4*magnitude {
		return fmt.Errorf("the mean has moved by %.4f%% of the mean magnitude", 100*drift/magnitude)
	}
	return nil
}

// checkDamagedRefinement spoils the refinement of a frame, if it has one, under a checksum that is valid.
func (s Suite) checkDamagedRefinement(t *testing.T, d *gpu.Device, job codec.Job, a codec.Array) {
	data, err := frame.Encode(nil, job, a, frame.Extras{})
	require.NoError(t, err)
	f, err := frame.Parse(data)
	require.NoError(t, err)
	r, trials := rand.New(rand.NewPCG(5, 8)), 16
	if d != nil {
		trials = 2
	}
	for ; trials > 0 && f.Trailer.Refinement != nil; trials-- {
		spoiled := f
		spoiled.Trailer.Refinement = damage(f.Trailer.Refinement, r)
		damaged, err := spoiled.Append(nil)
		require.NoError(t, err)
		want, got := dirtyLike(a), dirtyLike(a)
		verdict := host{s}.decode(want, damaged)
		if verdict != nil {
			require.ErrorIs(t, verdict, codec.ErrCorrupt)
		}
		if d == nil {
			continue
		}
		err = device{s, d}.call(job, got.Data, damaged, func(p *frame.Plan, dst, src gpu.Buffer) error {
			return p.Decompress(dst, src, gpu.Stream{})
		})
		require.Equal(t, verdict == nil, err == nil, "%v, but on the CPU %v", err, verdict)
		require.True(t, err != nil || bytes.Equal(want.Data, got.Data), "the device's values are not the CPU's")
	}
}
