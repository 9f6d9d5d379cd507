package frame

import (
	"math"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/visit"
)

var noRange = codec.Interval{Min: math.Inf(1), Max: math.Inf(-1)}

// A rangeFinder finds the range of an array's ordinary values, as the codec reads them if it takes the visitor.
type rangeFinder struct {
	array   codec.Array
	visitor *visit.Visitor

	mu    sync.Mutex
	found codec.Interval
}

// newRangeFinder also does the work of another visitor, which may be nil.
func newRangeFinder(a codec.Array, fills []float64, other *visit.Visitor) *rangeFinder {
	f, own := &rangeFinder{array: a, found: noRange}, rangeVisitor[float64]
	if a.Type == codec.Float32 {
		own = rangeVisitor[float32]
	}
	f.visitor = visit.Both(own(f, fills), other)
	return f
}

func rangeVisitor[T codec.Float](f *rangeFinder, values []float64) *visit.Visitor {
	fills := missing.NewFills[T](values)
	return visit.New(func() (func([]byte), func()) {
		f.mu.Lock()
		defer f.mu.Unlock()
		low, high := T(f.found.Min), T(f.found.Max)
		widen := func(data []byte) { low, high = fills.Widen(low, high, raw.View[T](data)) }
		return widen, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.found = codec.Interval{Min: min(f.found.Min, float64(low)), Max: max(f.found.Max, float64(high))}
		}
	})
}

// finish returns the range, once the codec has returned.
func (f *rangeFinder) finish() codec.Interval {
	f.visitor.UnlessTaken(f.array.Data)
	return f.found
}

// Clamp moves each ordinary value of a decoded array that the bound has taken outside the originals' range to the
// nearer end. A frame of format 2 does so by itself; in format 1 only the archive knows the range.
func Clamp(a codec.Array, within codec.Interval, bound codec.Bound, fills []float64) {
	clampVisitor(a.Type, within, bound, fills).UnlessTaken(a.Data)
}

// clampVisitor returns the work of [Clamp], or nil if the range is empty. The bound is absolute or point-wise.
func clampVisitor(t codec.Type, within codec.Interval, bound codec.Bound, fills []float64) *visit.Visitor {
	if !(within.Min <= within.Max) {
		return nil
	}
	if t == codec.Float32 {
		return clampVisitorOf(within, bound, missing.NewFills[float32](fills))
	}
	return clampVisitorOf(within, bound, missing.NewFills[float64](fills))
}

func clampVisitorOf[T codec.Float](within codec.Interval, bound codec.Bound, fills missing.Fills[T]) *visit.Visitor {
	lowError, highError := bound.Value, bound.Value
	if bound.Mode == codec.Pointwise {
		share := min(bound.Value, 1)
		lowError, highError = max(share*math.Abs(within.Min), bound.Floor), max(share*math.Abs(within.Max), bound.Floor)
	}
	clamp := missing.NewClamp(within.Min, within.Max, lowError, highError, fills)
	apply := func(data []byte) { clamp.Apply(raw.View[T](data)) }
	return visit.New(func() (func([]byte), func()) { return apply, func() {} })
}
