// Package survey finds an array's range and its fill values in one pass, and resolves a relative bound from them.
package survey

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/simd"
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
	t := NewTally(declared)
	t.Add(a)
	return t.Report(detect)
}

// A Tally surveys an array part by part, in any order. It is safe for concurrent use.
type Tally struct {
	declared []float64

	mu        sync.Mutex
	low, high end
}

// NewTally returns the tally of no values.
func NewTally(declared []float64) *Tally { return &Tally{declared: declared, low: noEnd, high: noEnd} }

// Add takes in a part of the array, using all cores.
func (t *Tally) Add(part codec.Array) { t.Visitor(part.Type).Whole(part) }

// Visitor returns the work of [Tally.Add], for an encoder to take on. It is nil if t is.
func (t *Tally) Visitor(elements codec.Type) *codec.Visitor {
	if t == nil {
		return nil
	}
	return newVisitor(func() (func([]byte), func()) {
		low, high := t.hurdles()
		return func(data []byte) {
			if elements == codec.Float32 {
				extend(&low, &high, raw.View[float32](data), t.declared)
			} else {
				extend(&low, &high, raw.View[float64](data), t.declared)
			}
		}, func() { t.merge(low, high) }
	})
}

func newVisitor(start func() (visit func([]byte), end func())) *codec.Visitor {
	return &codec.Visitor{Start: start, Whole: func(a codec.Array) {
		parallel.Each(len(a.Data), 1<<20, func(first, stop int) {
			visit, end := start()
			visit(a.Data[first:stop])
			end()
		})
	}}
}

// hurdles returns ends that only a value that would change the tally can pass. Merged as they are, they change nothing.
func (t *Tally) hurdles() (low, high end) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return end{first: t.low.second, second: t.low.second}, end{first: t.high.second, second: t.high.second}
}

func (t *Tally) merge(low, high end) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.low.merge(low)
	t.high.merge(high)
}

// Report is what [Of] gives for the parts so far.
func (t *Tally) Report(detect bool) Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	low, high := t.low, t.high
	r := Report{Min: low.first, Max: -high.first, Fills: slices.Clone(t.declared)}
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

// Digest returns at most six values that a survey cannot tell from the parts so far, alone or among others.
func (t *Tally) Digest() (values []float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range []end{t.low, {first: -t.high.first, repeats: t.high.repeats}, {first: t.low.second}, {first: -t.high.second}} {
		if !math.IsInf(e.first, 0) && !slices.Contains(values, e.first) {
			if values = append(values, e.first); e.repeats {
				values = append(values, e.first)
			}
		}
	}
	return values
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

// Apply returns the job for the array that was surveyed: with its fill values, and a bound that no longer needs the range.
func (r Report) Apply(job codec.Job) codec.Job {
	job.Fills, job.Detect = r.Fills, false
	if job.Bound.NeedsRange() {
		job.Bound = codec.Abs(r.Resolve(job.Bound))
	}
	job.OneSign = job.Bound.Mode == codec.Pointwise && r.Min <= r.Max && (r.Min >= 0 || r.Max <= 0)
	return job
}

// Resolve returns the absolute bound that b stands for. A relative one is rounded down, and is zero when the range is.
func (r Report) Resolve(b codec.Bound) float64 {
	if !b.NeedsRange() {
		return b.Value
	}
	b.Value = b.Fraction()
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
// It has the layout of End<double> in survey.cu.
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

// lookLen is how many values get a close look wherever the quick test stops.
const lookLen = 64

// extend merges values into both ends.
func extend[T codec.Float](low, high *end, values []T, declared []float64) {
	var room [codec.MaxFills + 2]T
	for len(values) > 0 {
		known := room[:0] // values outside the ends that would change nothing
		for i, e := range []*end{low, high} {
			if e.repeats {
				known = append(known, T(e.first)*T(1-2*i))
			}
		}
		for _, fill := range declared {
			known = append(known, T(fill))
		}
		values = values[simd.SkipInside(values, T(low.second), T(-high.second), known):]
		for _, value := range values[:min(len(values), lookLen)] {
			if x := float64(value); (x < low.second || -x < high.second) && !math.IsInf(x, 0) && !slices.Contains(declared, x) {
				low.merge(end{first: x, second: noEnd.second})
				high.merge(end{first: -x, second: noEnd.second})
			}
		}
		values = values[min(len(values), lookLen):]
	}
}
