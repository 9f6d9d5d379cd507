package refine

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// tolerance is how far a mean may drift, over the mean magnitude. It leaves a reader's own sums some room under 0.02%.
const tolerance = 1.9e-4

// A tally compares an array with what it decodes to. refine.cu has its twin.
type tally struct {
	drift     float64 // the sum of the originals, less that of the decoded values
	magnitude float64 // the sum of those of the originals that changed, so that parts that are written in turn add up
	changed   int
	settled   int // the values in the range that did not change, but for zeros
	flipped   int // those whose sign changed
}

func sumOf(parts []tally) (t tally) {
	for _, part := range parts {
		t.drift, t.magnitude = t.drift+part.drift, t.magnitude+part.magnitude
		t.changed, t.settled, t.flipped = t.changed+part.changed, t.settled+part.settled, t.flipped+part.flipped
	}
	return t
}

// lanes is how many sums a segment's values are dealt out to, which is a thread block on a GPU.
const lanes = simd.TallyLanes

// tally sums each lane in order, then the lanes, and then the segments, so that every device finds the same.
func (g *grid[T]) tally(xs, ys []T) tally {
	parts := make([]tally, parallel.Count(len(xs), segmentLen))
	eachSegment(len(xs), func(segment, start, end int) {
		parts[segment] = g.tallySegment(xs[start:end], ys[start:end])
	})
	total := sumOf(parts)
	if g.Type.IsInteger() {
		total.magnitude = spreadOf(xs, total.changed, func(i int) bool { return xs[i] != ys[i] })
	}
	return total
}

// IsSound reports whether an array of floats needs no refinement, where round sets dst to what a part of it decodes to.
// A segment is compared while it is in the cache, so the decoded array is never stored.
func IsSound(t Terms, original codec.Array, round func(dst, part codec.Array)) bool {
	if original.Type == codec.Float32 {
		return newGrid[float32](t).roundsSoundly(codec.Values[float32](original), round)
	}
	return newGrid[float64](t).roundsSoundly(codec.Values[float64](original), round)
}

var roundedPool reuse.Pool[byte]

func (g *grid[T]) roundsSoundly(xs []T, round func(dst, part codec.Array)) bool {
	parts := make([]tally, parallel.Count(len(xs), segmentLen))
	eachSegment(len(xs), func(segment, start, end int) {
		part := codec.ArrayOf(xs[start:end], codec.Shape{end - start})
		rounded := codec.Array{Type: part.Type, Shape: part.Shape, Data: roundedPool.Get(len(part.Data))}
		defer roundedPool.Put(rounded.Data)
		round(rounded, part)
		parts[segment] = g.tallySegment(xs[start:end], codec.Values[T](rounded))
	})
	return g.isSound(sumOf(parts))
}

func (g *grid[T]) tallySegment(xs, ys []T) tally {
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
	t := tally{changed: changed, settled: settled, flipped: flipped}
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
func (g *grid[T]) chance(t tally) float64 {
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
func (g *grid[T]) isRewrite(t tally) bool {
	expected := float64(g.chance(t) * float64(t.changed+t.settled))
	noise := float64(expected/4) + float64(4*math.Sqrt(expected))
	return g.Rounds && float64(t.settled) > expected+noise+float64(t.changed/256)
}

func (t tally) hasDrifted() bool { return math.Abs(t.drift) > tolerance*t.magnitude }

// isSound reports whether an array needs no closer look.
func (g *grid[T]) isSound(t tally) bool {
	mayLoseMean := g.Mean && (t.hasDrifted() || g.isRewrite(t))
	return t.changed == 0 || t.flipped == 0 && !mayLoseMean
}
