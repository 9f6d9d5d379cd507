package gosz_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestSlicesOfOtherTypes(t *testing.T) {
	type count int16
	counts := make([]count, 5000)
	for i := range counts {
		counts[i] = count(3000 * math.Sin(float64(i)/300))
	}
	data, err := gosz.Compress(nil, counts, gosz.Shape{5000}, gosz.Bound{})
	require.NoError(t, err)
	assert.Less(t, len(data), len(counts))
	back, _, err := gosz.Decompress[count](nil, data)
	require.NoError(t, err)
	assert.Equal(t, counts, back)
	_, _, err = gosz.Decompress[uint16](nil, data)
	assert.ErrorIs(t, err, codec.ErrMismatch)

	halves := []codec.F16{0x3c00, 0x7e01}
	_, err = gosz.Compress(nil, halves, gosz.Shape{2}, gosz.Bound{})
	assert.ErrorIs(t, err, codec.ErrNoBound)
	data, err = gosz.Compress(nil, halves, gosz.Shape{2}, gosz.Abs(1e-9))
	require.NoError(t, err)
	_, _, err = gosz.Decompress[codec.BF16](nil, data)
	assert.ErrorIs(t, err, codec.ErrMismatch)
}

// flagged returns waves from 20 to 80, with a fill value of 50 and, if asked, 20 flags from 101 on.
func flagged(t codec.Type, flags bool) codec.Array {
	a := codec.NewArray(t, codec.Shape{6, 1500})
	parts := a
	if t.IsComplex() {
		parts = a.Widened()
	}
	for i := range parts.Shape.Len() {
		parts.Set(i, 50+30*math.Sin(float64(i)/200))
		if flags && i%400 == 0 {
			parts.Set(i, float64(101+i/400%20))
		}
	}
	return a
}

func TestEveryTypeKeepsAValidRange(t *testing.T) {
	for _, kind := range codec.Types() {
		a := flagged(kind, true)
		data, err := gosz.CompressArray(nil, a, gosz.Rel(0.1), gosz.WithValidRange(20, 80), gosz.WithFill(50))
		require.NoError(t, err)
		assert.Less(t, len(data), len(a.Data)/2, kind)
		decoded, err := gosz.DecompressArray(data)
		require.NoError(t, err)
		kept := []float64{50}
		for flag := range 20 {
			kept = append(kept, float64(101+flag))
		}
		require.NoError(t, codectest.CheckValues(a, decoded, 6, kept), kind)
		xs, ys := a.Widened(), decoded.Widened()
		for i := range xs.Shape.Len() {
			require.Equal(t, xs.At(i) <= 80, ys.At(i) >= 20 && ys.At(i) <= 80, "%v value %d", kind, i)
		}
	}
}

func TestChunksOfEveryTypeGoThroughAGPU(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		for i, kind := range codec.Types()[2:] {
			a, bound := flagged(kind, false), gosz.Abs(3)
			if !kind.IsInteger() && i%2 == 1 {
				bound = gosz.PwRel(0.05)
			}
			var archives, arrays [2][]byte
			for k, device := range []gosz.Device{gosz.CPU(), gosz.On(d)} {
				data, err := gosz.CompressArray(nil, a, bound, gosz.WithDevice(device), gosz.WithCodec("cuszp"),
					gosz.WithFill(50), gosz.WithChunkSize(len(a.Data)/2))
				require.NoError(t, err)
				decoded, err := gosz.DecompressArray(data, gosz.WithDevice(device))
				require.NoError(t, err)
				archives[k], arrays[k] = data, decoded.Data
			}
			require.Equal(t, archives[0], archives[1], kind)
			require.Equal(t, arrays[0], arrays[1], kind)
		}
	})
}

// Rounding to 16 bits comes on top of the codec's error. It costs most where the bound falls just short of a spacing.
func TestHalvesCostLittleMoreThanTheirWidenedValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, kind := range []codec.Type{codec.Float16, codec.BFloat16} {
		a := codec.NewArray(kind, codec.Shape{1 << 15})
		for i := range a.Shape.Len() {
			a.Set(i, r.NormFloat64())
		}
		for _, bound := range []float64{1e-5, 1e-3, 0.004, 0.0155, 0.03, 0.1} {
			size := func(a codec.Array) float64 {
				data, err := gosz.CompressArray(nil, a, gosz.Abs(bound), gosz.WithCodec("cusz"))
				require.NoError(t, err)
				return float64(len(data))
			}
			assert.Less(t, size(a), 1.06*size(a.Widened()), "%v at %v", kind, bound)
		}
	}
}
