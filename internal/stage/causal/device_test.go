package causal_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/stage/causal"
	"github.com/gosz/gosz/variants/lpc"
)

// roundTrip fails unless the device and the CPU give the same bytes and values. It returns the frame's size.
func roundTrip(t *testing.T, device *gpu.Device, a codec.Array, bound float64, fills ...float64) (size int) {
	t.Run(fmt.Sprint(a.Type, " ", a.Shape, " ", bound), func(t *testing.T) {
		size = codectest.Suite{Codec: lpc.Codec}.RoundTrip(t, device, a, bound, fills)
	})
	return size
}

func newPlan(t *testing.T, device *gpu.Device, job codec.Job) *frame.Plan {
	job.Codec = lpc.Codec
	plan, err := frame.NewPlan(device, job)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, plan.Close()) })
	require.False(t, plan.Steps()[0].OnHost)
	return plan
}

func TestKernelsAreTheTwinOfEachLayout(t *testing.T) {
	bounds := map[codec.Type][]float64{codec.Float32: {0.125, 0x1p-9, 1e-5, 4e-7}, codec.Float64: {0x1p-7, 1e-8, 1e-14}}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for i, shape := range causal.Shapes {
			for j, valueType := range []codec.Type{codec.Float32, codec.Float64} {
				own := bounds[valueType]
				roundTrip(t, device, causal.Field(valueType, shape, (i+j)%3), own[i/3%len(own)], causal.Fill)
			}
		}
	})
}

// Those waves need an array of float32 whose samples meet no mask, and enough bits for a state in each lane.
// The one for whole quads also needs aligned memory, which a round trip does not always have.
func TestTheWavesWithoutMasks(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for i, shape := range []codec.Shape{
			{32772}, {32773}, {99, 204}, {70, 261}, {13, 30, 60}, {9, 45, 67}, {9000, 3},
		} {
			a := causal.Field(codec.Float32, shape, 0)
			for k, x := range []float64{math.NaN(), math.NaN(), 3e38, 99.99, 700, -9.99, 120, causal.Fill + 1e-7} {
				a.Set(shape.Len()-1-k*k%5-k/3*9, x)
			}
			bound := codec.Abs([]float64{0x1p-12, 3e-4, 5e-7}[i%3])
			plan := newPlan(t, device, codec.Job{Type: a.Type, Shape: shape, Bound: bound})
			want, err := frame.Encode(nil, plan.Job(), a, frame.Extras{})
			require.NoError(t, err)
			array, data := gputest.Upload(t, device, a.Data), gputest.Alloc(t, device, len(want))
			_, err = plan.Compress(data, array, gpu.Stream{})
			require.NoError(t, err, shape)
			require.True(t, bytes.Equal(want, gputest.Download(t, device, data)), shape)
			require.NoError(t, plan.Decompress(array, data, gpu.Stream{}), shape)
			require.NoError(t, frame.Decode(a, want, frame.Only(lpc.Codec)))
			require.True(t, bytes.Equal(a.Data, gputest.Download(t, device, array)), shape)
		}
	})
}

func TestAModelOfManyRecords(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a million values")
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		roundTrip(t, device, causal.Field(codec.Float32, codec.Shape{64, 128, 132}, 0), 3e-4)
	})
}

func TestOtherCards(t *testing.T) {
	volume := causal.Field(codec.Float32, codec.Shape{7, 30, 64}, 0)
	t.Run("too little shared memory for the notes", func(t *testing.T) {
		roundTrip(t, gputest.SmallSimulator(t), volume, 1e-3)
	})
	t.Run("many streams in any order", func(t *testing.T) {
		device := gputest.Scheduled(t, gputest.Schedule{Resident: 3, Order: gputest.Shuffled, Seed: 1})
		roundTrip(t, device, causal.Field(codec.Float64, codec.Shape{300, 17, 17}, 2), 1e-3)
	})
}

func TestStreamsThatOutgrowTheirPages(t *testing.T) {
	causal.PageSmallArrays(t)
	shape := codec.Shape{120, 17, 17}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		a := causal.Field(codec.Float32, shape, 0)
		assert.Less(t, roundTrip(t, device, a, 2e-5), len(a.Data)/2)
		// Two masks by turns never repeat, and so fill every step.
		for i := 0; i < shape.Len(); i += 2 {
			a.Set(i, []float64{-999, -9999}[i/2%2])
			if i == shape.Len()/10*2 {
				assert.Less(t, roundTrip(t, device, a, 1e-2), len(a.Data)/2)
			}
		}
		assert.Greater(t, roundTrip(t, device, a, 1e-2), len(a.Data))
	})
}

// With no checksum, the kernels alone stand between damage and the caller's memory.
func TestDamageMeetsTheSameVerdict(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		r := rand.New(rand.NewPCG(7, 8))
		for i, shape := range []codec.Shape{{700}, {40, 21}, {5, 9, 20}, {7, 32, 64}} {
			a := causal.Field([]codec.Type{codec.Float64, codec.Float32}[i%2], shape, 2*(1-i/3))
			plan := newPlan(t, device, codec.Job{Type: a.Type, Shape: shape, Bound: codec.Abs(1e-4), NoChecksum: true})
			sound, err := frame.Encode(nil, plan.Job(), a, frame.Extras{})
			require.NoError(t, err)
			parsed, err := frame.Parse(sound)
			require.NoError(t, err)
			data, dst := gputest.Upload(t, device, sound), gputest.Alloc(t, device, len(a.Data))
			for range 12 {
				damaged, at := bytes.Clone(sound), int(math.Pow(float64(len(parsed.Payload)), r.Float64()))
				damaged[bytes.Index(sound, parsed.Payload)+at] ^= 1 << r.IntN(8)
				require.NoError(t, device.Upload(data, damaged, gpu.Stream{}))
				errHost := frame.Decode(a, damaged, frame.Only(lpc.Codec))
				err := plan.Decompress(dst, data, gpu.Stream{})
				require.Equal(t, errHost == nil, err == nil, "byte %d of %v: %v, %v", at, shape, errHost, err)
			}
		}
	})
}
