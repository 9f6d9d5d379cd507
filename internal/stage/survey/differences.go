package survey

import (
	"math"

	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/stage/tile"
)

// Differences is the model of a predictor whose tiles each take differences along the axes that suit them.
type Differences struct {
	SecondOrder bool // whether a line may take second differences
}

type differenceCosts struct {
	*Survey
	along       [1 << folding.MaxAxes]mean // by the set of axes
	secondOrder mean                       // along the fastest
}

func (d Differences) estimate(s *Survey) func(folding.Set) float64 {
	m := &differenceCosts{Survey: s}
	var room [len(m.along)]float64
	corners, last := room[:1<<len(s.extents)], math.NaN()
	for n := range s.places {
		at, index := s.place(n, 1)
		for corner := range corners {
			from := index
			for axis, stride := range s.strides {
				from -= corner >> axis & 1 * stride
			}
			corners[corner] = math.RoundToEven(s.steps(from))
		}
		if at[0] > 1 && d.SecondOrder {
			m.secondOrder.add(corners[0] - corners[1] - corners[1] + math.RoundToEven(s.steps(index-2)))
		}
		// With no neighbour, a value is told from its tile's first, which is nearer than any value at all.
		m.along[0].add((corners[0] - last) / 4)
		last = corners[0]
		for bit := 1; bit < len(corners); bit *= 2 {
			for set := range corners {
				if set&bit != 0 {
					corners[set] = corners[set^bit] - corners[set]
				}
			}
		}
		for set := 1; set < len(corners); set++ {
			m.along[set].add(corners[set])
		}
	}
	return m.bits
}

// What a tile costs whatever it holds, in bits, and the most components that are worth a transposition.
const tileBits, mostMoved = 320, 16

// A block's values are less alike in a line, or across components, than in a brick of one field. The large residual of
// a value that has no neighbour widens its whole block, or is an outlier.
const mixedCost, aloneCost = 1.15, 3

// A brick that hangs over the array's edge keeps its width for all 32 places, so those outside cost nearly as much.
const overhangCost = 0.7

func (m *differenceCosts) bits(kept folding.Set) float64 {
	view := kept.View(m.array.Shape)
	if view.Moved > mostMoved {
		return math.Inf(1)
	}
	grid := tile.Fit(view.Shape)
	reached, lacking := m.reach(kept, view, grid)
	least := m.along[0].bits()
	for set := reached; set > 0; set = (set - 1) & reached {
		least = min(least, m.expected(set, 0, &lacking))
	}
	if grid.Layout == tile.Line && reached == 1 && m.secondOrder.count > 0 {
		least = min(least, between(m.secondOrder.bits(), m.expected(0, 0, &lacking), min(2*lacking[0], 1)))
	}
	if grid.Layout == tile.Line || grid.X <= mostMoved {
		least = float64(least * mixedCost)
	}
	if grid.Layout != tile.Line {
		padded := func(extent, unit int) float64 { return float64(parallel.Count(extent, unit)*unit) / float64(extent) }
		area := padded(grid.X, tile.BrickColumns) * padded(grid.Y, tile.BrickRows)
		least = float64(least * between(1, area, overhangCost))
	}
	least += float64(tileBits*grid.Tiles()) / float64(m.array.Shape.Len())
	if view.Moved > 1 {
		least *= transposedCost
	}
	return least
}

// reach returns the axes that a grid runs along, and for each the share of values that have no neighbour along it.
func (m *differenceCosts) reach(kept folding.Set, view folding.View, g tile.Grid) (set folding.Set, lacking shares) {
	spans := [3]int{tile.Len, 1, 1}
	if g.Layout != tile.Line {
		spans = [3]int{tile.BrickColumns << g.Across, tile.BrickRows * g.Down(), tile.Strips}
	}
	extents, strides := [3]int{g.X, g.Y, g.Z}, [3]int{1, g.X, g.X * g.Y}
	if g.Layout == tile.Plane {
		extents[2] = 1
	}
	for axis, own := range m.extents {
		for i, extent := range extents {
			if kept.Has(axis) && extent > 1 && strides[i] == m.strides[axis]/view.Moved {
				set |= 1 << axis
				borders := parallel.Count(extent, spans[i]) + extent/own - 1
				lacking[axis] = min(float64(borders)/float64(extent), 1)
			}
		}
	}
	return set, lacking
}

type shares = [folding.MaxAxes]float64

// expected returns the mean bits of differences along a set of axes. Those from `axis` on may lack their neighbour.
func (m *differenceCosts) expected(set folding.Set, axis int, lacking *shares) float64 {
	switch {
	case set == 0:
		return float64(aloneCost * m.along[0].bits())
	case set>>axis == 0:
		return m.along[set].bits()
	case !set.Has(axis):
		return m.expected(set, axis+1, lacking)
	}
	return between(m.expected(set, axis+1, lacking), m.expected(set&^(1<<axis), axis+1, lacking), lacking[axis])
}

// UsualBits estimates the bits that a value takes with the three fastest axes.
func (s *Survey) UsualBits() float64 {
	return Differences{SecondOrder: true}.estimate(s)(folding.Set(1<<min(len(s.extents), 3) - 1))
}
