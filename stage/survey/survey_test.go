package survey_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/survey"
)

var cases = []struct {
	name          string
	values, fills []float64
	span          float64
}{
	{"no gap", []float64{0, 0, 1, 2, 3, 3}, nil, 3},
	{"a repeated minimum", []float64{-999, 1, 2, 3, -999}, []float64{-999}, 2},
	{"a gap equal to the range", []float64{-1, -1, 1, 2, 3}, nil, 4},
	{"a lone spike", []float64{1, 2, 3, 999}, nil, 998},
	{"a lone fill", []float64{1, 2, 3, 1e30}, []float64{1e30}, 2},
	{"one at each end", []float64{-999, -999, 1, 2, 3, 1e30, 1e30}, []float64{-999, 1e30}, 2},
	{"a constant under a mask", []float64{4, 4, -999, -999}, []float64{-999}, 0},
	{"specials", []float64{math.NaN(), math.Inf(1), 1, 2, 3, math.Inf(-1)}, nil, 2},
	{"a constant", []float64{7, 7}, nil, 0},
	{"nothing ordinary", []float64{math.NaN()}, nil, 0},
	{"an overflowing range", []float64{-0x1p1023, -1, 1, 0x1p1023}, nil, math.Inf(1)},
}

func line(values []float64) codec.Array { return codec.ArrayOf(values, codec.Shape{len(values)}) }

func TestDetection(t *testing.T) {
	for _, c := range cases {
		found := survey.Of(line(c.values), nil, true)
		assert.Equal(t, c.fills, found.Fills, c.name)
		assert.Equal(t, min(c.span/4, 0x1p1022), found.Resolve(codec.Rel(0.25)), c.name)
	}
}

func TestRelativeBoundsRoundDown(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	exact := func(x float64) *big.Float { return new(big.Float).SetPrec(4000).SetFloat64(x) }
	for range 2000 {
		scale := r.IntN(2090) - 1070
		a, b, fraction := math.Ldexp(r.NormFloat64(), scale), math.Ldexp(r.NormFloat64(), scale-r.IntN(70)), r.Float64()
		got := survey.Report{Min: min(a, b), Max: max(a, b)}.Resolve(codec.Rel(fraction))
		want := exact(max(a, b))
		want.Sub(want, exact(min(a, b))).Mul(want, exact(fraction))
		require.LessOrEqual(t, exact(got).Cmp(want), 0, "%v of %v to %v", fraction, a, b)
		require.Positive(t, exact(got*(1+0x1p-50)+0x1p-1072).Cmp(want), "%v of %v to %v", fraction, a, b)
	}
}

func TestDeviceAgrees(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, c := range cases {
			// Spread over several blocks.
			values := make([]float64, 40000)
			for i := range values {
				values[i] = math.NaN()
			}
			for i, x := range c.values {
				values[i*5003] = x
			}
			a, bound := line(values), codec.Rel(1e-3)
			limits, err := survey.NewLimits(device, codec.Job{Type: a.Type, Shape: a.Shape, Bound: bound, Detect: true})
			require.NoError(t, err)
			require.NoError(t, limits.Update(gputest.Upload(t, device, a.Data).Ptr, gpu.Stream{}))
			got := raw.View[float64](gputest.Download(t, device, gpu.Buffer{Ptr: limits.Ptr(), Size: 8 * (2 + codec.MaxFills)}))
			assert.Equal(t, survey.Of(a, nil, true).Resolve(bound), got[0], c.name)
			assert.ElementsMatch(t, c.fills, got[2:2+math.Float64bits(got[1])], c.name)
			require.NoError(t, limits.Close())
		}
	})
}

func TestDigestsOfPartsSurveyAsTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var whole, digests []float64
		for range 1 + r.IntN(3) {
			part, tally := make([]float64, r.IntN(7)), survey.NewTally(nil)
			for i := range part {
				part[i] = []float64{-1e9, -999, 0, 1, 2, 3, 1e30, math.NaN()}[r.IntN(8)]
			}
			tally.Add(codec.ArrayOf(part, nil))
			whole, digests = append(whole, part...), append(digests, tally.Digest()...)
		}
		assert.Equal(t, survey.Of(codec.ArrayOf(whole, nil), nil, true), survey.Of(codec.ArrayOf(digests, nil), nil, true), whole)
	}
}

func TestPartsTallyAsTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	for range 3000 {
		var whole []float64
		tally, kinds := survey.NewTally(nil), []float64{-1e9, -999, -5, 1, 2, 3, 7, 1e30, math.NaN()}
		r.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		for range 1 + r.IntN(4) {
			part := slices.Repeat(kinds[:1], r.IntN(200))
			for range min(r.IntN(4), len(part)) {
				part[r.IntN(len(part))] = kinds[r.IntN(5)]
			}
			tally.Add(line(part))
			whole = append(whole, part...)
		}
		require.Equal(t, survey.Of(line(whole), nil, true), tally.Report(true), whole)
	}
}
