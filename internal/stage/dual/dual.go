// Package dual is dual quantization, which maps values to integer codes within an absolute bound ahead of any
// prediction. Its twin is stage/quantize/quantize.cuh.
//
// A value's fate depends on that value, the bound and the fill values alone: it becomes the nearest multiple of the
// step if that is within the bound, and otherwise stays as it is. So compressing twice loses nothing more.
package dual

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

// Rounder leaves a sum with no fraction, rounding ties to even.
const Rounder = 3 << 51

// A Note is what a strip must store for its codes to be restored: its origin, and whether any code is nudged.
// It is zero for most strips, and otherwise a signed number of 30 bits.
type Note int32

// A strip's 32-bit codes lie among the 2^52 multiples that a float64 can take: they are within 2^31 of the origin
// times 2^originShift. For float32 the origin is zero. It needs only 23 bits, and a note flips a higher one for nudges.
const originShift, nudgeBit = 30, 1 << 28

func (n Note) isNudged() bool { return (n&nudgeBit != 0) != (n < 0) }

func (n Note) origin() int64 {
	if n.isNudged() {
		n ^= nudgeBit
	}
	return int64(n)
}

// A Quantizer holds what follows from a bound.
type Quantizer[T codec.Float] struct {
	step    T
	inverse float64 // a value of T
	limit   T       // the bound, rounded down
	reach   float64 // multiples from this size on are out of range
	fills   missing.Fills[T]
}

// New returns the quantizer for an absolute bound. Fill values stay as they are. A multiple that is a fill value
// stands for the next float towards zero, so that no other value decodes to one.
//
// The step is twice the bound, cut to 8 significant bits. That costs 0.004 bits a value, and makes the product of
// the step and a code exact for codes below 2^16, so rounding seldom pushes a value past the bound.
func New[T codec.Float](bound float64, fills []float64) *Quantizer[T] {
	q := &Quantizer[T]{limit: RoundDown[T](bound), reach: 1 << 51, fills: missing.NewFills[T](fills)}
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

// nearest returns the multiple of the step that is nearest to x, as a code and as a value, and whether it may stand
// for x. The difference from x is exact, since the two are within a factor of two or the multiple is zero.
func (q *Quantizer[T]) nearest(x T) (code float64, value T, ok bool) {
	code = math.FMA(float64(x), q.inverse, Rounder) - Rounder
	value = T(T(code) * q.step)
	return code, value, math.Abs(code) < q.reach && math.Abs(float64(x-value)) <= float64(q.limit)
}

// Round returns the code that is nearest to x, and whether it is in range. It also returns that multiple,
// and whether it is within the bound. It knows nothing of fill values.
func (q *Quantizer[T]) Round(x T) (code int64, inRange bool, value T, isClose bool) {
	steps, value, isClose := q.nearest(x)
	return int64(steps), math.Abs(steps) < q.reach, value, isClose
}

// Step returns the value of a code of one.
func (q *Quantizer[T]) Step() T { return q.step }

func (q *Quantizer[T]) isFill(x, value T) bool { return q.fills.Has(x) || q.fills.Has(value) }

// nudge returns the float next to a fill value, towards zero. Zero has none, and gives NaN.
func nudge[T codec.Float](fill T) T {
	if fill == 0 {
		return T(math.NaN())
	} else if raw.Size[T]() == 4 {
		return T(math.Float32frombits(math.Float32bits(float32(fill)) - 1))
	}
	return T(math.Float64frombits(math.Float64bits(float64(fill)) - 1))
}

// canNudge reports whether x may keep the code of a multiple that is a fill value.
func (q *Quantizer[T]) canNudge(x, multiple T) bool {
	nudged := nudge(multiple)
	// The difference may be rounded, but one that rounds to less than the limit is less than the limit.
	return math.Abs(float64(x-nudged)) < float64(q.limit) && !q.isFill(x, nudged)
}

// barring appends the fill values that could touch the code of one of the values: by being there, or by being a
// multiple.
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
	switch _, value, ok := q.nearest(x); {
	case ok && !q.isFill(x, value):
		return value
	case ok && q.canNudge(x, value):
		return nudge(value)
	}
	return x
}

// SettleAll is [Quantizer.Settle] on slices, with vector code.
func (q *Quantizer[T]) SettleAll(dst, src []T) {
	var values transfer.Values[T]
	var codes tile.Strip
	var missed tile.Mask
	flat := tile.Flatten(&values)
	for len(src) > 0 {
		n := copy(flat[:], src)
		valid := transfer.FirstPlaces(n)
		q.Restore(&values, &codes, q.Quantize(&codes, &missed, &values, &valid))
		for b, i := range tile.Members(&missed) {
			if x := src[b*tile.BlockLen+i]; x-x == 0 {
				values[b][i] = q.Settle(x)
			} else {
				values[b][i] = x
			}
		}
		dst, src = dst[copy(dst, flat[:n]):], src[n:]
	}
}

// Quantize sets the code of each value of a strip, and returns the strip's note.
// It marks in missed the valid values that have no code. Their places in codes are left undefined.
func (q *Quantizer[T]) Quantize(
	codes *tile.Strip, missed *tile.Mask, values *transfer.Values[T], valid *tile.Mask,
) Note {
	origin := q.origin(values, valid)
	q.roundAll(codes, missed, values, origin)
	for b := range missed {
		missed[b] &= valid[b]
	}
	var room [8]T
	if q.avoidFills(q.barring(room[:0], tile.Flatten(values)[:]), missed, values, valid) {
		return origin ^ nudgeBit
	}
	return origin
}

// avoidFills takes the code from each fill value, and from each value that would decode to one and cannot be nudged.
// It reports whether any is nudged.
func (q *Quantizer[T]) avoidFills(
	fills []T, missed *tile.Mask, values *transfer.Values[T], valid *tile.Mask,
) (nudged bool) {
	for _, fill := range fills {
		_, multiple, _ := q.nearest(fill)
		low, high := fill, fill
		if multiple == fill {
			low, high = fill-q.limit, fill+q.limit
		}
		near := missing.Within(values, low, high)
		for b := range near {
			near[b] &= valid[b] &^ missed[b]
		}
		// A mask may cover the strip, so its values go all at once.
		for b, equal := range missing.Within(values, fill, fill) {
			missed[b] |= equal & valid[b]
			near[b] &^= equal
		}
		for b, i := range tile.Members(&near) {
			x := values[b][i]
			if _, value, _ := q.nearest(x); value == fill && q.canNudge(x, fill) {
				nudged = true
			} else if value == fill {
				missed[b] |= 1 << i
			}
		}
	}
	return nudged
}

// roundAll sets every code of the strip, and marks those that cannot stand for their values.
func (q *Quantizer[T]) roundAll(codes *tile.Strip, missed *tile.Mask, values *transfer.Values[T], origin Note) {
	centre := float64(origin) * (1 << originShift)
	reach := min(q.reach, 1<<31)
	inverse, step, limit := q.inverse, q.step, q.limit
	if simd.Quantize(codes, missed, values, T(inverse), step, limit, T(centre)) {
		return
	}
	for b := range values {
		var misses uint32
		block := &codes[b]
		for i, x := range &values[b] {
			// This is nearest, written out because it is the hot loop. A float32 product is exact without the fusion.
			var sum float64
			if raw.Size[T]() == 4 {
				sum = float64(float64(x)*inverse) + Rounder
			} else {
				sum = math.FMA(float64(x), inverse, Rounder)
			}
			code := sum - Rounder
			miss := x - T(T(code)*step)
			block[i] = uint32(math.Float64bits(sum))
			if !(miss <= limit && -miss <= limit && math.Abs(code-centre) < reach && math.Abs(code) < q.reach) {
				misses |= 1 << i
			}
		}
		missed[b] = misses
	}
}

// origin centres the codes on the first block whose first value has one.
func (q *Quantizer[T]) origin(values *transfer.Values[T], valid *tile.Mask) Note {
	if codec.TypeOf[T]() == codec.Float32 {
		return 0
	}
	for b := range values {
		x := values[b][0]
		if code, _, ok := q.nearest(x); ok && valid[b] != 0 && !q.fills.Has(x) {
			return Note((int64(code) + 1<<(originShift-1)) >> originShift)
		}
	}
	return 0
}

// Restore sets each value of a strip from its code.
func (q *Quantizer[T]) Restore(values *transfer.Values[T], codes *tile.Strip, note Note) {
	q.multiplyAll(values, codes, note.origin()<<originShift)
	if !note.isNudged() {
		return
	}
	for _, fill := range q.fills.Near(tile.Flatten(values)[:], 0) {
		for b, i := range tile.Members(new(missing.Within(values, fill, fill))) {
			values[b][i] = nudge(fill)
		}
	}
}

func (q *Quantizer[T]) multiplyAll(values *transfer.Values[T], codes *tile.Strip, centre int64) {
	step := q.step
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

// RoundDown returns the largest T that does not exceed a positive x.
func RoundDown[T codec.Float](x float64) T {
	if nearest := T(x); float64(nearest) > x {
		return T(math.Nextafter32(float32(nearest), 0))
	}
	return T(x)
}
