package narrow

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// A decoder takes positions to the values of one frame.
type decoder[T wide] struct {
	*loops[T]
	low, high int64   // the ordinals of the range
	barred    []int64 // those of the fill values within it
}

func newDecoder[T wide](l *loops[T], within codec.Interval) *decoder[T] {
	least, greatest := l.Ordinals()
	d := &decoder[T]{loops: l, low: least, high: greatest}
	if within.Min <= within.Max {
		ordinal := func(x float64) int64 { return min(max(l.OrdinalOf(l.Nearest(x)), least), greatest) }
		d.low, d.high = ordinal(within.Min), ordinal(within.Max)
	}
	for _, fill := range l.fills {
		// A damaged frame may list numbers that are no values.
		bits := l.Nearest(float64(fill))
		if at := l.OrdinalOf(bits); T(l.Value(bits)) == fill && at >= d.low && at < d.high {
			d.barred = append(d.barred, at)
		}
	}
	return d
}

// bits returns those of the value that a position stands for.
func (d *decoder[T]) bits(position T) uint32 {
	var at int64
	if d.Fraction == 0 {
		at = int64(whole(clamp(T(position*d.unit), T(d.low), T(d.high))))
	} else {
		at = min(max(d.scale.ordinal(d.Format, float32(position)), d.low), d.high)
	}
	for slices.Contains(d.barred, at) {
		at++
	}
	return d.BitsAt(at)
}

// wholePositions returns the elements for the whole positions from `first` on, which are all that most codecs give.
// The table is empty if n values would not repay it.
func wholePositions[T wide, B word](d *decoder[T], n int) (table []B, first int64) {
	end := func(ordinal int64) int64 { return int64(whole(T(d.positionOf(T(d.Value(d.BitsAt(ordinal))))))) }
	first = end(d.low)
	if count := end(d.high) - first + 1; count <= int64(n/tableGain) {
		table = make([]B, count)
	}
	for i := range table {
		table[i] = B(d.bits(T(first + int64(i))))
	}
	return table, first
}

func inverse[T wide, B word](l *loops[T], dst []B, src []T, within codec.Interval) {
	d, perUnit := newDecoder(l, within), T(1/Unit(l.Format))
	table, first := wholePositions[T, B](d, len(dst))
	parallel.Each(len(dst), taskLen, func(start, end int) {
		elements, table, first, perUnit := dst[start:end], table, first, perUnit
		for i, y := range src[start:end] {
			position := T(y * perUnit)
			switch place := int64(position); {
			case uint64(place-first) < uint64(len(table)) && T(place) == position:
				elements[i] = table[place-first]
			case math.IsNaN(float64(y)):
				elements[i] = B(raw.Bits(y))
			default:
				elements[i] = B(d.bits(position))
			}
		}
	})
}
