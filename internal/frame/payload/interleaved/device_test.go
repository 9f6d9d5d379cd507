package interleaved_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/stage/ans"
)

// toys claim more values than they have, so that small arrays reach the tables and the states of large ones.
func toys() (all []*toy) {
	for _, t := range []toy{
		{ans.Layout{Values: 1 << 21, Groups: 1, Sections: 1, Streams: 3, Lanes: 32}, 9000, 95, 3},
		{ans.Layout{Values: 1 << 21, Groups: 3, Sections: 4, Streams: 2, Lanes: 32}, 7000, 3, 80},
		{ans.Layout{Values: 1 << 21, Groups: 23, Sections: 2, Streams: 37, Lanes: 20}, 5000, 5, 50},
		{ans.Layout{Values: 1 << 21, Groups: 1, Sections: 3, Streams: 5, Lanes: 4}, 900, 60, 4},
		{ans.Layout{Values: 1 << 18, Groups: 2, Sections: 3, Streams: 2, Lanes: 28}, 4000, 21, 7},
		{ans.Layout{Values: 1000, Groups: 3, Sections: 1, Streams: 1, Lanes: 12}, 1000, 28, 3},
		{ans.Layout{Values: 3, Groups: 1, Sections: 1, Streams: 1, Lanes: 32}, 3, 1, 1},
	} {
		t.layout.Kinds, t.layout.ModelRecords = toyKinds, 2
		all = append(all, &t)
	}
	return all
}

// sources give the value at a fraction of the array.
var sources = []func(r *rand.Rand, at float64) float64{
	func(r *rand.Rand, _ float64) float64 { return 3 * r.ExpFloat64() },
	func(r *rand.Rand, at float64) float64 { return math.Exp2(24 * at * r.Float64()) },
	func(*rand.Rand, float64) float64 { return 0 },
	func(r *rand.Rand, at float64) float64 { return max(0.2-at, 0) * 2000 * r.Float64() },
	func(r *rand.Rand, at float64) float64 { return 9*r.Float64() - at },
	func(r *rand.Rand, _ float64) float64 { return float64(700 * r.IntN(3)) },
}

func (t *toy) array(source int) codec.Array {
	a, r := codec.NewArray(codec.Float32, codec.Shape{t.values}), rand.New(rand.NewPCG(1, uint64(source)))
	for i := range t.values {
		codec.Values[float32](a)[i] = float32(math.Floor(sources[source](r, float64(i)/float64(t.values))))
	}
	return a
}

func (t *toy) plan(test *testing.T, device *gpu.Device, noChecksum bool) *frame.Plan {
	plan, err := frame.NewPlan(device, codec.Job{
		Codec: t.codec(), Type: codec.Float32, Shape: codec.Shape{t.values}, Bound: codec.Abs(0.5),
		NoChecksum: noChecksum,
	})
	require.NoError(test, err)
	test.Cleanup(func() { require.NoError(test, plan.Close()) })
	require.False(test, plan.Steps()[0].OnHost)
	return plan
}

func checkTwins(t *testing.T, device *gpu.Device, toy *toy) {
	plan := toy.plan(t, device, false)
	for source := range sources {
		a := toy.array(source)
		want, err := frame.Encode(nil, plan.Job(), a, frame.Extras{})
		require.NoError(t, err)
		// A frame starts at any multiple of four, and here it ends with its memory.
		offset := 4 * (source % 4)
		data := gputest.Alloc(t, device, offset+len(want)).Slice(offset, offset+len(want))
		src, dst := gputest.Upload(t, device, a.Data), gputest.Alloc(t, device, len(a.Data))
		size, err := plan.Compress(data.Slice(0, len(want)-4), src, gpu.Stream{})
		require.ErrorIs(t, err, codec.ErrShortBuffer, "source %d", source)
		require.Equal(t, len(want), size, "source %d", source)
		_, err = plan.Compress(data, src, gpu.Stream{})
		require.NoError(t, err)
		require.Equal(t, want, gputest.Download(t, device, data), "source %d", source)
		require.NoError(t, plan.Decompress(dst, data, gpu.Stream{}))
		require.True(t, bytes.Equal(a.Data, gputest.Download(t, device, dst)), "the values of source %d differ", source)
	}
}

func TestKernelsAreTheCodersTwin(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for i, toy := range toys() {
			t.Run(fmt.Sprint(i), func(t *testing.T) { checkTwins(t, device, toy) })
		}
	})
	t.Run("little shared memory", func(t *testing.T) { checkTwins(t, gputest.SmallSimulator(t), toys()[2]) })
	t.Run("any order", func(t *testing.T) {
		checkTwins(t, gputest.Scheduled(t, gputest.Schedule{Resident: 3, Order: gputest.Shuffled, Seed: 1}), toys()[1])
	})
}

// With no checksum, only the coder's own checks stand between damage and the caller.
func TestDamageMeetsTheSameVerdict(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		r := rand.New(rand.NewPCG(2, 3))
		for _, toy := range []*toy{toys()[1], toys()[3], toys()[5]} {
			plan, decoded := toy.plan(t, device, true), toy.array(2)
			dst := gputest.Alloc(t, device, len(decoded.Data))
			for _, source := range []int{1, 2, 3} {
				sound, err := frame.Encode(nil, plan.Job(), toy.array(source), frame.Extras{})
				require.NoError(t, err)
				parsed, err := frame.Parse(sound)
				require.NoError(t, err)
				first, data := bytes.Index(sound, parsed.Payload), gputest.Upload(t, device, sound)
				for range 16 {
					// The head has the most ways to go wrong.
					damaged, at := bytes.Clone(sound), first+int(math.Pow(float64(len(parsed.Payload)), r.Float64()))
					damaged[at] ^= 1 << r.IntN(8)
					require.NoError(t, device.Upload(data, damaged, gpu.Stream{}))
					errHost := frame.Decode(decoded, damaged, frame.Only(toy.codec()))
					if err := plan.Decompress(dst, data, gpu.Stream{}); errHost != nil {
						require.ErrorIs(t, err, codec.ErrCorrupt, "byte %d", at-first)
					} else {
						require.NoError(t, err, "byte %d", at-first)
						onDevice := gputest.Download(t, device, dst)
						require.True(t, bytes.Equal(decoded.Data, onDevice), "byte %d", at-first)
					}
				}
			}
		}
	})
}
