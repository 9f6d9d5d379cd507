// Package survey finds an array's range and its fill values in one pass, and resolves a relative bound from them.
package survey

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
)

// loneFactor is how many times the range of the others an extreme must stand apart to be a fill, if it occurs only once.
const loneFactor = 1000

// A Report is what a survey found.
type Report struct {
	Min, Max float64   // of the ordinary values; Min exceeds Max when there are none
	Fills    []float64 // those declared, and then those detected
}

// Of surveys an array. NaN, infinities and the declared fill values are not ordinary. With detect, neither is a minimum
// or maximum whose gap to the next value exceeds the range of all the others: once if it repeats, or else 1,000 times.
func Of(a codec.Array, declared []float64, detect bool) Report {
	var low, high end
	if a.Type == codec.Float32 {
		low, high = ends(codec.Values[float32](a), declared)
	} else {
		low, high = ends(codec.Values[float64](a), declared)
	}
	r := Report{Min: low.first, Max: -high.first, Fills: slices.Clone(declared)}
	if detect && r.Min < r.Max {
		lowIsFill, highIsFill := findFills(low, high)
		if lowIsFill {
			r.Min, r.Fills = low.second, append(r.Fills, low.first+0)
		}
		if highIsFill {
			r.Max, r.Fills = -high.second, append(r.Fills, 0-high.first)
		}
	}
	// The sign of a zero would depend on the order of the values.
	r.Min, r.Max = r.Min+0, r.Max+0
	return r
}

func findFills(low, high end) (lowIsFill, highIsFill bool) {
	lowIsFill, highIsFill = low.standsApart(high.first), high.standsApart(low.first)
	switch {
	case lowIsFill && highIsFill:
		// Of just two distinct values, the larger in magnitude is the fill.
		lowIsFill = math.Abs(low.first) >= math.Abs(high.first)
		return lowIsFill, !lowIsFill
	case low.second >= -high.second:
		return lowIsFill, highIsFill
	}
	// A fill at one end can hide a milder one at the other.
	return lowIsFill || highIsFill && low.standsApart(high.second), highIsFill || lowIsFill && high.standsApart(low.second)
}

// Resolve returns the absolute bound that b stands for. A relative one is rounded down, and is zero when the range is.
func (r Report) Resolve(b codec.Bound) float64 {
	if b.Mode != codec.Relative {
		return b.Value
	}
	if r.Min >= r.Max {
		return 0
	}
	high, low, scale := r.Max, r.Min, 1.0
	if math.IsInf(high-low, 0) {
		high, low, scale = high/2, low/2, 2
	}
	// Each step finds its own rounding error exactly, and steps down if it rounded up.
	span := high - low
	if part := span - high; (high-(span-part))-(low+part) < 0 {
		span = math.Nextafter(span, 0)
	}
	bound := float64(b.Value * span)
	if math.Signbit(math.FMA(b.Value, span, -bound)) {
		bound = math.Nextafter(bound, 0)
	}
	return min(bound*scale, math.MaxFloat64)
}

// An end holds the two least distinct values of a set. The high end of an array is kept as the low end of its negation.
type end struct {
	first, second float64
	repeats       bool // whether first occurs more than once
}

var noEnd = end{first: math.Inf(1), second: math.Inf(1)}

func (e *end) merge(other end) {
	switch {
	case other.first < e.first:
		*e = end{other.first, min(e.first, other.second), other.repeats}
	case other.first == e.first:
		e.second, e.repeats = min(e.second, other.second), true
	default:
		e.second = min(e.second, other.first)
	}
}

// standsApart reports whether the end is a fill, when the other values reach as far as -opposite.
func (e end) standsApart(opposite float64) bool {
	others := -opposite - e.second
	if !e.repeats {
		others *= loneFactor
	}
	return e.second-e.first > others
}

func ends[T codec.Float](values []T, declared []float64) (low, high end) {
	const step = 1 << 18
	parts := make([][2]end, parallel.Count(len(values), step))
	parallel.Each(len(values), step, func(start, stop int) {
		low, high := noEnd, noEnd
		for _, value := range values[start:stop] {
			x := float64(value)
			if (x < low.second || -x < high.second) && !math.IsInf(x, 0) && !slices.Contains(declared, x) {
				low.merge(end{first: x, second: noEnd.second})
				high.merge(end{first: -x, second: noEnd.second})
			}
		}
		parts[start/step] = [2]end{low, high}
	})
	low, high = noEnd, noEnd
	for _, part := range parts {
		low.merge(part[0])
		high.merge(part[1])
	}
	return low, high
}
