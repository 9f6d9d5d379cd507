package frame_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/fzgpu"
)

// worst is a codec that spends all of its bound: it moves every finite value by that much, in one direction.
// Its payload is the shift alone, and it keeps the array aside, so that no frame falls back to the array as it is.
type worst struct {
	direction float64
	kept      *[]byte
}

func (worst) Info() codec.Info { return codec.Info{Name: "worst", Summary: "errs by the whole bound"} }

func (w worst) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	moved := codec.Array{Type: src.Type, Shape: src.Shape, Data: slices.Clone(src.Data)}
	for i := range src.Shape.Len() {
		x := src.At(i)
		for share := 1.0; x-x == 0; share -= 0x1p-10 {
			if moved.Set(i, x+w.direction*share*p.Bound); codec.Abs(p.Bound).Holds(x, moved.At(i)) {
				break
			}
		}
	}
	*w.kept = moved.Data
	return dst, nil
}

func (w worst) Decode(dst codec.Array, _ []byte, _ codec.Params) error {
	copy(dst.Data, *w.kept)
	return nil
}

// everyValue returns all the values of a type of 8 or 16 bits in the order of their bits, or as many of a wider one.
func everyValue(t codec.Type) codec.Array {
	a, r := codec.NewArray(t, codec.Shape{1 << 16}), rand.New(rand.NewPCG(1, 2))
	for i := range a.Shape.Len() {
		bits := uint32(i)
		if t.Size() == 4 {
			bits = []uint32{bits - 1<<14, bits + 1<<31 - 1<<15 - 1<<14, r.Uint32()}[min(i>>14, 3)*2/3]
		}
		copy(a.Data[i*t.Size():][:t.Size()], raw.BytesOf(&bits))
	}
	return a
}

var narrowTypes = slices.DeleteFunc(codec.Types(), func(t codec.Type) bool { return t == t.Wide() || t.IsComplex() })

func TestEveryNarrowValueKeepsItsBound(t *testing.T) {
	suites := []codectest.Suite{{Codec: cuszp.Codec}, {Codec: worst{1, new([]byte)}}, {Codec: worst{-1, new([]byte)}}}
	for _, kind := range narrowTypes {
		bounds := []codec.Bound{codec.Abs(0), codec.Abs(1), codec.Abs(7.9), codec.Abs(3000), codec.Abs(1e300)}
		if !kind.IsInteger() {
			for _, e := range []float64{1e-30, 2e-7, 3e-6, 0.01, 1e35} {
				bounds = append(bounds, codec.Abs(e))
			}
			bounds = append(bounds, codec.PwRel(0.03))
		}
		a := everyValue(kind)
		for i, bound := range bounds {
			for _, s := range suites {
				s.CheckType(t, nil, a, codec.Job{Bound: bound, Fills: []float64{100, 101, 0, 127}[:4*(i%2)]})
			}
		}
	}
}

// A long array goes through tables, and a short one through arithmetic.
func TestTablesAgreeWithArithmetic(t *testing.T) {
	for _, kind := range narrowTypes {
		decode := func(a codec.Array) []byte {
			job := codec.Job{Codec: cuszp.Codec, Bound: codec.Abs(2), Fills: []float64{100, 0}}
			data, err := frame.Encode(nil, job, a, frame.Extras{})
			require.NoError(t, err)
			require.NoError(t, frame.Decode(a, data, gosz.Lookup))
			return a.Data
		}
		short := everyValue(kind)
		long := codec.Array{Type: kind, Shape: codec.Shape{3 * short.Shape.Len()}, Data: bytes.Repeat(short.Data, 3)}
		require.True(t, bytes.Equal(bytes.Repeat(decode(short), 3), decode(long)), kind)
	}
}

func TestHalvesRoundToNearestEven(t *testing.T) {
	for _, kind := range []codec.Type{codec.Float16, codec.BFloat16} {
		all, one := everyValue(kind), codec.NewArray(kind, nil)
		bitsOf := func(x float64) int {
			one.Set(0, x)
			return int(raw.View[uint16](one.Data)[0])
		}
		for i := 0; !math.IsInf(all.At(i+1), 0); i++ {
			middle := (all.At(i) + all.At(i+1)) / 2
			below, above := math.Nextafter(middle, 0), math.Nextafter(middle, math.Inf(1))
			got := [4]int{bitsOf(-all.At(i)), bitsOf(below), bitsOf(middle), bitsOf(above)}
			require.Equal(t, [4]int{i | 0x8000, i, i + i%2, i + 1}, got, kind)
		}
		require.True(t, math.IsInf(all.At(bitsOf(1e300)), 1))
	}
	require.Equal(t, 65504.0, codec.ArrayOf([]codec.F16{0x7bff}, nil).At(0))
	require.Equal(t, 0x1p-24, codec.ArrayOf([]codec.F16{1}, nil).At(0))
	require.Equal(t, -1.5, codec.ArrayOf([]codec.BF16{0xbfc0}, nil).At(0))
}

// waves returns a smooth field that fits every type, with a mask of 127 on its first rows.
func waves(t codec.Type, shape codec.Shape) codec.Array {
	a := codec.NewArray(t, shape)
	parts, count := a, 1
	if t.IsComplex() {
		parts, count = a.Widened(), 2
	}
	for i := range count * shape.Len() {
		parts.Set(i, 22+20*math.Sin(float64(i/count)/90+float64(i%count)))
		if i < shape.Len()/10 {
			parts.Set(i, 127)
		}
	}
	return a
}

var mappedTypes = codec.Types()[2:]

func TestPlansTakeEveryType(t *testing.T) {
	s := codectest.Suite{Codec: cuszp.Codec}
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for _, kind := range mappedTypes {
			a := waves(kind, codec.Shape{4, 1051})
			frame := s.CheckType(t, d, a, codec.Job{Bound: codec.Rel(0.03), Detect: true})
			require.Less(t, len(frame), len(a.Data)/2, kind)
			psnr := codec.Bound{Mode: codec.PeakSNR, Value: 30}
			s.CheckType(t, d, a, codec.Job{Bound: psnr, ExactZeros: true, NoChecksum: true})
			for _, shape := range []codec.Shape{nil, {0}, {1, 3}} {
				s.CheckType(t, d, waves(kind, shape), codec.Job{Bound: codec.Rel(0.01)})
			}
		}
	})
}

// cuszp widens them as it loads them, in each layout. fzgpu gets them from a pass of their own.
func TestHalvesInEveryLayout(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for i, shape := range []codec.Shape{{9, 40, 64}, {130, 132}, {9, 33, 35}, {17000}} {
			a := waves([]codec.Type{codec.BFloat16, codec.Float16}[i%2], shape)
			a.Set(4321, math.NaN())
			for _, c := range []codec.Codec{cuszp.Codec, fzgpu.Codec} {
				codectest.Suite{Codec: c}.CheckType(t, d, a, codec.Job{Bound: codec.Abs(0.3)})
			}
		}
	})
}

// Sorted, every value compresses, so the frames hold what the kernels made of each.
func TestKernelsMapEveryValueAsTheCPUDoes(t *testing.T) {
	s := codectest.Suite{Codec: cuszp.Codec}
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for _, kind := range []codec.Type{codec.Float16, codec.BFloat16, codec.Int16, codec.Uint32} {
			bounds := []codec.Bound{codec.Abs(0), codec.Abs(7.9), codec.Abs(1e300)}
			if !kind.IsInteger() {
				bounds = append(bounds, codec.Abs(2e-7), codec.Abs(0.01), codec.PwRel(0.03))
			}
			a := everyValue(kind)
			for _, bound := range bounds {
				frame := s.CheckType(t, d, a, codec.Job{Bound: bound, Fills: []float64{101, 100, 0}})
				require.Less(t, len(frame), len(a.Data), "%v at %v", kind, bound)
			}
		}
	})
}

func TestNestedFramesSurviveDamageAndShortBuffers(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for _, a := range []codec.Array{
			waves(codec.BFloat16, codec.Shape{700}), waves(codec.Complex64, codec.Shape{200}),
			waves(codec.Uint8, codec.Shape{7}),
		} {
			job := codec.Job{Codec: cuszp.Codec, Type: a.Type, Shape: a.Shape, Bound: codec.Abs(1), NoChecksum: true}
			data, err := frame.Encode(nil, job, a, frame.Extras{})
			require.NoError(t, err)
			plan, err := frame.NewPlan(d, job)
			require.NoError(t, err)
			// The array starts one element into its allocation, where no wider load is aligned.
			array := gputest.Upload(t, d, slices.Concat(a.Data[:a.Type.Size()], a.Data))
			array = array.Slice(a.Type.Size(), array.Size)
			for _, capacity := range []int{0, 20, len(data) / 2, len(data) - 4} {
				size, err := plan.Compress(gputest.Alloc(t, d, capacity), array, gpu.Stream{})
				require.ErrorIs(t, err, codec.ErrShortBuffer)
				require.Equal(t, len(data), size)
				cut := gputest.Upload(t, d, data[:capacity])
				require.Error(t, plan.Decompress(gputest.Alloc(t, d, array.Size), cut, gpu.Stream{}))
			}
			onDevice := gputest.Alloc(t, d, len(data))
			_, err = plan.Compress(onDevice, array, gpu.Stream{})
			require.NoError(t, err)
			require.Equal(t, data, gputest.Download(t, d, onDevice))

			// With no checksum, damage reaches every reader. It may go unnoticed, but must do no harm.
			decoded := codec.NewArray(a.Type, a.Shape)
			for i := 3; i < len(data); i += 4 {
				damaged := bytes.Clone(data)
				damaged[i-i/4%4] ^= 0xc1
				require.NoError(t, d.Upload(onDevice, damaged, gpu.Stream{}))
				errHost := frame.Decode(decoded, damaged, gosz.Lookup)
				if plan.Decompress(array, onDevice, gpu.Stream{}) != nil {
					require.Error(t, errHost, "only the device refuses damage to byte %d of %v", i-i/4%4, a.Type)
				}
			}
			require.NoError(t, plan.Close())
		}
	})
}
