package repack

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/hdf5"
)

// The tally's short cuts rest on the values before. Alone in its box, a value can take none.
func TestAValueIsJudgedAlikeAmongOthersAndAlone(t *testing.T) {
	const n = 5000
	v := &variable{Dataset: &hdf5.Dataset{Storage: hdf5.Storage{Shape: codec.Shape{n}, ElementSize: 4, Number: true}}}
	v.Variable.Type, v.Variable.Attributes = cdm.Float, cdm.Attributes{
		{Name: "_FillValue", Value: cdm.Float.Of(0.5)}, {Name: "valid_max", Value: cdm.Float.Of(3)},
	}
	special := []float32{0.5, 3, 3.01, -9.99, 0, float32(math.NaN()), float32(math.Inf(-1))}
	random := rand.New(rand.NewPCG(1, 2))
	xs, ys := make([]float32, n), make([]float32, n)
	for i := range n {
		xs[i] = float32(12 * math.Sin(float64(i)/90))
		if i/7%5 == 0 {
			xs[i] = special[i/35%len(special)]
		}
		ys[i] = []float32{xs[i], xs[i], xs[i] + 0.05, xs[i] - 0.2, special[i%len(special)]}[random.IntN(5)]
	}
	a, b := raw.View[byte](xs), raw.View[byte](ys)
	for _, bound := range []*codec.Bound{nil, new(codec.Abs(0.1)), new(codec.PwRel(0.02))} {
		j := (&pair{a: v, b: v, Finding: &Finding{Bound: bound}}).newJudge()
		var alone tally
		for i := range n {
			one := buffers{a[4*i:][:4], b[4*i:][:4]}
			alone.merge(tallyOf[float32, uint32](j, one, codec.Region{{Start: i, End: i + 1}}))
		}
		require.Equal(t, alone, tallyOf[float32, uint32](j, buffers{a, b}, codec.Whole(v.Shape)))
		require.Positive(t, slices.Min([]int{alone.missing, alone.maskChanges, alone.violations, alone.count}))
	}
}
