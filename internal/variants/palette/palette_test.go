package palette_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/variants/palette"
	"github.com/gosz/gosz/variants/lossless"
)

func TestContract(t *testing.T) { codectest.Run(t, palette.Codec) }

// inFeet returns a relief that was measured in whole units, with a masked corner and some odd values.
func inFeet(t codec.Type, side int, height float64) codec.Array {
	a, random := codec.NewArray(t, codec.Shape{side, side}), rand.New(rand.NewPCG(1, 2))
	for i := range side * side {
		y, x := float64(i/side), float64(i%side)
		if a.Set(i, 3.28*math.Round(height*math.Sin(x/90)*math.Cos(y/70)+random.Float64())); x+y < 20 {
			a.Set(i, math.NaN())
		}
	}
	for i, x := range []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), -999} {
		a.Set(100+i, x)
	}
	return a
}

func TestRoundedValuesShrinkFarMoreThanByZstd(t *testing.T) {
	for _, a := range []codec.Array{inFeet(codec.Float32, 200, 500), inFeet(codec.Float64, 500, 50000)} {
		size := codectest.Suite{Codec: palette.Codec}.RoundTrip(t, nil, a, 0, nil)
		assert.Less(t, size, codectest.Suite{Codec: lossless.Zstd}.RoundTrip(t, nil, a, 0, nil)/2)
	}
}

func TestADamagedListIsAnErrorOrOtherValues(t *testing.T) {
	a, p := inFeet(codec.Float32, 40, 50), codec.Params{Version: codec.FormatVersion}
	payload, err := palette.Codec.Encode(nil, a, p)
	require.NoError(t, err)
	require.NotZero(t, payload[0], "it has a list")
	for i := range payload {
		payload[i] ^= 0x41
		if err := palette.Codec.Decode(a, payload, p); err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
		}
		payload[i] ^= 0x41
		require.ErrorIs(t, palette.Codec.Decode(a, payload[:i], p), codec.ErrCorrupt)
	}
}

func FuzzPalette(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: palette.Codec}) }
