package analysis

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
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
		switch {
		case !job.Detect:
		case s.Type.Wide() == codec.Float32:
			s.search.found = findRepeated(codec.Values[float32](s.Widened()), job)
		default:
			s.search.found = findRepeated(codec.Values[float64](s.Widened()), job)
		}
	})
	return s.search.found
}

func findRepeated[T codec.Float](values []T, job codec.Job) (found []float64) {
	n := len(values)
	// One value in a thousand is enough, but a few repeats come by chance. In a small sample, one in fifty will do.
	enough := max(min(n/50, 16), n/1000, commonFactor)
	if !mayRepeat(values, enough, job) {
		return nil
	}
	all := frequencies(values, &job)
	defer frequenciesPool.Put(all)
	var common []frequency
	for _, f := range all {
		if f.count >= enough && f.value != 0 {
			common = append(common, f)
		}
	}
	// Among few distinct values, a common one is only the commonest class.
	if len(common) == 0 || len(all) <= 4*nearest {
		return nil
	}
	slices.SortStableFunc(common, func(a, b frequency) int { return b.count - a.count })
	lowest, highest := beyond(all, math.Inf(-1), up, nearest+1), beyond(all, math.Inf(1), down, nearest+1)
	// A hundredth of the range, without the outermost values, which may be other masks.
	closeness := (highest[nearest].value - lowest[nearest].value) / 100
	for _, f := range common[:min(len(common), maxRepeated)] {
		below, above := beyond(all, f.value, down, nearest), beyond(all, f.value, up, nearest)
		isRival := func(other frequency) bool { return other != f && other.count*commonFactor > f.count }
		reach := nearest * stepAt(f.value, job)
		isCloseRival := func(other frequency) bool { return math.Abs(other.value-f.value) <= reach && isRival(other) }
		rivals := slices.ContainsFunc(slices.Concat(below, above), isRival) || slices.ContainsFunc(all, isCloseRival)
		if !rivals && !isLimit(f.value, below, above, closeness) && !runsUpTo(values, f.value, closeness) {
			found = append(found, f.value)
		}
	}
	return found
}

const up, down = 1, -1

// beyond returns up to so many of the values on one side of x, from the nearest. To sort them all would take as long as
// compressing a small array.
func beyond(all []frequency, x, side float64, count int) []frequency {
	found, furthest := make([]frequency, 0, count+1), math.Inf(1)
	for _, f := range all {
		if own := side * f.value; own < furthest && own > side*x {
			at, _ := slices.BinarySearchFunc(found, own, func(f frequency, own float64) int {
				return cmp.Compare(side*f.value, own)
			})
			if found = slices.Insert(found, at, f); len(found) >= count {
				found, furthest = found[:count], side*found[count-1].value
			}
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
func mayRepeat[T codec.Float](values []T, enough int, job codec.Job) bool {
	const hashBits = 13
	var counts [1 << hashBits]uint16 // A sample is too small to overflow one.
	for _, x := range values {
		count := &counts[raw.Bits(x)*spreader>>(64-hashBits)]
		if *count++; int(*count) >= enough && x != 0 && isOrdinary(float64(x), &job) {
			return true
		}
	}
	return false
}

// runsUpTo reports whether the values on either side of a level's stretches often come close to it.
// Those around a mask have nothing to do with its value.
func runsUpTo[T codec.Float](values []T, level, closeness float64) bool {
	edges, closeEdges := 0, 0
	for i := 1; i < len(values); i++ {
		if before, after := float64(values[i-1]), float64(values[i]); (before == level) != (after == level) {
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
func isLimit(x float64, below, above []frequency, closeness float64) bool {
	return len(below) == 0 && above[0].value-x < closeness || len(above) == 0 && x-below[0].value < closeness
}

var (
	frequenciesPool reuse.Pool[frequency]
	slotsPool       reuse.Pool[uint16]
)

// frequencies counts the ordinary values, in the order in which they first occur.
func frequencies[T codec.Float](values []T, job *codec.Job) []frequency {
	// A map would take as long as compressing a small array.
	slotBits := bits.Len(uint(len(values))) + 1
	slots, all := slotsPool.Get(1<<slotBits), frequenciesPool.Get(len(values))[:0]
	defer slotsPool.Put(slots)
	clear(slots)
	for _, value := range values {
		x := float64(value) + 0
		if !isOrdinary(x, job) {
			continue
		}
		slot := int(raw.Bits(x) * spreader >> (64 - slotBits))
		for slots[slot] != 0 && all[slots[slot]-1].value != x {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			all = append(all, frequency{value: x})
			slots[slot] = uint16(len(all))
		}
		all[slots[slot]-1].count++
	}
	return all
}
