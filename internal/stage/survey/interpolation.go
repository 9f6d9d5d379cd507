package survey

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
)

// levels is how many the model follows. The coarser ones hold few points.
const levels = 5

// Interpolation is the model of a predictor that interpolates by levels, along one axis after another.
// Every axis has its turn, so a rough one costs much.
type Interpolation struct {
	ShortAxis int // the predictor itself leaves out an axis up to this long
}

type interpolationCosts struct {
	*Survey
	Interpolation
	along [folding.MaxAxes][levels]float64 // the bits of a point, by the better of a line and a cubic
	seam  [folding.MaxAxes]float64         // and of one near where an axis's end meets its start
}

func (i Interpolation) estimate(s *Survey) func(folding.Set) float64 {
	m := &interpolationCosts{Survey: s, Interpolation: i}
	for axis, extent := range s.extents {
		var linear, cubic [levels]mean
		var seam mean
		for n := range s.places {
			at, index := s.place(n, 0)
			value := func(place int) float64 { return s.steps(index + (place-at[axis])*s.strides[axis]) }
			seam.add((value(0) - value(extent-1)) / 4)
			for level := 0; level < levels && 1<<level < extent; level++ {
				straight, curved := misses(value, at[axis], 1<<level, extent)
				linear[level].add(straight)
				cubic[level].add(curved)
			}
		}
		m.seam[axis] = seam.bits()
		for level := range levels {
			m.along[axis][level] = min(linear[level].bits(), cubic[level].bits())
		}
	}
	return m.bits
}

// misses returns by how much a line and a cubic miss the odd multiple of a stride that is nearest to a place.
func misses(value func(place int) float64, place, stride, extent int) (linear, cubic float64) {
	if place = place/stride*stride | stride; place >= extent {
		place -= 2 * stride
	}
	own := value(place)
	if place+stride >= extent {
		linear = own - value(place-stride)
		return linear, linear
	}
	near := value(place-stride) + value(place+stride)
	linear = own - float64(near/2)
	if place < 3*stride || place+3*stride >= extent {
		return linear, linear
	}
	return linear, linear - float64((near-value(place-3*stride)-value(place+3*stride))/16)
}

// seamBits is for a point whose neighbours lie in other lines. Those are a step away along the axis that was joined on.
func (m *interpolationCosts) seamBits(axis, level int) float64 {
	next, linesAway := (axis+1)%len(m.extents), 1<<level/m.extents[axis]
	return max(m.seam[axis], m.along[next][min(bits.Len(uint(linesAway)), levels-1)]+1)
}

// leastBits stands for what anchors, tables and indices cost a value.
const leastBits = 0.02

func (m *interpolationCosts) bits(kept folding.Set) float64 {
	type turn struct{ bits, share float64 }
	view := kept.View(m.array.Shape)
	total, left, coarsest := leastBits, 1.0, 0.0
	for level := range levels {
		var turns []turn
		joined := slices.Clone(view.Shape)
		for axis, extent := range m.extents {
			if !kept.Has(axis) {
				continue
			}
			whole := joined[len(joined)-1]
			joined = joined[:len(joined)-1]
			own, points := m.along[axis][level], parallel.Count(whole, 1<<level)
			if whole > extent {
				own = between(own, max(own, m.seamBits(axis, level)), min(float64(int(3)<<level)/float64(extent), 1))
			}
			if points > 1 && whole > m.ShortAxis {
				turns = append(turns, turn{own, float64(points/2) / float64(points)})
			}
		}
		// The last axis of a level has the most points, so the encoder leaves the smoothest for last.
		slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.bits, b.bits) })
		for _, t := range turns {
			total += float64(left * t.share * t.bits)
			left, coarsest = between(left, 0, t.share), t.bits
		}
	}
	total += float64(left * coarsest)
	if view.Moved > 1 {
		total *= transposedCost
	}
	return total
}
