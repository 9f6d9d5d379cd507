package multilevel

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/stage/quantize"
)

// A code is a residual in a byte. With these two, the residual or the exact value is in the wide plane.
const (
	wideCode  = 127 // or its negative
	exactCode = -128
)

// A quantizer turns what a level's predictions miss by into residuals, and back.
type quantizer[T codec.Float] struct{ simd.Quantizer[T] }

func newQuantizer[T codec.Float](bound, divisor float64) quantizer[T] {
	loop := quantize.NewLoop[T](bound, divisor, nil)
	q := simd.Quantizer[T]{Step: loop.Step(), Inverse: loop.Inverse(), Limit: loop.Limit()}
	q.Rounder, q.Reach = 3<<51+128, 1<<30
	if raw.Size[T]() == 4 {
		q.Rounder, q.Reach = 3<<22+128, 1<<21
	}
	return quantizer[T]{q}
}

// A residualRow has the codes of a row's places, and its part of the wide plane.
type residualRow[T codec.Float] struct {
	codes []int8
	wide  []T
}

// wideAt returns where a place lies in the wide plane. That has eight even places and then eight odd ones, so that a
// vector can take those of one parity.
func wideAt(place int) int { return place&^15 | place&1<<3 | place&15>>1 }

// quantize sets the residual of a place whose value is x, and returns what that decodes to. NaN stands for any special
// value.
func (q *quantizer[T]) quantize(r residualRow[T], place int, x, predicted T) T {
	if x-x != 0 {
		r.codes[place] = 0
		return fma(0, q.Step, predicted)
	}
	residual := fma(x-predicted, q.Inverse, q.Rounder) - q.Rounder
	value := fma(residual, q.Step, predicted)
	isClose := abs(x-value) < q.Limit && abs(residual) < q.Reach // which a NaN is not
	switch {
	case !isClose:
		return r.setExact(place, x)
	case abs(residual) >= wideCode:
		r.codes[place], r.wide[wideAt(place)] = int8(min(max(residual, -wideCode), wideCode)), residual
	default:
		r.codes[place] = int8(residual)
	}
	return value
}

func (r residualRow[T]) setExact(place int, x T) T {
	r.codes[place], r.wide[wideAt(place)] = exactCode, x
	return x
}

// residual returns that of a place which is not exact.
func (r residualRow[T]) residual(place int) T {
	if code := r.codes[place]; code < wideCode && code > -wideCode {
		return T(code)
	}
	return r.wide[wideAt(place)]
}

// restore returns the value of a place.
func (q *quantizer[T]) restore(r residualRow[T], place int, predicted T) T {
	if r.codes[place] == exactCode {
		return r.wide[wideAt(place)]
	}
	return fma(r.residual(place), q.Step, predicted)
}

// quantizeAll takes a row's places of one parity, and reports whether one is special. It may write up to the next
// multiple of eight places.
func (q *quantizer[T]) quantizeAll(values []T, r residualRow[T], parity int, inputs, predicted []T) (hasSpecial bool) {
	if simd.Enabled {
		return q.Quantize(values, r.codes, r.wide, parity, inputs, predicted)
	}
	for i, x := range inputs {
		values[i], hasSpecial = q.quantize(r, 2*i+parity, x, predicted[i]), hasSpecial || x-x != 0
	}
	return hasSpecial
}

// restoreAll is the inverse of [quantizer.quantizeAll].
func (q *quantizer[T]) restoreAll(values []T, r residualRow[T], parity int, predicted []T) {
	if simd.Enabled {
		q.Restore(values, r.codes, r.wide, parity, predicted)
		return
	}
	for i, guess := range predicted {
		values[i] = q.restore(r, 2*i+parity, guess)
	}
}

func abs[T codec.Float](x T) T { return T(math.Abs(float64(x))) }

// fma returns a·b + c, rounded once.
func fma[T codec.Float](a, b, c T) T {
	if raw.Size[T]() == 8 {
		return T(math.FMA(float64(a), float64(b), float64(c)))
	}
	// The product is exact. Rounding the sum twice can only go wrong if the first lands halfway between two float32s.
	product := float64(a) * float64(b)
	sum := product + float64(c)
	if math.Float64bits(sum)%(1<<28) == 0 {
		sum = nudged(sum, product, float64(c))
	}
	return T(sum)
}

// nudged moves the rounded sum of a and b toward the exact one, if they differ, by the least amount.
func nudged(sum, a, b float64) float64 {
	ofB := sum - a
	lost := (a - (sum - ofB)) + (b - ofB)
	if lost > 0 || lost < 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}
