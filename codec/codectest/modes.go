package codectest

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
)

// checkModes tries point-wise bounds and exact zeros. d is nil for the CPU alone.
func (s Suite) checkModes(t *testing.T, d *gpu.Device) {
	shape := codec.Shape{9, 20, 50}
	field := smooth(shape, 0.01)
	nearFill := scaled(noise, 5, -999)
	inputs := []recipe{
		{name: "signs", value: sprinkled(field, 0.1, oneOf(0, math.Copysign(0, -1))), bound: 1e-3},
		{name: "any bits", value: sprinkled(anyBits, 0.01, anyNaN), bound: 0.03},
		{name: "any bits, closely", value: anyBits, bound: 3e-7},
		{
			name: "near a fill", value: sprinkled(nearFill, 0.2, oneOf(-999, 0, 1e-40, 1e-310)), bound: 1e-3,
			fills: []float64{-999},
		},
		{
			name:  "ends of the range",
			value: scaled(oneOf(largest(codec.Float32), smallest(codec.Float32), 0x1p-126, 1), -1, 0), bound: 0.9,
		},
		{name: "under an ulp", value: field, bound: 1e-17},
	}
	for i, r := range inputs {
		for k, kind := range types {
			in := r.input(kind, shape, 1)
			job := codec.Job{
				Codec: s.Codec, Options: s.Options, Type: kind, Shape: shape, Bound: codec.PwRel(in.bound),
				Fills: in.fills, OneSign: (i+k)%2 == 0,
			}
			require.NoError(t, CheckPointwise(in.array, s.trip(t, d, job, in.array), in.bound, in.fills), in.name)
		}
	}
	s.checkFloors(t, d, shape)
	zeros := inputs[0].input(codec.Float32, shape, 1).array
	decoded := s.trip(t, d, codec.Job{
		Codec: s.Codec, Options: s.Options, Type: zeros.Type, Shape: shape, Bound: codec.Abs(0.01), ExactZeros: true,
	}, zeros)
	require.NoError(t, CheckValues(zeros, decoded, 0.01, nil))
	for i, x := range codec.Values[float32](zeros) {
		require.True(t, x != 0 || codec.Values[float32](decoded)[i] == 0, "zero number %d is not exact", i)
	}
}

// checkFloors tries point-wise bounds that have a floor.
func (s Suite) checkFloors(t *testing.T, d *gpu.Device, shape codec.Shape) {
	withZeros := sprinkled(scaled(noise, 3, 0), 0.2, oneOf(0, math.Copysign(0, -1), 1e-40, -1e-20))
	for _, c := range []struct {
		recipe
		floor float64
	}{
		{recipe{name: "any bits", value: sprinkled(anyBits, 0.01, anyNaN), bound: 0.03}, 1e-5},
		{recipe{name: "zero as a fill", value: withZeros, bound: 1e-2, fills: []float64{0, 1}}, 0.005},
		{recipe{name: "the floor alone", value: withZeros, bound: 1e-17}, 0.01},
	} {
		for _, kind := range types {
			in, bound := c.input(kind, shape, 1), codec.PwRel(c.bound).WithFloor(c.floor)
			job := codec.Job{
				Codec: s.Codec, Options: s.Options, Type: kind, Shape: shape, Bound: bound, Fills: in.fills,
			}
			decoded := s.trip(t, d, job, in.array)
			require.NoError(t, CheckValues(in.array, decoded, math.MaxFloat64, in.fills), in.name)
			for i := range shape.Len() {
				x, y := in.array.At(i), decoded.At(i)
				if x-x == 0 && !bound.Holds(x, y) || x == 0 && y != 0 {
					require.Failf(t, in.name, "value %d decodes from %v to %v under %v", i, x, y, bound)
				}
			}
		}
	}
}

// trip returns what an array decodes to. A device, if there is one, must agree with the CPU.
func (s Suite) trip(t *testing.T, d *gpu.Device, job codec.Job, a codec.Array) codec.Array {
	t.Helper()
	data, err := frame.Encode(nil, job, a, frame.Extras{})
	require.NoError(t, err)
	require.LessOrEqual(t, len(data), codec.MaxFrameSize(a.Type, a.Shape), "the frame exceeds the worst case")
	decoded := dirtyLike(a)
	require.NoError(t, host{s}.decode(decoded, data))
	if d == nil {
		return decoded
	}
	on, twinDecoded := device{s, d}, dirtyLike(a)
	twin, _, err := on.compress(job, a, len(data))
	require.NoError(t, err)
	requireSameBytes(t, data, twin, "the device's frame is not the CPU's")
	require.NoError(t, on.call(job, twinDecoded.Data, data, func(p *frame.Plan, dst, src gpu.Buffer) error {
		return p.Decompress(dst, src, gpu.Stream{})
	}))
	requireSameBytes(t, decoded.Data, twinDecoded.Data, "the device's values are not the CPU's")
	return decoded
}

// checkBatch takes several arrays at once: directly, and then from a graph that is replayed.
func (d device) checkBatch(t *testing.T) {
	shape, sources := codec.Shape{100, 170}, []source{smooth(codec.Shape{100, 170}, 0.01), anyBits, constant(3)}
	plan, err := frame.NewPlan(d.gpu, d.job(codec.Array{Type: codec.Float32, Shape: shape}, codec.Abs(1e-3), nil))
	require.NoError(t, err)
	defer func() { require.NoError(t, plan.Close()) }()
	var pairs []codec.Pair
	for range sources {
		pairs = append(pairs, codec.Pair{
			Array: gputest.Alloc(t, d.gpu, plan.ArraySize()), Frame: gputest.Alloc(t, d.gpu, plan.MaxFrameSize()),
		})
	}
	_, err = plan.NewBatch(append(pairs, pairs[0]))
	require.ErrorContains(t, err, "overlap")
	batch, err := plan.NewBatch(pairs)
	require.NoError(t, err)
	defer func() { require.NoError(t, batch.Close()) }()
	stream, err := d.gpu.NewStream()
	require.NoError(t, err)
	defer func() { require.NoError(t, d.gpu.DestroyStream(stream)) }()

	// Each round moves the arrays on by one place.
	round := func(shift int, trip func()) {
		array := func(i int) codec.Array { return generate(codec.Float32, shape, 1, sources[(i+shift)%len(sources)]) }
		for i, pair := range pairs {
			require.NoError(t, d.gpu.Upload(pair.Array, array(i).Data, stream))
		}
		trip()
		require.NoError(t, d.gpu.Synchronize(stream))
		for i, pair := range pairs {
			want, decoded := d.roundTrip(t, host{d.Suite}, input{array: array(i), bound: 1e-3})
			require.True(t, bytes.HasPrefix(gputest.Download(t, d.gpu, pair.Frame), want), "frame %d is not the CPU's",
				i)
			requireSameBytes(t, decoded.Data, gputest.Download(t, d.gpu, pair.Array),
				"the device's values are not the CPU's")
		}
	}
	round(0, func() {
		sizes, err := batch.Compress(nil, stream)
		require.NoError(t, err)
		require.Len(t, sizes, len(pairs))
		require.NoError(t, batch.Decompress(stream))
	})
	for _, step := range plan.Steps() {
		if step.OnHost {
			return
		}
	}
	results := gputest.Alloc(t, d.gpu, len(pairs)*codec.ResultSize)
	graph, err := d.gpu.Capture(stream, func() error {
		if err := batch.CompressAsync(results, stream); err != nil {
			return err
		}
		if err := plan.CompressAsync(pairs[0].Frame, pairs[0].Array, results, stream); err != nil {
			return err
		}
		return batch.DecompressAsync(results, stream)
	})
	require.NoError(t, err)
	for _, shift := range []int{1, 2} {
		round(shift, func() { require.NoError(t, graph.Launch(stream)) })
	}
	require.NoError(t, graph.Close())
}
