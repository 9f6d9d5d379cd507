// Package survey estimates the bits that an array would take under each folding, in far less time than a trial.
package survey

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/stage/sample"
)

// A Survey reads an array around a few hundred places, from which a model estimates what a folding would cost.
//
// Every machine must come to the same choice. So the models use no function of package math that rounds, and convert
// each product before they add it, which keeps the two from being fused.
type Survey struct {
	array            codec.Array
	extents, strides []int // from the fastest
	places           int
	perStep          float64
	isPointwise      bool
	knee             float64 // under which a point-wise bound's floor is the looser
	valid            *codec.Interval
	fills            *missing.Set[float64]
}

// LeastValues is the size under which an array's fixed costs outweigh its layout.
const LeastValues = 1 << 10

// A place costs about as much as compressing some dozens of values, so one in a thousand keeps the survey at a small
// part of the call. The mean of a hundred can tell a gain of leastGain, and more than a few hundred add little.
const valuesPerPlace, leastPlaces, mostPlaces = 1 << 10, 96, 512

// New returns nil if there is nothing to estimate.
func New(job codec.Job, a codec.Array) *Survey {
	bound, isPointwise := job.Bound.Value, job.Bound.Mode == codec.Pointwise
	if a.Type.IsInteger() && !isPointwise {
		bound = max(bound, 0.5)
	}
	if bound == 0 || a.Shape.Len() < LeastValues {
		return nil
	}
	s := &Survey{
		array: a, extents: folding.Extents(a.Shape),
		places:  min(max(a.Shape.Len()/valuesPerPlace, leastPlaces), mostPlaces),
		perStep: 0.5 / bound, isPointwise: isPointwise, knee: job.Bound.Floor / bound, valid: job.Valid,
		fills: missing.NewSet[float64](slices.Concat(a.Type.MissingCodes(), job.Fills)),
	}
	stride := 1
	for _, extent := range s.extents {
		s.strides, stride = append(s.strides, stride), stride*extent
	}
	return s
}

// A Model stands for a kind of predictor.
type Model interface {
	// estimate returns the function that gives the bits of a value when some axes are kept.
	estimate(s *Survey) func(kept folding.Set) float64
}

// leastGain is by how much an estimate must promise to beat the usual folding, which is also the fastest.
const leastGain = 1.08

// BestFolding returns the usual axes, or else as many or fewer that suit the model clearly better.
func (s *Survey) BestFolding(m Model, usual folding.Set) folding.Set {
	estimate, all := m.estimate(s), folding.Set(1<<len(s.extents)-1)
	best, least := usual, estimate(usual&all)/leastGain
	for set := folding.Set(1); set <= all; set++ {
		if set != usual&all && bits.OnesCount(uint(set)) <= bits.OnesCount(uint(usual)) {
			if own := estimate(set); own < least {
				best, least = set, own
			}
		}
	}
	return best
}

// place returns the coordinates of place number n, which are at least `margin`, and its index.
func (s *Survey) place(n, margin int) (at [folding.MaxAxes]int, index int) {
	at = sample.Place(s.extents, n, margin)
	for axis, stride := range s.strides {
		index += at[axis] * stride
	}
	return at, index
}

// steps returns a value in steps of the quantizer, or NaN for one that is kept as it is.
func (s *Survey) steps(index int) float64 {
	x := s.array.At(index)
	if s.fills.IsSpecial(x) || !s.valid.Contains(x) || s.isPointwise && x == 0 && s.knee == 0 {
		return math.NaN()
	}
	if s.isPointwise {
		x = log2(math.Abs(x)+s.knee) * math.Ln2
	}
	return float64(x * s.perStep)
}

// log2 is exact at the powers of two, and straight between them.
func log2(x float64) float64 { return float64(float64(math.Float64bits(x))/(1<<52)) - 1023 }

// A mean is that of the bits that some residuals take.
type mean struct{ sum, count float64 }

// add ignores NaN. A residual r takes about log2(4r) bits, which the one under the root keeps positive near zero.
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
