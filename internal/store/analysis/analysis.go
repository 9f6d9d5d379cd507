// Package analysis finds an array's range and its fill values, and resolves a relative bound from them.
//
// NaN, infinities, declared fill values and what lies outside a valid range are not ordinary. With detection, neither
// are:
//
//   - the outermost values, up to 31 at each end, if a gap wider than the range of all the others sets them apart.
//     If none of them repeats, the gap must be 1,000 times that range;
//   - a value that repeats far more than those near it, unless the field runs up to it smoothly;
//   - a conventional code that is the minimum or the maximum.
//
// A plan on a GPU finds the first kind, in one pass.
package analysis

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
)

// A Report is what an analysis found.
type Report struct {
	Min, Max float64   // of the ordinary values; Min exceeds Max when there are none
	Fills    []float64 // those declared, and then those detected, from the least
}

// spreader is 2⁶⁴ over the golden ratio. The top bits of its product with a number are a good hash.
const spreader = 0x9e3779b97f4a7c15

// isOrdinary goes by what the job declares, and not by what may yet be detected.
func isOrdinary(x float64, job *codec.Job) bool {
	return x-x == 0 && job.Valid.Contains(x) && !slices.Contains(job.Fills, x)
}

// Of analyses an array. Of the job, only the fill values, the valid range and Detect count.
func Of(a codec.Array, job codec.Job) Report {
	job.Type = a.Type
	report, _ := Through(a, job, Adding(a)) // Adding cannot fail.
	return report
}

// Through is [Of] with the caller's own way to add all of the array to a tally.
func Through(a codec.Array, job codec.Job, add func(*Tally) error) (Report, error) {
	job.Type = a.Type
	tally, sample := NewTally(job), NewSample(a.Type, len(a.Data)/a.Type.Size())
	// The sample takes one core as long as many take to tally a large array, so the two go side by side.
	const sideBySide = 4 << 20
	var searched sync.WaitGroup
	search := func() {
		sample.Add(a.Data, 0)
		sample.repeated(job)
	}
	if len(a.Data) >= sideBySide {
		searched.Go(search)
	} else {
		search()
	}
	err := add(tally)
	if searched.Wait(); err != nil {
		return Report{}, err
	}
	return tally.Finish(sample, Adding(a))
}

// ByParts is [Of] for an array of the job's type and shape that is read part by part. pass must give visit each part
// and its offset in bytes, in any order or side by side. It is called again if a fill value has hidden an extreme.
func ByParts(job codec.Job, pass func(visit func(part []byte, offset int)) error) (Report, error) {
	tally, sample := NewTally(job), NewSample(job.Type, job.Shape.Len())
	add := func(into *Tally) error {
		return pass(func(part []byte, offset int) {
			if into.Add(codec.Array{Type: job.Type, Data: part}); into == tally {
				sample.Add(part, offset)
			}
		})
	}
	if err := add(tally); err != nil {
		return Report{}, err
	}
	return tally.Finish(sample, add)
}

// Adding returns the function that adds all of an array to a tally, for [Tally.Finish].
func Adding(a codec.Array) func(*Tally) error {
	return func(t *Tally) error {
		t.Add(a)
		return nil
	}
}

// Guess is [Of] from the sample alone. It nearly always has the array's fill values, and seldom its range.
func (s Sample) Guess(job codec.Job) Report {
	tally := NewTally(job)
	tally.Add(s.Array)
	report, _ := tally.Finish(s, Adding(s.Array)) // Adding cannot fail.
	return report
}

// Report returns the range of the parts so far, and the fill values that stand apart.
func (t *Tally) Report() Report {
	r := Report{Min: math.Inf(1), Max: math.Inf(-1), Fills: slices.Clone(t.job.Fills)}
	values := t.outermost()
	if len(values) == 0 {
		return r
	}
	var apart cut
	if t.job.Detect {
		for i, v := range values {
			values[i].repeats = v.repeats || t.job.Type.IsMissingCode(v.value)
		}
		apart = cutApart(values)
	}
	last := len(values) - 1 - apart.high
	r.Min, r.Max = values[apart.low].value, values[last].value
	for _, v := range slices.Concat(values[:apart.low], values[last+1:]) {
		r.Fills = append(r.Fills, v.value)
	}
	return r
}

// Finish returns what [Of] does, from the tally and the sample of all of an array. If a fill value turns out to have
// hidden the minimum or the maximum, it calls surveyAgain, which must add all of the array to a new tally.
func (t *Tally) Finish(sample Sample, surveyAgain func(*Tally) error) (Report, error) {
	r, job := t.Report(), t.job
	if !job.Detect {
		return r, nil
	}
	declared, repeated := len(job.Fills), sample.repeated(job)
	hides := func(x float64) bool { return slices.Contains(repeated, x) || job.Type.IsMissingCode(x) }
	// Each round adds fill values, and the limit on those ends it.
	for r.Min < r.Max && (hides(r.Min) || hides(r.Max)) && len(job.Fills) < declared+maxRepeated {
		for _, x := range []float64{r.Min, r.Max} {
			if hides(x) {
				job.Fills = append(slices.Clip(job.Fills), x)
			}
		}
		again := NewTally(job)
		if err := surveyAgain(again); err != nil {
			return r, err
		}
		r = again.Report()
	}
	detected := slices.Concat(r.Fills[declared:], repeated)
	slices.Sort(detected)
	r.Fills = append(r.Fills[:declared], slices.Compact(detected)...)
	return r, nil
}

// Apply returns the job for the array that was analysed: with its fill values, and a bound that no longer needs the
// range.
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
