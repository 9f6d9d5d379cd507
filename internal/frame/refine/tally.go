package refine

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// tolerance is how far a mean may drift, over the mean magnitude. It leaves a reader's own sums some room under 0.02%.
const tolerance = 1.9e-4

// A Tally compares an array with what it decodes to. refine.cu has its twin.
type Tally struct {
	drift     float64 // the sum of the originals, less that of the decoded values
	magnitude float64 // the sum of those of the originals that changed, so that parts that are written in turn add up
	changed   int
	settled   int // the values in the range that did not change, but for zeros
	flipped   int // those whose sign changed
}

func sumOf(parts []Tally) (t Tally) {
	for _, part := range parts {
		t.drift, t.magnitude = t.drift+part.drift, t.magnitude+part.magnitude
		t.changed, t.settled, t.flipped = t.changed+part.changed, t.settled+part.settled, t.flipped+part.flipped
	}
	return t
}

// lanes is how many sums a segment's values are dealt out to, which is a thread block on a GPU.
const lanes = simd.TallyLanes

// sumScale keeps a tally's sums from overflowing.
func (t Terms) sumScale() float64 {
	if max(-t.Range.Min, t.Range.Max) > 0x1p900 {
		return 0x1p-64
	}
	return 1
}

// tally sums each lane in order, then the lanes, and then the segments, so that every device finds the same.
func (g *grid[T]) tally(xs, ys []T) Tally {
	parts := make([]Tally, parallel.Count(len(xs), segmentLen))
	eachSegment(len(xs), func(segment, start, end int) {
		parts[segment] = g.tallySegment(xs[start:end], ys[start:end])
	})
	total := sumOf(parts)
	if g.Type.IsInteger() {
		total.magnitude = spreadOf(xs, total.changed, func(i int) bool { return xs[i] != ys[i] })
	}
	return total
}

// CompareRounded tallies an array of floats, where round sets dst to what a part of it decodes to.
func CompareRounded(t Terms, original codec.Array, round func(dst, part codec.Array)) Tally {
	if original.Type == codec.Float32 {
		return compareRounded(newGrid[float32](t), codec.Values[float32](original), round)
	}
	return compareRounded(newGrid[float64](t), codec.Values[float64](original), round)
}

func compareRounded[T codec.Float](g *grid[T], xs []T, round func(dst, part codec.Array)) Tally {
	return g.tallyBy(xs, func(dst []T, start int) {
		shape := codec.Shape{len(dst)}
		round(codec.ArrayOf(dst, shape), codec.ArrayOf(xs[start:][:len(dst)], shape))
	})
}

// CompareShifted tallies an array of floats against what it decodes to with a shift.
func CompareShifted(t Terms, original, decoded codec.Array, d Shift) Tally {
	if original.Type == codec.Float32 {
		return compareShifted(newGrid[float32](t), codec.Values[float32](original), codec.Values[float32](decoded), d)
	}
	return compareShifted(newGrid[float64](t), codec.Values[float64](original), codec.Values[float64](decoded), d)
}

func compareShifted[T codec.Float](g *grid[T], xs, ys []T, d Shift) Tally {
	if d == 0 {
		return g.tally(xs, ys)
	}
	s := newShifter[T](g.Terms, d)
	return g.tallyBy(xs, func(dst []T, start int) {
		copy(dst, ys[start:])
		s.apply(dst)
	})
}

var segmentPool reuse.Pool[byte]

// tallyBy has decode make each segment, and compares it while it is in the cache, so that no array is stored.
func (g *grid[T]) tallyBy(xs []T, decode func(dst []T, start int)) Tally {
	parts := make([]Tally, parallel.Count(len(xs), segmentLen))
	eachSegment(len(xs), func(segment, start, end int) {
		ys := segmentPool.Get((end - start) * raw.Size[T]())
		defer segmentPool.Put(ys)
		decode(raw.Cast[T](ys), start)
		parts[segment] = g.tallySegment(xs[start:end], raw.Cast[T](ys))
	})
	return sumOf(parts)
}

func (g *grid[T]) tallySegment(xs, ys []T) Tally {
	var sums [2][lanes]float64 // the drifts, and the magnitudes
	ys, scale, low, high := ys[:len(xs)], g.scale, g.low, g.high
	done, changed, settled := simd.Tally(&sums, xs, ys, low, high, scale)
	for i, x := range xs[done:] {
		// What is not ordinary decodes to itself.
		if miss := float64(x - ys[done+i]); math.Abs(miss) > 0 {
			sums[0][i%lanes] += float64(miss * scale)
			sums[1][i%lanes] += float64(math.Abs(float64(x)) * scale)
			changed++
		} else if x != 0 && x >= low && x <= high {
			settled++
		}
	}
	flipped := 0
	if g.Signs {
		for i, x := range xs {
			if y := ys[i]; (x > 0) != (y > 0) || (x < 0) != (y < 0) {
				flipped++
			}
		}
	}
	t := Tally{changed: changed, settled: settled, flipped: flipped}
	for i := range lanes {
		t.drift, t.magnitude = t.drift+sums[0][i], t.magnitude+sums[1][i]
	}
	return t
}

// spreadOf returns a sum that the magnitudes of so many chosen integers reach, whatever is added to them all. They may
// be packed, with an offset that only a reader knows. It pairs the first half of them with the second.
func spreadOf[T codec.Float](xs []T, count int, isChosen func(i int) bool) (sum float64) {
	from := func(i int) int {
		for !isChosen(i) {
			i++
		}
		return i + 1
	}
	first, second := 0, 0
	for range count / 2 {
		second = from(second)
	}
	for range count / 2 {
		first, second = from(first), from(second)
		sum += math.Abs(float64(xs[first-1]) - float64(xs[second-1]))
	}
	return sum
}

// chance returns about the most that the share of settled values is in an array that was never rounded. That is how far
// apart the type's values are, over the step.
func (g *grid[T]) chance(t Tally) float64 {
	if g.Type.IsInteger() && g.inPowersOfTwo {
		_, exponent := math.Frexp(g.Bound.Value)
		return math.Ldexp(1, -exponent)
	} else if g.Type.IsInteger() {
		return 1 / (float64(2*math.Floor(g.Bound.Value)) + 1)
	}
	fraction := 52
	if g.format.Size != 0 {
		fraction = g.format.Fraction
	} else if g.Type == codec.Float32 {
		fraction = 23
	}
	if g.share > 0 {
		return math.Ldexp(1/g.share, -fraction)
	}
	return math.Ldexp(t.magnitude/float64(max(t.changed, 1))/float64(g.least*g.scale), -fraction-1)
}

// isRewrite reports whether an array seems to hold decoded values, some of which may have been moved.
func (g *grid[T]) isRewrite(t Tally) bool {
	expected := float64(g.chance(t) * float64(t.changed+t.settled))
	noise := float64(expected/4) + float64(4*math.Sqrt(expected))
	return g.Rounds && float64(t.settled) > expected+noise+float64(t.changed/256)
}

func (t Tally) hasDrifted() bool { return math.Abs(t.drift) > tolerance*t.magnitude }

// IsSound reports whether the array of floats that was tallied needs no refinement.
func (t Terms) IsSound(found Tally) bool { return newGrid[float64](t).isSound(found) }

// isSound reports whether an array needs no closer look.
func (g *grid[T]) isSound(t Tally) bool {
	mayLoseMean := g.Mean && (t.hasDrifted() || g.isRewrite(t))
	return t.changed == 0 || t.flipped == 0 && !mayLoseMean
}
