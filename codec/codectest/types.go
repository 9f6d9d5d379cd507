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
	"github.com/gosz/gosz/internal/store/analysis"
)

// typedField returns waves that suit a type, under a mask of the fill value 50 and with a few elements of any bits.
func typedField(t codec.Type, shape codec.Shape) codec.Array {
	a, r := codec.NewArray(t, shape), rand.New(rand.NewPCG(uint64(t), 1))
	value := masked(scaled(smooth(shape, 0.01), 12, 55), shape[len(shape)-1], constant(50))
	if !t.IsInteger() {
		value = sprinkled(value, 0.01, oneOf(math.NaN(), math.Inf(-1), 0, math.Copysign(0, -1), -3))
	}
	parts := a
	if t.IsComplex() {
		parts = a.Widened()
	}
	for i := range len(parts.Data) / parts.Type.Size() {
		parts.Set(i, value(t, i, r))
	}
	for range shape.Len() / 200 {
		fillWithNoise(a.Data[r.IntN(shape.Len())*t.Size():][:t.Size()], r)
	}
	return a
}

func fillWithNoise(data []byte, r *rand.Rand) {
	for i := range data {
		data[i] = byte(r.Uint32())
	}
}

// checkTypes tries the types that reach the codec as floats. d is nil for the CPU alone.
func (s Suite) checkTypes(t *testing.T, d *gpu.Device) {
	shape, fills := codec.Shape{5, 18, 27}, []float64{50}
	for i, kind := range codec.Types() {
		if slices.Contains(types, kind) {
			continue
		}
		field, noise := typedField(kind, shape), codec.NewArray(kind, shape)
		fillWithNoise(noise.Data, rand.New(rand.NewPCG(1, 1)))
		job := codec.Job{Codec: s.Codec, Options: s.Options, Type: kind, Shape: shape, Fills: fills}
		try := func(a codec.Array, bound codec.Bound) codec.Array {
			job.Bound = bound
			check := CheckValues
			if bound.Mode == codec.Pointwise {
				check = CheckPointwise
			}
			decoded := s.trip(t, d, job, a)
			require.NoError(t, check(a, decoded, bound.Value, fills), "%v at %v", kind, bound)
			return decoded
		}
		once := try(field, codec.Abs([]float64{2.5, 1}[i%2]))
		if d == nil && s.Codec.Info().Repeatable() {
			requireSameBytes(t, once.Data, try(once, job.Bound).Data, fmt.Sprint("a second trip changes ", kind))
		}
		if kind == codec.Complex64 || kind == codec.Int16 {
			s.CheckType(t, d, field, codec.Job{Bound: codec.Rel(0.01), Fills: fills, Detect: true})
		}
		try([]codec.Array{field, noise}[i/2%2], codec.Abs(0))
		if !kind.IsInteger() && i%2 == 0 {
			try(field, codec.PwRel(0.02))
		}
	}
}

// CheckType checks an array of any type under any bound that a plan takes, on the CPU and on d unless that is nil.
// A relative bound is resolved as a plan does it. It returns the frame.
func (s Suite) CheckType(t *testing.T, d *gpu.Device, a codec.Array, job codec.Job) []byte {
	t.Helper()
	job.Codec, job.Options, job.Type, job.Shape = s.Codec, s.Options, a.Type, a.Shape
	resolved, check := job, CheckValues
	if job.Bound.NeedsRange() {
		tally := analysis.NewTally(job)
		tally.Add(a)
		resolved = tally.Report().Apply(job)
	} else if job.Bound.Mode == codec.Pointwise {
		check = CheckPointwise
	}
	name, original := fmt.Sprintf("%v %v at %v", a.Shape, a.Type, job.Bound), bytes.Clone(a.Data)
	require.NoError(t, check(a, s.trip(t, d, resolved, a), resolved.Bound.Value, resolved.Fills), name)
	requireSameBytes(t, original, a.Data, name+": the input was modified")
	data, err := frame.Encode(nil, resolved, a, frame.Extras{})
	require.NoError(t, err)
	if d != nil && job.Bound.NeedsRange() {
		twin, _, err := device{s, d}.compress(job, a, len(data))
		require.NoError(t, err, name)
		requireSameBytes(t, data, twin, name+": the device's frame is not the CPU's")
	}
	return data
}
