package multilevel_test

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
	"github.com/gosz/gosz/internal/stage/multilevel"
	"github.com/gosz/gosz/variants/lpi"
)

// roundTrip fails unless the device and the CPU give the same bytes and values. It returns the frame's size.
func roundTrip(t *testing.T, device *gpu.Device, c codec.Codec, a codec.Array, bound float64) (size int) {
	t.Run(fmt.Sprint(a.Type, " ", a.Shape, " ", bound), func(t *testing.T) {
		size = codectest.Suite{Codec: c}.RoundTrip(t, device, a, bound, []float64{multilevel.Fill})
	})
	return size
}

func newPlan(t *testing.T, device *gpu.Device, job codec.Job) *frame.Plan {
	job.Codec = lpi.Codec
	plan, err := frame.NewPlan(device, job)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, plan.Close()) })
	require.False(t, plan.Steps()[0].OnHost)
	return plan
}

func TestLayouts(t *testing.T) {
	gputest.SameLayouts(t, "internal/stage/multilevel/sweep.cuh", multilevel.Twins)
}

func TestKernelsAreTheTwinOfEachLayout(t *testing.T) {
	bounds := map[codec.Type][]float64{codec.Float32: {0.125, 1e-3, 1e-5, 4e-7}, codec.Float64: {0.01, 1e-8, 1e-11}}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for i, shape := range multilevel.Shapes {
			for j, kind := range []codec.Type{codec.Float32, codec.Float64} {
				own, c := bounds[kind], lpi.Codec
				if (i+j)%5 == 4 {
					c = lpi.InPlanes
				}
				roundTrip(t, device, c, multilevel.Field(kind, shape, (i+j)%2 == 0), own[i/2%len(own)])
			}
		}
	})
}

// Values on both sides of a fill value take the careful path, and flat ends of the range leave much to clamp.
func TestValuesAroundFillsAndAtTheEndsOfTheRange(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []codec.Shape{{3000}, {50, 64}, {9, 21, 32}, {9, 21, 33}} {
			a := multilevel.Field(codec.Float32, shape, false)
			for i := range shape.Len() {
				a.Set(i, multilevel.Fill+min(max(a.At(i), -1), 1)/64)
			}
			roundTrip(t, device, lpi.Codec, a, 3e-4)
		}
	})
}

// A field that happens to take a fill value needs no mask for it, unless that is common or lies outside its range.
func TestARareFillValueInsideTheRangeNeedsNoMask(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []codec.Shape{{30000}, {150, 200}, {21, 40, 36}} {
			a := multilevel.Field(codec.Float32, shape, false)
			middle := a.At(shape.Len() / 2)
			for i := range shape.Len() {
				a.Set(i, a.At(i)-middle+multilevel.Fill+1e-3)
			}
			for _, i := range []int{0, 1, shape.Len() / 2, shape.Len() - 1} {
				a.Set(i, multilevel.Fill)
			}
			assert.Zero(t, multilevel.MaskCount(a, 0.01))
			roundTrip(t, device, lpi.Codec, a, 0.01)

			a.Set(77, math.NaN())
			assert.Equal(t, 1, multilevel.MaskCount(a, 0.01))
			roundTrip(t, device, lpi.Codec, a, 0.01)

			for i := range 600 {
				a.Set(5000+i, multilevel.Fill)
			}
			assert.Equal(t, 2, multilevel.MaskCount(a, 0.01))
			roundTrip(t, device, lpi.Codec, a, 0.01)
		}
	})
}

// Only so large an array has 32 states in any case, and tables in shared memory. It has many streams and sections too.
func TestALargeArray(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes two million values")
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		roundTrip(t, device, lpi.Codec, multilevel.Field(codec.Float32, codec.Shape{64, 128, 256}, true), 0.1)
	})
}

func TestOtherCards(t *testing.T) {
	t.Run("little shared memory", func(t *testing.T) {
		for _, kind := range []codec.Type{codec.Float32, codec.Float64} {
			a := multilevel.Field(kind, codec.Shape{7, 9, 32}, false)
			roundTrip(t, gputest.SmallSimulator(t), lpi.Codec, a, 1e-3)
		}
	})
	t.Run("thread blocks in any order", func(t *testing.T) {
		device := gputest.Scheduled(t, gputest.Schedule{Resident: 3, Order: gputest.Shuffled, Seed: 1})
		roundTrip(t, device, lpi.Codec, multilevel.Field(codec.Float32, codec.Shape{35, 40, 52}, true), 0.1)
	})
}

func TestStepsThatOutgrowTheirRoom(t *testing.T) {
	multilevel.CrampSmallArrays(t)
	shape := codec.Shape{256, 512}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		// Each step of bigs then has an exact value, which takes three more.
		a := multilevel.Field(codec.Float32, shape, false)
		for i := range shape.Len() {
			a.Set(i, a.At(i)+40)
		}
		require.True(t, multilevel.NeedsParts(a, 2.25e-5))
		assert.Less(t, roundTrip(t, device, lpi.Codec, a, 2.25e-5), len(a.Data)*2/3)
		// A column of NaNs that all differ adds as many again.
		for i := range shape.Len() {
			if i%256 < 8 {
				codec.Values[float32](a)[i] = math.Float32frombits(0x7fc00000 + uint32(i))
			}
		}
		assert.Greater(t, roundTrip(t, device, lpi.Codec, a, 2.25e-5), len(a.Data))
	})
}

func TestTheWorkspaceIsUnderThreeTimesTheArray(t *testing.T) {
	shapes := []codec.Shape{{512, 512, 512}, {201, 333, 777}, {9001, 7001}, {1 << 19, 120}, {1 << 26}, {1 << 24, 3}}
	for _, shape := range shapes {
		for _, kind := range []codec.Type{codec.Float32, codec.Float64} {
			share := float64(multilevel.ScratchSize(kind, shape)) / float64(kind.Size()*shape.Len())
			assert.Less(t, share, 2.99, "%v %v", kind, shape)
		}
	}
}

func TestAnArrayThatIsNotAligned(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []codec.Shape{{2000}, {30, 40}, {7, 10, 32}} {
			a := multilevel.Field(codec.Float32, shape, false)
			plan := newPlan(t, device, codec.Job{Type: a.Type, Shape: shape, Bound: codec.Abs(0.01)})
			want, err := frame.Encode(nil, plan.Job(), a, frame.Extras{})
			require.NoError(t, err)
			array := gputest.Upload(t, device, append(make([]byte, 4), a.Data...))
			array.Ptr, array.Size = array.Ptr+4, len(a.Data)
			data := gputest.Alloc(t, device, len(want))
			_, err = plan.Compress(data, array, gpu.Stream{})
			require.NoError(t, err)
			require.NoError(t, plan.Decompress(array, data, gpu.Stream{}))
			require.NoError(t, frame.Decode(a, want, frame.Only(lpi.Codec)))
			assert.Equal(t, want, gputest.Download(t, device, data))
			assert.Equal(t, a.Data, gputest.Download(t, device, array))
		}
	})
}

// With no checksum, the kernels alone stand between damage and the caller's memory.
func TestDamageMeetsTheSameVerdict(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		r := rand.New(rand.NewPCG(7, 8))
		for i, shape := range []codec.Shape{{1300}, {40, 21}, {5, 9, 20}, {5, 8, 32}} {
			a := multilevel.Field([]codec.Type{codec.Float64, codec.Float32}[i%2], shape, i < 3)
			plan := newPlan(t, device, codec.Job{Type: a.Type, Shape: shape, Bound: codec.Abs(1e-3), NoChecksum: true})
			sound, err := frame.Encode(nil, plan.Job(), a, frame.Extras{})
			require.NoError(t, err)
			parsed, err := frame.Parse(sound)
			require.NoError(t, err)
			data, dst := gputest.Upload(t, device, sound), gputest.Alloc(t, device, len(a.Data))
			for range 20 {
				damaged, at := bytes.Clone(sound), int(math.Pow(float64(len(parsed.Payload)), r.Float64()))
				damaged[bytes.Index(sound, parsed.Payload)+at] ^= 1 << r.IntN(8)
				require.NoError(t, device.Upload(data, damaged, gpu.Stream{}))
				errHost := frame.Decode(a, damaged, frame.Only(lpi.Codec))
				err := plan.Decompress(dst, data, gpu.Stream{})
				require.Equal(t, errHost == nil, err == nil, "byte %d of %v: %v, %v", at, shape, errHost, err)
			}
		}
	})
}
