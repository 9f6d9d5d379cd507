// Package multilevel interpolates an array level by level, with a filter that is fitted to each pass.
// multilevel.cu is its twin.
//
// Level L is the points whose places are multiples of 2^L. Those whose places are even along every axis come from the
// next level up. The others fall into lattices by which of their places are odd, and a pass takes one lattice. It
// predicts each point from pairs of decoded points that lie opposite one another.
//
// Each lattice is kept as an array of its own, with a margin that mirrors the level at its ends. So each tap lies at a
// fixed distance, and no point is a special case.
package multilevel

import (
	"math/bits"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/space"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

const (
	maxCandidates = fit.Width - 2
	maxTaps       = 20
	sizeTaps      = 6 // the nearest pairs, whose residuals make the context

	groupContexts   = 32 // the contexts that a group of passes shares
	filtersInRecord = 4

	streamLen    = 1 << 17
	coarsePoints = 1 << 12 // a level up to this size goes whole into the first stream
)

// A level describes its lattices.
type level struct {
	number   int
	odd      int // a bit for each axis along which it has odd places
	extents  [space.Rank]int
	strides  [space.Rank]int // in the array
	margins  [space.Rank]int
	padded   [space.Rank]int // a lattice's extents with its margins
	pitches  [space.Rank]int
	cells    int // of a padded lattice
	start    int // of the first lattice
	isCoarse bool
}

// A pass is one lattice of a level.
type pass struct {
	level, parity int // a bit of the parity for each axis along which its places are odd
	counts        [space.Rank]int
	points        int
	candidates    []space.Offset
	indexSteps    [maxCandidates]int // how far each candidate lies in the array
	sizeWeights   [sizeTaps]int      // which add up to 32
	group         int
	share, at     int // how many of its points each stream takes, and where in the stream
}

// A grid is the predictor for one shape.
type grid struct {
	halves [space.Rank]int // 1 for an axis that each level halves
	levels []level         // from the coarsest
	passes []pass
	cells  int
	sizes  ans.Sizes
}

// newGrid takes a shape that is not empty. With `planes`, it leaves out all but the two fastest axes.
func newGrid(shape codec.Shape, planes bool) *grid {
	g, axes, top := new(grid), space.Of(shape), 0
	for axis, extent := range axes.Extents {
		if extent > space.ShortAxis && (axis < 2 || !planes) {
			g.halves[axis], top = 1, max(top, bits.Len(uint(extent-1)))
		}
	}
	g.sizes.Streams = parallel.Count(shape.Len(), streamLen)
	for number := top; number >= 0; number-- {
		g.addLevel(axes, number)
	}
	g.assignGroups()
	g.sizes.ModelRecords = parallel.Count(len(g.passes), filtersInRecord)
	return g
}

// parities has those with fewer odd places first, so that each pass finds the most neighbours.
var parities = [...]int{0, 1, 2, 4, 8, 3, 5, 6, 9, 10, 12, 7, 11, 13, 14, 15}

func (g *grid) addLevel(axes space.Axes, number int) {
	l, odd := level{number: number, start: g.cells, cells: 1}, 0
	for axis, extent := range axes.Extents {
		l.extents[axis] = (extent-1)>>(number*g.halves[axis]) + 1
		l.strides[axis] = axes.Strides[axis] << (number * g.halves[axis])
		if g.halves[axis] == 1 && l.extents[axis] > 1 {
			odd |= 1 << axis
		}
	}
	l.isCoarse = codec.Shape(l.extents[:]).Len() <= coarsePoints
	known := 0
	for _, parity := range parities {
		// Only the top level has to code its even points.
		if parity&^odd == 0 && (parity > 0 || len(g.levels) == 0) {
			g.addPass(&l, parity, candidatesFor(&l, odd, parity, known))
		}
		known |= 1 << parity
	}
	for axis, extent := range l.extents {
		l.padded[axis] = (extent-1)>>g.halves[axis] + 1 + 2*l.margins[axis]
		l.pitches[axis] = l.cells
		l.cells *= l.padded[axis]
	}
	l.odd = odd
	g.levels = append(g.levels, l)
	g.cells += l.cells << bits.OnesCount(uint(odd))
}

// nearest lists the offsets along each set of axes.
var nearest = sync.OnceValue(func() (all [1 << space.Rank][]space.Offset) {
	for axes := range all {
		var low, high space.Offset
		for axis := range high {
			high[axis] = [...]int{0, 15, 5, 5, 3}[bits.OnesCount(uint(axes))] * (axes >> axis & 1)
			low[axis] = -high[axis]
		}
		all[axes] = space.Backward(low, high)
	}
	return all
})

// candidatesFor returns one of each of the nearest pairs that lie in the known lattices.
func candidatesFor(l *level, odd, parity, known int) (found []space.Offset) {
	for _, o := range nearest()[odd] {
		other, fits := parity, true
		for axis, step := range o {
			other ^= step & 1 << axis
			// Along a short axis, a long reach would find only mirrored points, and cost a wide margin.
			fits = fits && max(step, -step) <= l.extents[axis]/4|1
		}
		if fits && known>>other&1 != 0 {
			found = append(found, o)
		}
		if len(found) == maxCandidates {
			break
		}
	}
	return found
}

func (g *grid) addPass(l *level, parity int, candidates []space.Offset) {
	p := pass{level: len(g.levels), parity: parity, points: 1, candidates: candidates, at: g.sizes.StreamLen}
	for axis, extent := range l.extents {
		p.counts[axis] = (extent-1-parity>>axis&1)>>g.halves[axis] + 1
		p.points *= p.counts[axis]
		for k, o := range candidates {
			p.indexSteps[k] += o[axis] * l.strides[axis]
			l.margins[axis] = max(l.margins[axis], (max(o[axis], -o[axis])+1)/2)
		}
	}
	near, total, left := candidates[:min(len(candidates), sizeTaps)], 0, 32
	for _, o := range near {
		total += 1024 / o.Distance()
	}
	for k, o := range near {
		p.sizeWeights[k] = 1024 / o.Distance() * 32 / total
		left -= p.sizeWeights[k]
	}
	p.sizeWeights[0] += left
	streams := g.sizes.Streams
	if l.isCoarse {
		streams = 1
	}
	p.share = parallel.Count(p.points, streams*ans.Lanes) * ans.Lanes
	g.sizes.StreamLen += p.share
	g.passes = append(g.passes, p)
}

// assignGroups gives tables of their own to the passes of the finest level, and to those of the next by how many of
// their places are odd, as far as they have the points to pay for them.
func (g *grid) assignGroups() {
	group, lastKind := 0, 0
	for i := range g.passes {
		p, kind := &g.passes[i], 0
		if number := g.levels[p.level].number; p.points >= 2048 && number == 0 {
			kind = -p.parity
		} else if p.points >= 2048 && number <= 2 {
			kind = 8*number + min(bits.OnesCount(uint(p.parity)), 4/number)
		}
		if kind != 0 && kind != lastKind {
			group, lastKind = group+1, kind
		}
		p.group = group
	}
	g.sizes.Contexts = (group + 1) * groupContexts
}

// Sizes describes the streams.
func (g *grid) Sizes() ans.Sizes { return g.sizes }

// lattice returns where the lattice of a parity starts. Only the parities that the level has take room.
func (l *level) lattice(parity int) int {
	number := 0
	for axis := space.Rank - 1; axis >= 0; axis-- {
		if l.odd>>axis&1 != 0 {
			number = 2*number + parity>>axis&1
		}
	}
	return l.start + number*l.cells
}

// cell returns where a point of a level is kept. Its places may lie in the margins.
func (g *grid) cell(l *level, places space.Offset) int {
	parity, cell := 0, 0
	for axis, place := range places {
		parity |= place & g.halves[axis] << axis
		cell += (place>>g.halves[axis] + l.margins[axis]) * l.pitches[axis]
	}
	return l.lattice(parity) + cell
}

// places returns where in its level a pass's point lies.
func (g *grid) places(p *pass, point int) (places space.Offset) {
	for axis, count := range p.counts {
		places[axis] = point%count<<g.halves[axis] + p.parity>>axis&1
		point /= count
	}
	return places
}

// distances returns how far from a pass's point the two points of a pair are kept.
func (g *grid) distances(p *pass, o space.Offset) [2]int {
	l, own := &g.levels[p.level], g.places(p, 0)
	var before, after space.Offset
	for axis, step := range o {
		before[axis], after[axis] = own[axis]-step, own[axis]+step
	}
	return [2]int{g.cell(l, before) - g.cell(l, own), g.cell(l, after) - g.cell(l, own)}
}

// mirror returns the place inside an extent that stands for any place. The two are both even, or both odd.
func mirror(place, extent int) int {
	if place >= 0 && place < extent {
		return place
	}
	period := 2 * (extent - 1)
	place = max(place, -place) % period
	return min(place, period-place)
}

// divisor returns by how much a level tightens the bound. The errors of a coarse level reach many predictions, and
// from three axes on it has so few of the points that it can afford more.
func (g *grid) divisor(number int) float64 {
	if g.halves[0]+g.halves[1]+g.halves[2]+g.halves[3] >= 3 {
		return [...]float64{1, 1.4, 1.9, 2.4, 3}[min(number, 4)]
	}
	return [...]float64{1, 1.15, 1.32, 1.52, 1.75, 2}[min(number, 5)]
}

// samples returns how many of a pass's points the fit looks at.
func (p *pass) samples() int {
	if p.points < 64 || len(p.candidates) < 2 {
		return 0
	}
	return min(p.points, parallel.Count(min(p.points/48+1, 2048), fit.GroupLen)*fit.GroupLen)
}

// allowed returns the candidates that can have a weight. The nearest is the base.
func (p *pass) allowed() uint32 { return (1<<len(p.candidates) - 1) &^ 1 }
