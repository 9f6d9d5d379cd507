// Package quantize is the quantizer of a closed-loop predictor.
package quantize

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/dual"
)

// Exact is the code of a value that a [Loop] leaves as it is.
const Exact = -1 << 15

// A Loop quantizes the difference between a value and its prediction, for predictors that work from decoded values.
// One goroutine at a time may use it.
type Loop[T codec.Float] struct {
	step, inverse, limit, rounder T
	reach                         T // of wide codes
	fills                         missing.Fills[T]
	near                          missing.Fills[T] // those that the values in hand could decode to
}

// LoopFor returns the quantizer for a call's bound and fill values.
func LoopFor[T codec.Float](p codec.Params) *Loop[T] {
	return NewLoop(p.Bound, 1, missing.NewFills[T](p.Fills))
}

// NewLoop returns the quantizer that aims at the bound over a divisor. Its step is a little under twice that,
// so that a tie does not land on the bound.
func NewLoop[T codec.Float](bound, divisor float64, fills missing.Fills[T]) *Loop[T] {
	l := &Loop[T]{limit: dual.RoundDown[T](bound), rounder: dual.Rounder, reach: 1 << 30, fills: fills, near: fills}
	largest := 0x1p1022
	if codec.TypeOf[T]() == codec.Float32 {
		largest, l.rounder, l.reach = 0x1p126, 3<<22, 1<<22
	}
	l.step = T(min(bound/divisor*(2-0x1p-9), largest))
	l.inverse = 1 / l.step
	return l
}

// Prepare takes the values that are to be quantized next, and replaces each fill value with NaN, which gets no code.
func (l *Loop[T]) Prepare(values []T) { l.near = l.fills.Hide(values, l.limit) }

// Step returns how far apart the values of two neighbouring codes lie.
func (l *Loop[T]) Step() T { return l.step }

// Limit returns what a value's error must stay under.
func (l *Loop[T]) Limit() T { return l.limit }

// Inverse returns the reciprocal of the step.
func (l *Loop[T]) Inverse() T { return l.inverse }

// Quantize returns the code of x and the value that it decodes to. If no code is safe, it returns [Exact] and x.
func (l *Loop[T]) Quantize(x, predicted T) (int16, T) {
	rounded := T((x-predicted)*l.inverse) + l.rounder - l.rounder
	value := predicted + T(rounded*l.step)
	// A difference that rounds to less than the limit is less than the limit.
	miss := x - value
	isClose := math.Abs(float64(rounded)) < -Exact && miss < l.limit && -miss < l.limit
	if isClose && !l.near.Has(value) && !l.near.Has(x) {
		return int16(rounded), value
	}
	return Exact, x
}

// QuantizeWide is [Loop.Quantize] for codes of up to 31 bits. It knows nothing of fill values.
func (l *Loop[T]) QuantizeWide(x, predicted T) (code int32, value T, ok bool) {
	rounded := T((x-predicted)*l.inverse) + l.rounder - l.rounder
	value = predicted + T(rounded*l.step)
	miss := x - value
	return int32(rounded), value, rounded < l.reach && -rounded < l.reach && miss < l.limit && -miss < l.limit
}

// RestoreWide returns the value of such a code.
func (l *Loop[T]) RestoreWide(code int32, predicted T) T { return predicted + T(T(code)*l.step) }

// Restore returns the value of a code.
func (l *Loop[T]) Restore(code int16, predicted T) T { return predicted + T(T(code)*l.step) }

// QuantizeAll is [Loop.Quantize] on slices, and replaces each value with what it decodes to.
// It reports whether a prediction is NaN where its value is not.
func (l *Loop[T]) QuantizeAll(codes []int16, values, predicted []T) bool {
	if len(l.near) <= simd.LoopFills {
		return l.quantizeAvoiding(l.near, codes, values, predicted)
	}
	// Vectors watch for only a few fill values. A value hardly ever decodes to one, so it is quicker to look
	// afterwards.
	var originals [256]T
	unpredicted := false
	for start := 0; start < len(values); start += len(originals) {
		run := values[start:min(start+len(originals), len(values))]
		copy(originals[:], run)
		unpredicted = l.quantizeAvoiding(nil, codes[start:], run, predicted[start:]) || unpredicted
		if slices.ContainsFunc(l.near.Near(run, 0), func(fill T) bool { return missing.Contains(run, fill) }) {
			copy(run, originals[:])
			l.quantizeAvoiding(l.near, codes[start:], run, predicted[start:])
		}
	}
	return unpredicted
}

func (l *Loop[T]) quantizeAvoiding(fills []T, codes []int16, values, predicted []T) bool {
	done, unpredicted := simd.QuantizeLoop(codes, values, predicted, l.inverse, l.step, l.limit, fills)
	for i := done; i < len(values); i++ {
		x, guess := values[i], predicted[i]
		codes[i], values[i] = l.Quantize(x, guess)
		unpredicted = unpredicted || guess != guess && x == x
	}
	return unpredicted
}

// RestoreAll is [Loop.Restore] on slices. It reports whether a code is [Exact], or a prediction NaN.
func (l *Loop[T]) RestoreAll(values []T, codes []int16, predicted []T) bool {
	done, special := simd.RestoreLoop(values, codes, predicted, l.step)
	for i := done; i < len(values); i++ {
		code, guess := codes[i], predicted[i]
		values[i] = l.Restore(code, guess)
		special = special || code == Exact || guess != guess
	}
	return special
}
