package gosz_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// unevenField returns values of one of the kinds that round badly, and their range.
func unevenField(r *rand.Rand, t codec.Type, shape gosz.Shape) (a codec.Array, span float64) {
	kind, scale := r.IntN(7), math.Pow(10, float64(r.IntN(5)-3))
	if t.IsInteger() {
		scale = 100
	}
	a, low, high := codec.NewArray(t, shape), math.Inf(1), math.Inf(-1)
	for i := range shape.Len() {
		wave := math.Sin(float64(i)/17) + math.Sin(float64(i)/301) + r.NormFloat64()/10
		a.Set(i, scale*[]float64{
			wave,
			math.Exp(2 * wave),                   // a tracer
			max(wave, 0) * wave * wave * wave,    // rain
			wave * wave * wave * wave * wave,     // a flux
			min(max(wave, 0), 1),                 // sea ice
			math.Round(wave*3)/3 + 0.1,           // a few classes
			20 - math.Exp(-3*wave*wave)*(wave+2), // a pile at the top
		}[kind])
		low, high = min(low, a.At(i)), max(high, a.At(i))
	}
	return a, high - low
}

func roundTripped(t *testing.T, a codec.Array, bound gosz.Bound, options ...gosz.Option) codec.Array {
	t.Helper()
	data, err := gosz.CompressArray(nil, a, bound, append(options, gosz.WithDevice(gosz.CPU()))...)
	require.NoError(t, err)
	decoded, err := gosz.DecompressArray(data, gosz.WithDevice(gosz.CPU()))
	require.NoError(t, err)
	return decoded
}

// driftOf returns how far the mean has moved, over the mean magnitude. It fails on a value that passes the bound,
// a zero that is lost, or, if signs count, a sign.
func driftOf(t *testing.T, original, decoded codec.Array, bound gosz.Bound, signs bool, name string) float64 {
	t.Helper()
	var drift, magnitude float64
	zeros, lost := 0, 0
	for i := range original.Shape.Len() {
		x, y := original.At(i), decoded.At(i)
		if !bound.Holds(x, y) || signs && cmp.Compare(x, 0) != cmp.Compare(y, 0) {
			require.Failf(t, name, "value %d decodes from %v to %v", i, x, y)
		}
		if drift, magnitude = drift+(y-x), magnitude+math.Abs(x); x == 0 {
			if zeros++; y != 0 {
				lost++
			}
		}
	}
	require.False(t, lost > 0 && zeros > original.Shape.Len()/1000, "%s: %d of %d zeros are lost", name, lost, zeros)
	return math.Abs(drift) / max(magnitude, math.SmallestNonzeroFloat64)
}

// A totalsCase is a random array, bound and options.
type totalsCase struct {
	name    string
	array   codec.Array
	bound   gosz.Bound
	signs   bool
	options []gosz.Option
}

func newTotalsCase(r *rand.Rand, codecs ...string) totalsCase {
	types := []codec.Type{codec.Float32, codec.Float32, codec.Float64, codec.Float16, codec.BFloat16, codec.Int16}
	kind, name := types[r.IntN(len(types))], codecs[r.IntN(len(codecs))]
	shape := gosz.Shape{2 + r.IntN(40), 1 + r.IntN(120)}
	a, span := unevenField(r, kind, shape)
	c := totalsCase{array: a, signs: r.IntN(3) == 0, options: []gosz.Option{gosz.WithCodec(name), gosz.WithKeptMean()}}
	c.bound = gosz.Abs((span + 1e-3) * math.Pow(10, -0.5-3*r.Float64()))
	if !kind.IsInteger() && r.IntN(5) == 0 {
		c.bound = gosz.PwRel(math.Pow(10, -0.5-2*r.Float64())).WithFloor(c.bound.Value * float64(r.IntN(2)))
	}
	if c.signs {
		c.options = append(c.options, gosz.WithKeptSigns())
	}
	c.name = fmt.Sprintf("%s on %v %v at %v, signs %v", name, shape, kind, c.bound, c.signs)
	return c
}

func TestTheMeanAndTheSignsAreKept(t *testing.T) {
	for seed := range uint64(totalsCases) {
		c := newTotalsCase(rand.New(rand.NewPCG(seed, 26)), "cuszp", "lpc", "cuszi", "lpi", "sz")
		name := fmt.Sprintf("seed %d: %s", seed, c.name)
		decoded := roundTripped(t, c.array, c.bound, c.options...)
		require.LessOrEqual(t, driftOf(t, c.array, decoded, c.bound, c.signs, name), 2e-4, name)
	}
}

// A store writes a chunk again for each part that it gets, and the parts that it does not have yet are zeros.
// From 2^18 values on, a codec that predicts from decoded values keeps the mean by a shift.
func TestALongArrayKeepsItsMeanAndItsPreview(t *testing.T) {
	shifted := 0
	for seed := range uint64(14) {
		r := rand.New(rand.NewPCG(seed, 25))
		a, span := unevenField(r, []codec.Type{codec.Float32, codec.Float64}[seed%2], gosz.Shape{880, 301})
		bound, name := gosz.Abs(span*math.Pow(10, -1-2*r.Float64())), fmt.Sprint("seed ", seed)
		p := newPreviewed(t, a, bound, gosz.WithCodec("lpi:fold=xy"), gosz.WithKeptMean())
		require.LessOrEqual(t, driftOf(t, a, p.whole, bound, false, name), 2e-4, name)
		isQuick := p.check(t, "::4,::4") < 0.5
		plain := roundTripped(t, a, bound, gosz.WithCodec("lpi:fold=xy"), gosz.WithExactZeros())
		if isQuick && driftOf(t, a, plain, bound, false, name) > 2e-4 {
			shifted++
		}
	}
	require.Positive(t, shifted, "no array that drifted had a quick preview")
}

func TestAChunkThatIsWrittenInPartsKeepsItsBoundAndItsMean(t *testing.T) {
	for seed := range uint64(totalsCases) {
		r := rand.New(rand.NewPCG(seed, 27))
		c := newTotalsCase(r, "cuszp")
		name, options := fmt.Sprintf("seed %d: %s", seed, c.name), append(c.options, gosz.WithExactExtremes())
		detects := seed%2 == 0
		if !detects {
			options = append(options, gosz.WithoutFillDetection())
		}
		stored, size := codec.NewArray(c.array.Type, c.array.Shape), c.array.Type.Size()
		for start, step := 0, size*(1+c.array.Shape.Len()/(1+r.IntN(6))); start < len(stored.Data); start += step {
			copy(stored.Data[start:min(start+step, len(stored.Data))], c.array.Data[start:])
			stored = roundTripped(t, stored, c.bound, options...)
		}
		again := roundTripped(t, stored, c.bound, options...)
		require.LessOrEqual(t, driftOf(t, c.array, again, c.bound, c.signs, name), 2e-4, name)
		// Decoded values can look like other fill values than their originals did.
		require.True(t, detects || bytes.Equal(again.Data, stored.Data), "%s: one more trip changes the values", name)
	}
}

const totalsCases = 200

// Each of these misleads a guess at the moves, which could then take as much room as the exact values.
func TestTheMeanOfAnAwkwardFieldCostsLittle(t *testing.T) {
	ice := func(wave float64, r *rand.Rand) float64 {
		return min(max(math.Round(80*wave), 0), 99) + float64(r.IntN(500)/499)
	}
	drizzle := func(_ float64, r *rand.Rand) float64 { return math.Pow(r.Float64(), 60) }
	packed := func(wave float64, r *rand.Rand) float64 { return math.Round(16000*drizzle(wave, r)) - 30000 }
	for name, c := range map[string]struct {
		codec.Type
		value func(wave float64, r *rand.Rand) float64
		bound float64
	}{
		"a common value that is a multiple of the step": {codec.Uint8, ice, 4},
		"a pile that reaches the edge of its step":      {codec.Uint8, ice, 12},
		"a pile that only moves of its own can mend":    {codec.Float32, drizzle, 1},
		"a pile that hardly leans":                      {codec.Int16, packed, 15000},
	} {
		a, r := codec.NewArray(c.Type, gosz.Shape{300, 400}), rand.New(rand.NewPCG(1, 26))
		for i := range a.Shape.Len() {
			a.Set(i, c.value(math.Sin(float64(i%400)/17)+math.Sin(float64(i/400)/11)+r.NormFloat64()/20, r))
		}
		bound, options := gosz.Abs(c.bound), []gosz.Option{gosz.WithCodec("lpc"), gosz.WithDevice(gosz.CPU())}
		plain, err := gosz.CompressArray(nil, a, bound, options...)
		require.NoError(t, err)
		kept, err := gosz.CompressArray(nil, a, bound, append(options, gosz.WithKeptMean())...)
		require.NoError(t, err)
		decoded, err := gosz.DecompressArray(kept, gosz.WithDevice(gosz.CPU()))
		require.NoError(t, err)
		require.LessOrEqual(t, driftOf(t, a, decoded, bound, false, name), 2e-4, name)
		require.Less(t, 8*float64(len(kept)-len(plain)), 1.5*float64(a.Shape.Len()), "bits for %s", name)
	}
}

func TestZerosAreCommonOrNotAmongTheValuesThatAreThere(t *testing.T) {
	values := wave[float32](8000)
	for i := range values {
		if i >= 500 {
			values[i] = float32(math.NaN())
		} else if i%100 == 50 {
			values[i] = 0
		}
	}
	a := codec.ArrayOf(values, gosz.Shape{len(values)})
	decoded := roundTripped(t, a, gosz.Abs(0.01), gosz.WithCodec("lpi"), gosz.WithKeptMean())
	for i := 50; i < 500; i += 100 {
		require.Zero(t, decoded.At(i))
	}
}
