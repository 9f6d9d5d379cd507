package analysis_test

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/variants/cuszp"
)

var cases = []struct {
	name          string
	values, fills []float64
	span          float64
}{
	{"no gap", []float64{0, 0, 1, 2, 3, 3}, nil, 3},
	{"a repeated minimum", []float64{-999, 1, 2, 3, -999}, []float64{-999}, 2},
	{"a gap equal to the range", []float64{-1, -1, 1, 2, 3}, nil, 4},
	{"a lone spike", []float64{1, 2, 3, 998}, nil, 997},
	{"a lone fill", []float64{1, 2, 3, 1e30}, []float64{1e30}, 2},
	{"one at each end", []float64{-999, -999, 1, 2, 3, 1e30, 1e30}, []float64{-999, 1e30}, 2},
	{"a constant under a mask", []float64{4, 4, -999, -999}, []float64{-999}, 0},
	{"specials", []float64{math.NaN(), math.Inf(1), 1, 2, 3, math.Inf(-1)}, nil, 2},
	{"two on one side", []float64{1, 2, 3, 1e20, 1e20, 1e36, 1e36}, []float64{1e20, 1e36}, 2},
	{"two that lie close", []float64{-8888, -8888, -7777, 1, 2, 3}, []float64{-8888, -7777}, 2},
	{"two that hide each other", []float64{-800, -800, 1, 2, 3, 800, 800}, []float64{-800, 800}, 2},
	{"a constant under two masks", []float64{4, -8888, -8888, -7777}, []float64{-8888, -7777}, 0},
	{"a lone code", []float64{1, 2, 3, -999}, []float64{-999}, 2},
	{"three classes", []float64{-1, -1, 0, 1, 1}, nil, 2},
	{"a constant", []float64{7, 7}, nil, 0},
	{"nothing ordinary", []float64{math.NaN()}, nil, 0},
	{"an overflowing range", []float64{-0x1p1023, -1, 1, 0x1p1023}, nil, math.Inf(1)},
}

func line(values []float64) codec.Array { return codec.ArrayOf(values, codec.Shape{len(values)}) }

var detecting = codec.Job{Type: codec.Float64, Detect: true}

func TestDetection(t *testing.T) {
	for _, c := range cases {
		found := analysis.Of(line(c.values), detecting)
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
		got := analysis.Report{Min: min(a, b), Max: max(a, b)}.Resolve(codec.Rel(fraction))
		want := exact(max(a, b))
		want.Sub(want, exact(min(a, b))).Mul(want, exact(fraction))
		require.LessOrEqual(t, exact(got).Cmp(want), 0, "%v of %v to %v", fraction, a, b)
		require.Positive(t, exact(got*(1+0x1p-50)+0x1p-1072).Cmp(want), "%v of %v to %v", fraction, a, b)
	}
}

// reportOf is what a tally finds in one pass.
func reportOf(values []float64) analysis.Report {
	tally := analysis.NewTally(detecting)
	tally.Add(line(values))
	return tally.Report()
}

// flagged returns a field with up to 31 flags at each end, and the report that it must get.
func flagged(r *rand.Rand) (values []float64, want analysis.Report) {
	values = make([]float64, 200+r.IntN(60000))
	kind := r.IntN(4)
	for i := range values {
		noise := r.NormFloat64()
		values[i] = []float64{noise, float64(i), math.Round(30 * noise), math.Exp(noise)}[kind]
	}
	places := r.Perm(len(values))
	for _, place := range places[:124] {
		values[place] = math.NaN()
	}
	ordinary := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	want = analysis.Report{Min: slices.Min(ordinary) + 0, Max: slices.Max(ordinary)}
	span := want.Max - want.Min
	for k := []int{0, 1, 3, 31}[r.IntN(4)]; k > 0; k-- {
		want.Fills = append(want.Fills, want.Min-span*(1+float64(k)/8))
	}
	for k := range []int{0, 1, 3, 31}[r.IntN(4)] {
		want.Fills = append(want.Fills, want.Max+span*(1.125+float64(k)/8))
	}
	for k, fill := range want.Fills {
		values[places[2*k]], values[places[2*k+1]] = fill, fill
	}
	return values, want
}

func TestAnyFlagsThatStandApartAreFound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 150 {
		values, want := flagged(r)
		require.Equal(t, want, reportOf(values), "trial %d", trial)

		var digests []float64
		whole := analysis.NewTally(detecting)
		for part := range slices.Chunk(values, 1+r.IntN(len(values))) {
			tally := analysis.NewTally(detecting)
			tally.Add(line(part))
			whole.Add(line(part))
			require.LessOrEqual(t, len(tally.Digest()), analysis.DigestLen)
			digests = append(digests, tally.Digest()...)
		}
		require.Equal(t, want, whole.Report(), "trial %d, in parts", trial)
		require.Equal(t, want, reportOf(digests), "trial %d, from digests", trial)
	}
}

func TestDeviceAgrees(t *testing.T) {
	var inputs [][]float64
	for _, c := range cases {
		// Spread over several blocks.
		values := slices.Repeat([]float64{math.NaN()}, 40000)
		for i, x := range c.values {
			values[i*5003] = x
		}
		inputs = append(inputs, values)
	}
	r := rand.New(rand.NewPCG(3, 1))
	for range 12 {
		values, _ := flagged(r)
		few := make([]float64, 1+r.IntN(12))
		for i := range few {
			few[i] = []float64{-1e9, -999, -5, 1, 2, 3, 7, 1e30}[r.IntN(8)]
		}
		inputs = append(inputs, values, few)
	}
	// Long tails move the fences many times, and may hold gaps of their own.
	for _, width := range []float64{1, 3, 8} {
		values := make([]float64, 36000)
		for i := range values {
			values[i] = math.Copysign(math.Exp(width*r.NormFloat64()), r.NormFloat64())
		}
		inputs = append(inputs, values, slices.Sorted(slices.Values(values)), slices.Repeat(values[:12000], 3))
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for i, values := range inputs {
			a, job := line(values), detecting
			if i >= len(cases) && i%5 < 2 {
				narrow := make([]float32, len(values))
				for k, x := range values {
					narrow[k] = float32(x)
				}
				a = codec.ArrayOf(narrow, a.Shape)
			}
			job.Codec, job.Type, job.Shape, job.Bound = cuszp.Codec, a.Type, a.Shape, codec.Rel(1e-3)
			onHost := analysis.NewTally(job)
			onHost.Add(a)
			want := onHost.Report()
			// The array starts anywhere in a quad, after values that must not count.
			before := bytes.Repeat([]byte{0x7e}, i%4*a.Type.Size())
			array := gputest.Upload(t, device, slices.Concat(before, a.Data))
			array = array.Slice(len(before), array.Size)
			r := runner.New(device, job)
			onDevice := limits.New(r, job)
			require.NoError(t, onDevice.Resolve()(runner.Call{Array: array.Ptr}, gpu.Stream{}))
			bound, _, err := onDevice.InForce(gpu.Stream{})
			require.NoError(t, errors.Join(err, r.Close()))
			assert.Equal(t, want.Resolve(job.Bound), bound, "input %d", i)

			tally, scratch := analysis.NewTally(job), gputest.Alloc(t, device, codec.MaxFrameSize(a.Type, a.Shape)+4096)
			require.NoError(t, tally.AddOnDevice(device, a.Type, array, scratch, gpu.Stream{}))
			assert.Equal(t, want, tally.Report(), "input %d", i)
		}
	})
}

func TestValuesThatRepeat(t *testing.T) {
	field := func(change func(i int, x float64) float64) codec.Array {
		r, values := rand.New(rand.NewPCG(4, 1)), make([]float64, 50000)
		for i := range values {
			values[i] = change(i, 6000*r.Float64()-3000)
		}
		values[0], values[1] = change(0, -3000), change(1, 3000)
		return line(values)
	}
	masked := func(fill float64, count int) func(int, float64) float64 {
		return func(i int, x float64) float64 {
			if i >= 7000 && i < 7000+count {
				return fill
			}
			return x
		}
	}
	for name, c := range map[string]struct {
		change func(int, float64) float64
		fills  []float64
	}{
		"inside the range":         {masked(-1234.5, 900), []float64{-1234.5}},
		"a little way outside":     {masked(-4000, 900), []float64{-4000}},
		"a lone code a little out": {masked(-9999, 1), []float64{-9999}},
		"zero":                     {masked(0, 9000), nil},
		"a limit":                  {masked(3000, 9000), nil},
		"a plain": {func(i int, _ float64) float64 {
			x := math.Round(3000*math.Sin(float64(i)/2000)*1e3) / 1e3
			if i < 2 {
				return 6000*float64(i) - 3000
			} else if x > 500 && x < 900 {
				return 500
			}
			return x
		}, nil},
		"rounded values": {func(_ int, x float64) float64 { return 100 * math.Round(x/100) }, nil},
	} {
		want := analysis.Report{Min: -3000, Max: 3000, Fills: c.fills}
		assert.Equal(t, want, analysis.Of(field(c.change), detecting), name)
	}
}

func TestTheValidRangeLimitsTheRange(t *testing.T) {
	found := analysis.Of(line([]float64{0, 50, 100, 101, 254, -1}), codec.Job{Valid: &codec.Interval{Min: 0, Max: 100}})
	assert.Equal(t, analysis.Report{Min: 0, Max: 100}, found)
}

func TestDigestsOfAnArrayWhoseExtremeIsACode(t *testing.T) {
	var packed []float64
	for x := -32766.0; x <= 32767; x++ {
		packed = append(packed, x, x)
	}
	tally := analysis.NewTally(detecting)
	tally.Add(line(packed))
	found := analysis.OfDigests(tally.Digest(), detecting)
	assert.Equal(t, []float64{32767}, found.Fills)
	assert.InDelta(t, 32000, found.Max, 766) // A digest need not hold the runner-up.
}
