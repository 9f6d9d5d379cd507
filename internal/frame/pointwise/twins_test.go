package pointwise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestLayoutsAgreeWithTheKernels(t *testing.T) {
	gputest.SameLayouts(t, "internal/frame/pointwise/pointwise.cu", map[string]any{
		"pointwise::Map": Map{}, "pointwise::Shortcut": shortcut{}, "pointwise::Floored": Floored{},
	})
}

func TestTheShortcutGivesWhatThePlainMapDoes(t *testing.T) {
	checkShortcut[float32](t)
	checkShortcut[float64](t)
}

func checkShortcut[T missing.Float](t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, bound := range []float64{0.6, 0.2, 1e-2, 1e-4, 3e-5, 1e-11} {
		for _, oneSign := range []bool{false, true} {
			m := New(raw.Size[T](), bound, []float64{1e-3}, oneSign)
			if m == nil {
				continue
			}
			subnormal, leastNormal := raw.FromBits[T](5), raw.FromBits[T](m.unit)
			odd := []T{0, T(math.Copysign(0, -1)), T(math.NaN()), -999, 1e-3, subnormal, leastNormal}
			values := make([]T, 1<<16+5)
			for i := range values {
				// Each run has a scale of its own, so that most lie far from every code.
				values[i] = T(math.Ldexp(r.NormFloat64(), i>>9*5%250-130))
				if r.IntN(700) == 0 {
					values[i] = odd[r.IntN(len(odd))]
				}
			}
			numbers := make([]T, len(values))
			m.Forward(raw.View[byte](numbers), raw.View[byte](values))
			decoded := slices.Clone(numbers)
			m.Inverse(raw.View[byte](decoded))
			for i, x := range values {
				number := raw.Bits(numbers[i])
				if number != m.forward(raw.Bits(x)) || raw.Bits(decoded[i]) != m.inverse(number) {
					require.Failf(t, "they differ", "%v within %v gives %v, then %v", x, bound, numbers[i], decoded[i])
				}
			}
		}
	}
}
