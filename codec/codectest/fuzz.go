package codectest

import (
	"flag"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
)

// Fuzz feeds arbitrary payloads to the decoders of some suites, between headers and trailers that are valid:
//
//	func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: myCodec}) }
//
// The vector code and its plain twins must agree. When a corpus is only replayed, so must the kernels.
func Fuzz(f *testing.F, suites ...Suite) {
	type target struct {
		Suite
		array codec.Array
		parts frame.Frame
	}
	var targets []target
	for _, s := range suites {
		for i, shape := range []codec.Shape{{1100}, {20, 36}, {4, 9, 29}, {17, 17, 33}} {
			value := sprinkled(masked(smooth(shape, 0.01), shape[len(shape)-1], constant(math.NaN())), 0.003, anyBits)
			in := recipe{
				value: value, bound: []float64{1e-3, 0.3}[i/2], fills: []float64{-999},
			}.input(types[i%2], shape, 1)
			data, err := host{s}.encode(in.array, in.params())
			require.NoError(f, err)
			parts, err := frame.Parse(data)
			require.NoError(f, err)
			f.Add(uint8(len(targets)), parts.Payload)
			targets = append(targets, target{s, in.array, parts})
		}
	}
	f.Fuzz(func(t *testing.T, number uint8, payload []byte) {
		on := targets[int(number)%len(targets)]
		on.parts.Payload = payload
		data, err := on.parts.Append(nil)
		require.NoError(t, err)
		want := dirtyLike(on.array)
		verdict := host{on.Suite}.decode(want, data)
		agrees := func(t *testing.T, b backend) codec.Array {
			got := dirtyLike(on.array)
			err := b.decode(got, data)
			if require.Equal(t, verdict == nil, err == nil, "%v, against %v", err, verdict); err != nil {
				require.ErrorIs(t, err, codec.ErrCorrupt)
			}
			return got
		}
		defer func(was bool) { simd.Enabled = was }(simd.Enabled)
		simd.Enabled = false
		if got := agrees(t, host{on.Suite}); verdict == nil {
			requireSameBytes(t, withOneNaN(want), withOneNaN(got), "the values depend on the vector code")
		}
		if _, ok := on.Codec.(codec.Accelerated); ok && flag.Lookup("test.fuzzworker").Value.String() == "false" {
			gputest.Each(t, func(t *testing.T, d *gpu.Device) { agrees(t, device{on.Suite, d}) })
		}
	})
}

// withOneNaN gives all NaNs the same bits. Arithmetic on damaged data can make them, with a payload that depends on its
// order.
func withOneNaN(a codec.Array) []byte {
	for i := range a.Shape.Len() {
		if x := a.At(i); x != x {
			copy(a.Data[i*a.Type.Size():][:a.Type.Size()], "\xff\xff\xff\xff\xff\xff\xff\xff")
		}
	}
	return a.Data
}
