package refine

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
)

// A Shift is a refinement that adds one number to all the ordinary values but zeros. It is a value of their type.
type Shift float64

// LeastShifted is the length from which an array is shifted. The drift of a shorter one is mostly chance, so it differs
// in each encoding, and a few moves cost less.
const LeastShifted = 1 << 18

// shiftMark stands where other refinements have the count of their piles.
const shiftMark = 0x40

// Bytes returns the refinement for an array of float32 or float64.
func (d Shift) Bytes(t codec.Type) []byte {
	value := codec.NewArray(t, codec.Shape{1})
	value.Set(0, float64(d))
	return append([]byte{shiftMark}, value.Data...)
}

// ShiftIn reports false unless a refinement is a shift. [Apply] refuses one that is malformed.
func ShiftIn(t Terms, data []byte) (Shift, bool) {
	isFloat := t.Type == codec.Float32 || t.Type == codec.Float64
	if !isFloat || t.Bound.Mode != codec.Absolute || len(data) != 1+t.Type.Size() || data[0] != shiftMark {
		return 0, false
	}
	d := codec.Array{Type: t.Type, Shape: codec.Shape{1}, Data: slices.Clone(data[1:])}.At(0)
	return Shift(d), math.Abs(d) <= t.Bound.Value
}

// Apply shifts decoded values, which may be any part of their array.
func (d Shift) Apply(dst codec.Array, t Terms) {
	if dst.Type == codec.Float32 {
		newShifter[float32](t, d).applyAll(raw.View[float32](dst.Data))
	} else {
		newShifter[float64](t, d).applyAll(raw.View[float64](dst.Data))
	}
}

// A shifter makes a shift. refine.cu has its twin.
type shifter[T codec.Float] struct {
	distance, low, high T
	fills               missing.Fills[T] // those in the range
}

func newShifter[T codec.Float](t Terms, d Shift) shifter[T] {
	low, high := T(t.Range.Min), T(t.Range.Max)
	fills := missing.NewFills[T](slices.Concat(t.Fills, t.Type.MissingCodes()))
	return shifter[T]{T(d), low, high, fills.Between(low, high)}
}

func (s shifter[T]) applyAll(ys []T) {
	parallel.Each(len(ys), segmentLen, func(start, end int) { s.apply(ys[start:end]) })
}

func (s shifter[T]) apply(ys []T) {
	const runLen = 1 << 10 // is short enough for its range to rule out nearly all fill values
	for run := range slices.Chunk(ys, runLen) {
		near := s.fills.Near(run, max(s.distance, -s.distance))
		run = run[simd.Shift(run, s.distance, s.low, s.high, near):]
		for i, y := range run {
			if isInRange := y >= s.low && y <= s.high; !isInRange || y == 0 {
				continue
			}
			moved := y + s.distance
			if moved < s.low {
				moved = s.low
			} else if moved > s.high {
				moved = s.high
			}
			if len(near) == 0 || !near.Has(y) && !near.Has(moved) {
				run[i] = moved
			}
		}
	}
}

// A Search finds the shift that keeps the mean of an array, on whichever device has it. The decoder cannot tell which
// values have room to move, so the array is encoded again, for a bound that leaves all of them room.
type Search struct {
	Terms // of the first encoding

	// Compare tallies the array against what its last encoding decodes to, with a shift.
	Compare func(Shift) (Tally, error)
	// Recode encodes the array for an absolute bound, and decodes that.
	Recode func(bound float64) error
}

// Run takes the tally of the first encoding, and returns the shift for the last. It reports false if that needs moves.
//
// The drift is linear in the shift, but that the range's ends stop some values. So the first step only measures the
// slope, and the secant method then takes a step or two.
func (s Search) Run(found Tally) (d Shift, ok bool, err error) {
	const steps, recodings = 10, 2
	side, slope := found.drift, float64(found.changed+found.settled)*s.sumScale()
	room, recoded := 0.0, 0
	for step := 0; err == nil && (found.hasDrifted() || d.size() > room); step++ {
		// All of the tolerance would be a hard target to hit, and none of it would take needless room.
		target := math.Copysign(float64(tolerance/2*found.magnitude), side)
		next := s.nearest(float64(d) + (found.drift-target)/slope)
		if step == steps || !(slope > 0) {
			return 0, false, nil
		}
		if step == 0 || next.size() <= room {
			before := found
			found, err = s.Compare(next)
			d, slope = next, (before.drift-found.drift)/float64(next-d)
			continue
		}
		room = s.roomFor(next)
		tighter := s.Bound.Value - room - s.roundingError()
		if recoded++; recoded > recodings || !(tighter >= s.Bound.Value/2) {
			return 0, false, nil
		}
		if err = s.Recode(tighter); err == nil {
			found, err = s.Compare(0)
			d, side = 0, found.drift
		}
	}
	return d, err == nil, err
}

func (d Shift) size() float64 { return math.Abs(float64(d)) }

func (t Terms) nearest(distance float64) Shift {
	if t.Type == codec.Float32 {
		return Shift(float32(distance))
	}
	return Shift(distance)
}

// roomFor returns what the next encoding must leave of the bound, if the last needs a shift. It will drift about as
// much, and by chance a little more.
func (t Terms) roomFor(d Shift) float64 {
	const growth, chance = 1.125, 1.0 / 256
	return float64(growth*d.size()) + float64(chance*t.Bound.Value)
}

// roundingError is more than rounding adds to the error of a shifted value, and to the sums that make room for it.
func (t Terms) roundingError() float64 {
	epsilon := 0x1p-51
	if t.Type == codec.Float32 {
		epsilon = 0x1p-23
	}
	return float64(epsilon * max(-t.Range.Min, t.Range.Max, t.Bound.Value))
}
