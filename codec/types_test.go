package codec_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/variants/cuszp"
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
			bounds = append(bounds, codec.Abs(1e-30), codec.Abs(2e-7), codec.Abs(3e-6), codec.Abs(0.01), codec.Abs(1e35))
		}
		a := everyValue(kind)
		for i, bound := range bounds {
			for _, s := range suites {
				s.CheckType(t, nil, a, codec.Job{Bound: bound, Fills: []float64{100, 101, 0, 127}[:4*(i%2)]})
			}
		}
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
			got := [4]int{bitsOf(-all.At(i)), bitsOf(math.Nextafter(middle, 0)), bitsOf(middle), bitsOf(middle * 1.00000001)}
			require.Equal(t, [4]int{i | 0x8000, i, i + i%2, i + 1}, got, kind)
		}
		require.True(t, math.IsInf(all.At(bitsOf(1e300)), 1))
	}
	require.Equal(t, 65504.0, codec.ArrayOf([]codec.F16{0x7bff}, nil).At(0))
	require.Equal(t, 0x1p-24, codec.ArrayOf([]codec.F16{1}, nil).At(0))
	require.Equal(t, -1.5, codec.ArrayOf([]codec.BF16{0xbfc0}, nil).At(0))
}
