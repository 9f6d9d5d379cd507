package analysis

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/sample"
)

// A Sample is short runs of values from all over an array, in which an analysis looks for values that repeat.
type Sample struct {
	sample.Sample
	search *search
}

// A search for repeated values is made once, after the last part is added. A sample serves one job.
type search struct {
	once  sync.Once
	found []float64
}

// NewSample returns the sample of an array of n values, which its method Add is to fill.
func NewSample(t codec.Type, n int) Sample { return Sample{sample.Runs(t, n), new(search)} }

// A value repeats far more than those near it if it is commonFactor times as common as each of the `nearest` distinct
// values on either side. Only the maxRepeated commonest values are tried.
const commonFactor, nearest, maxRepeated = 8, 4, 4

type frequency struct {
	value float64
	count int
}

// repeated returns the values that repeat far more than those near them, such as a −500 among heights and depths.
// Zero is not one. Neither is a level that the field runs up to, as a plain does or cloud cover at 1: real data has
// many of those, and keeping them exactly would cost it up to half its ratio.
func (s Sample) repeated(job codec.Job) []float64 {
	s.search.once.Do(func() {
		if job.Detect {
			s.search.found = s.findRepeated(job)
		}
	})
	return s.search.found
}

func (s Sample) findRepeated(job codec.Job) (found []float64) {
	s.Array = s.Widened()
	n := s.Shape.Len()
	// One value in a thousand is enough, but a few repeats come by chance. In a small sample, one in fifty will do.
	enough := max(min(n/50, 16), n/1000, commonFactor)
	check := mayRepeat[float64]
	if s.Type == codec.Float32 {
		check = mayRepeat[float32]
	}
	if !check(s.Data, enough, job) {
		return nil
	}
	all := s.frequencies(job)
	common := slices.DeleteFunc(slices.Clone(all), func(f frequency) bool { return f.count < enough || f.value == 0 })
	// Among few distinct values, a common one is only the commonest class.
	if len(common) == 0 || len(all) <= 4*nearest {
		return nil
	}
	slices.SortStableFunc(common, func(a, b frequency) int { return b.count - a.count })
	slices.SortFunc(all, func(a, b frequency) int { return cmp.Compare(a.value, b.value) })
	// A hundredth of the range, without the outermost values, which may be other masks.
	closeness := (all[len(all)-1-nearest].value - all[nearest].value) / 100
	for _, f := range common[:min(len(common), maxRepeated)] {
		at := slices.Index(all, f)
		near := all[max(at-nearest, 0):min(at+nearest+1, len(all))]
		isRival := func(other frequency) bool { return other != f && other.count*commonFactor > f.count }
		rivals := slices.ContainsFunc(near, isRival) || slices.ContainsFunc(all, func(other frequency) bool {
			return isRival(other) && math.Abs(other.value-f.value) <= nearest*stepAt(f.value, job)
		})
		if !rivals && !isLimit(all, at, closeness) && !s.runsUpTo(f.value, closeness) {
			found = append(found, f.value)
		}
	}
	return found
}

// stepAt returns about how far apart a job's decoded values lie, if it moves a few of them to between its steps. When
// a store encodes them again, those few must not make the others look like fill values.
func stepAt(x float64, job codec.Job) float64 {
	switch b := job.Bound; {
	case !job.KeepMean && !job.KeepSigns:
		return 0
	case b.Mode == codec.Absolute:
		return 2 * b.Value
	case b.Mode == codec.Pointwise:
		return 2 * max(b.Value*math.Abs(x), b.Floor)
	}
	return 0
}

// mayRepeat is false only if no ordinary value but zero occurs often enough. It counts hashes, which is far
// quicker than counting values, and rules out most samples.
func mayRepeat[T codec.Float](values []byte, enough int, job codec.Job) bool {
	const hashBits = 13
	var counts [1 << hashBits]uint16 // A sample is too small to overflow one.
	for _, x := range raw.View[T](values) {
		count := &counts[raw.Bits(x)*spreader>>(64-hashBits)]
		if *count++; int(*count) >= enough && x != 0 && isOrdinary(float64(x), &job) {
			return true
		}
	}
	return false
}

// runsUpTo reports whether the values on either side of a level's stretches often come close to it.
// Those around a mask have nothing to do with its value.
func (s Sample) runsUpTo(level, closeness float64) bool {
	edges, closeEdges := 0, 0
	for i := 1; i < s.Shape.Len(); i++ {
		if before, after := s.At(i-1), s.At(i); (before == level) != (after == level) {
			edges++
			if math.Abs(after-before) < closeness {
				closeEdges++
			}
		}
	}
	// By chance, one or two in a hundred of the values around a mask lie that close to it.
	return 8*closeEdges > edges
}

// isLimit reports whether a value is an extreme that the others come close to.
func isLimit(sorted []frequency, at int, closeness float64) bool {
	last := len(sorted) - 1
	return at == 0 && sorted[1].value-sorted[0].value < closeness ||
		at == last && sorted[last].value-sorted[last-1].value < closeness
}

// frequencies counts the sample's ordinary values, in the order in which they first occur.
func (s Sample) frequencies(job codec.Job) []frequency {
	n := s.Shape.Len()
	// A map would take as long as compressing a small array.
	slotBits := bits.Len(uint(n)) + 1
	slots, all := make([]uint32, 1<<slotBits), make([]frequency, 0, n)
	for i := range n {
		x := s.At(i) + 0
		if !isOrdinary(x, &job) {
			continue
		}
		slot := int(raw.Bits(x) * spreader >> (64 - slotBits))
		for slots[slot] != 0 && all[slots[slot]-1].value != x {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			all = append(all, frequency{value: x})
			slots[slot] = uint32(len(all))
		}
		all[slots[slot]-1].count++
	}
	return all
}
