// Package quantize maps values to integer codes within an absolute bound. It is the only lossy stage.
//
// A value's fate depends on that value, the bound and the fill values alone: it becomes the nearest multiple of the
// step if that is within the bound, and otherwise stays as it is. So compressing twice loses nothing more.
package quantize

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/missing"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/simd"
	"github.com/gosz/gosz/stage/tile"
)

// rounder leaves a sum with no fraction, rounding ties to even.
const rounder = 3 << 51

// An Origin says where a strip's 32-bit codes lie among the 2^52 multiples that a float64 can take:
// they are within 2^31 of Origin·2^30. For float32 it is zero.
type Origin int32

const originShift = 30

// A Quantizer holds what follows from a bound.
type Quantizer[T codec.Float] struct {
	step    T
	inverse float64 // a value of T
	limit   T       // the bound, rounded down
	reach   float64 // multiples from this size on are out of range
	fills   missing.Fills[T]
}

// New returns the quantizer for an absolute bound. Fill values, and values that would decode to one, stay as they are.
//
// The step is twice the bound, cut to 8 significant bits. That costs 0.004 bits a value, and makes the product of
// the step and a code exact for codes below 2^16, so rounding seldom pushes a value past the bound.
func New[T codec.Float](bound float64, fills []float64) *Quantizer[T] {
	q := &Quantizer[T]{limit: roundDown[T](bound), reach: 1 << 51, fills: missing.NewFills[T](fills)}
	least := 0x1p-1022
	if codec.TypeOf[T]() == codec.Float32 {
		least, q.reach = 0x1p-126, 1<<22
	}
	if bound == 0 {
		q.limit = -1 // so that even the sign of a zero is kept
	}
	// The step and its inverse are normal numbers. With a step of zero, only values near zero have a code.
	if step := min(2*bound, 1/least); step >= least {
		q.step = T(math.Float64frombits(math.Float64bits(step) &^ (1<<45 - 1)))
		q.inverse = float64(1 / q.step)
	}
	return q
}

// nearest returns the multiple of the step that is nearest to x, as a count and as a value, and whether it may stand for x.
// The difference from x is exact, since the two are within a factor of two or the multiple is zero.
func (q *Quantizer[T]) nearest(x T) (count float64, value T, ok bool) {
	count = math.FMA(float64(x), q.inverse, rounder) - rounder
	value = T(T(count) * q.step)
	return count, value, math.Abs(count) < q.reach && math.Abs(float64(x-value)) <= float64(q.limit)
}

func (q *Quantizer[T]) isFill(x, value T) bool { return q.fills.Has(x) || q.fills.Has(value) }

// barring appends the fill values that take a code from one of the values: by being there, or by being a multiple.
func (q *Quantizer[T]) barring(dst, values []T) missing.Fills[T] {
	for _, fill := range q.fills.Near(values, max(q.limit, 0)) {
		_, multiple, ok := q.nearest(fill)
		if ok && (multiple == fill || missing.Contains(values, fill)) {
			dst = append(dst, fill)
		}
	}
	return dst
}

// Settle returns the value that x decodes to.
func (q *Quantizer[T]) Settle(x T) T {
	if _, value, ok := q.nearest(x); ok && !q.isFill(x, value) {
		return value
	}
	return x
}

// Quantize sets the code of each value of a strip, and returns the strip's origin.
// It marks in missed the valid values that have no code. Their places in codes are left undefined.
func (q *Quantizer[T]) Quantize(codes *tile.Strip, missed *tile.Mask, values *[tile.StripBlocks][tile.BlockLen]T, valid *tile.Mask) Origin {
	origin := q.origin(values, valid)
	centre := float64(origin) * (1 << originShift)
	reach := min(q.reach, 1<<31)
	inverse, step, limit := q.inverse, q.step, q.limit
	var room [8]T
	fills := q.barring(room[:0], tile.Flatten(values)[:])
	if simd.Quantize(codes, missed, values, T(inverse), step, limit, T(centre), fills) {
		for b := range missed {
			missed[b] &= valid[b]
		}
		return origin
	}
	for b := range values {
		var misses uint32
		block := &codes[b]
		for i, x := range &values[b] {
			// This is nearest, written out because it is the hot loop. A float32 product is exact without the fusion.
			var sum float64
			if raw.Size[T]() == 4 {
				sum = float64(float64(x)*inverse) + rounder
			} else {
				sum = math.FMA(float64(x), inverse, rounder)
			}
			count := sum - rounder
			miss := x - T(T(count)*step)
			block[i] = uint32(math.Float64bits(sum))
			if !(miss <= limit && -miss <= limit && math.Abs(count-centre) < reach && math.Abs(count) < q.reach) {
				misses |= 1 << i
			}
		}
		if len(fills) > 0 {
			for i, x := range &values[b] {
				if _, value, _ := q.nearest(x); fills.Has(x) || fills.Has(value) {
					misses |= 1 << i
				}
			}
		}
		missed[b] = misses & valid[b]
	}
	return origin
}

// origin centres the codes on the first block whose first value has one.
func (q *Quantizer[T]) origin(values *[tile.StripBlocks][tile.BlockLen]T, valid *tile.Mask) Origin {
	if codec.TypeOf[T]() == codec.Float32 {
		return 0
	}
	for b := range values {
		x := values[b][0]
		if count, value, ok := q.nearest(x); ok && valid[b] != 0 && !q.isFill(x, value) {
			return Origin((int64(count) + 1<<(originShift-1)) >> originShift)
		}
	}
	return 0
}

// Restore sets each value of a strip from its code.
func (q *Quantizer[T]) Restore(values *[tile.StripBlocks][tile.BlockLen]T, codes *tile.Strip, origin Origin) {
	centre, step := int64(origin)<<originShift, q.step
	if simd.Restore(values, codes, centre, step) {
		return
	}
	for b := range values {
		block := &values[b]
		for i, code := range &codes[b] {
			block[i] = T(centre+int64(int32(code-uint32(centre)))) * step
		}
	}
}
