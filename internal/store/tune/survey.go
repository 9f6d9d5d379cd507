package tune

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/missing"
)

// A survey reads an array around a few hundred places, from which a model estimates what a folding would cost.
//
// Every machine must come to the same choice. So the models use no function of package math that rounds, and convert
// each product before they add it, which keeps the two from being fused.
type survey struct {
	array            codec.Array
	extents, strides []int // from the fastest
	places           int
	perStep          float64
	isPointwise      bool
	valid            *codec.Interval
	fills            *missing.Set[float64]
}

// leastValues is the size under which an array's fixed costs outweigh its layout.
const leastValues = 1 << 10

// newSurvey returns nil if there is nothing to estimate.
func newSurvey(job codec.Job, a codec.Array) *survey {
	bound, isPointwise := job.Bound.Value, job.Bound.Mode == codec.Pointwise
	if a.Type.IsInteger() && !isPointwise {
		bound = max(bound, 0.5)
	}
	if bound == 0 || a.Shape.Len() < leastValues {
		return nil
	}
	s := &survey{
		array: a, extents: folding.Extents(a.Shape), places: min(max(a.Shape.Len()>>10, 96), 512),
		perStep: 0.5 / bound, isPointwise: isPointwise, valid: job.Valid,
		fills: missing.NewSet[float64](slices.Concat(a.Type.MissingCodes(), job.Fills)),
	}
	stride := 1
	for _, extent := range s.extents {
		s.strides, stride = append(s.strides, stride), stride*extent
	}
	return s
}

// place returns the coordinates of place number n, which are at least `margin`, and its index.
func (s *survey) place(n, margin int) (at [folding.MaxAxes]int, index int) {
	left := fit.Scatter(n)
	for axis, extent := range s.extents {
		at[axis], left = fit.Pick(left, extent-margin)
		at[axis] += margin
		index += at[axis] * s.strides[axis]
	}
	return at, index
}

// steps returns a value in steps of the quantizer, or NaN for one that is kept as it is.
func (s *survey) steps(index int) float64 {
	x := s.array.At(index)
	if s.fills.IsSpecial(x) || !s.valid.Contains(x) || s.isPointwise && x == 0 {
		return math.NaN()
	}
	if s.isPointwise {
		x = log2(math.Abs(x)) * math.Ln2
	}
	return float64(x * s.perStep)
}

// log2 is exact at the powers of two, and straight between them.
func log2(x float64) float64 { return float64(float64(math.Float64bits(x))/(1<<52)) - 1023 }

// A mean is that of the bits that some residuals take.
type mean struct{ sum, count float64 }

// add ignores NaN.
func (m *mean) add(residual float64) {
	if residual == residual {
		m.sum += min(float64(log2(1+float64(16*residual*residual))/2), 64)
		m.count++
	}
}

func (m mean) bits() float64 { return m.sum / max(m.count, 1) }

// between returns what lies a share of the way from one number to another.
func between(from, to, share float64) float64 { return from + float64((to-from)*share) }

// transposedCost is a handicap for a folding that needs a copy of the array.
const transposedCost = 1.04
