// Package spline is the closed-loop predictor of cuSZ-i and SZ3: it interpolates from coarse points to fine ones, and
// quantizes each point against its prediction. It takes the place of both the quantizer and the predictor.
//
// Anchors, on a coarse lattice, are kept exactly. Each level then halves the spacing. It predicts the points that are
// new along one axis, then along two, then along three, each from a blend of the splines through its neighbours on
// those axes. A tile also works out its far faces, just as its neighbours do, so tiles need nothing from one another
// but codes.
package spline

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/stage/tile"
)

// A grid covers an array with tiles, and says where each point's code lies. Its arrays go x, y, z.
// An array of two axes has no y, and one of one axis has only z.
type grid struct {
	Extents [3]int
	Passes  []pass  // in the order of the work, and of the codes
	Layers  []layer // in the same order
	// All the levels that a tile of the whole array can hold, with no passes; tuning samples these tiles.
	Whole layer

	// Segments holds the lengths of the runs of codes that should each have a codebook.
	// Each starts at a multiple of tile.Len.
	Segments []int
}

// A layer is the levels that one set of tiles works out. It takes every point whose coordinates are multiples of 1 <<
// Shift.
//
// An array that has several tiles along each of three axes has two: its even points, and then its finest level. The
// coarse levels of a tile are too small to keep a GPU busy, and as an array of their own they also have fewer anchors
// and edges.
type layer struct {
	Shift, Levels int
	Extents       [3]int
	TileBits      [3]int // a tile has 1 << TileBits cells along each axis
	Passes        []pass
}

// IsSeeded reports whether the layer starts from the one before, and not from anchors.
func (l *layer) IsSeeded() bool { return len(l.Passes) > 0 && l.Passes[0].Odd != 0 }

// A pass is the points of one level that are new along the same axes. Their codes are in C order.
type pass struct {
	Level  int    // its points are 1 << Level from their nearest neighbours
	Odd    int    // a bit for each axis along which they are new; none for the anchors
	Counts [3]int // of its points along each axis
	Start  int    // the position of its first code
}

// A segment has at least minSegment codes, to pay for its codebook. Levels above ownBookLevel share one.
const minSegment, ownBookLevel = 4096, 3

// Kernels keep pitches in 32 bits, so an axis whose step is this many values or more joins the next faster one.
const maxPitch = 1 << 32

// compactBits returns the size of tile, in bits, that fits a GPU's shared memory.
func compactBits(t codec.Type) int { return 15 - bits.TrailingZeros(uint(t.Size())) }

// newGrid returns the grid whose tiles are as near to cubes as the shape allows, with up to 1 << tileBits cells.
func newGrid(shape codec.Shape, tileBits int) *grid {
	g := &grid{Extents: folding.XYZ(shape)}
	for axis := 2; axis > 0; axis-- {
		if e := &g.Extents; e[axis] > 1 && codec.Shape(e[:axis]).Len() >= maxPitch {
			e[axis-1], e[axis] = e[axis-1]*e[axis], 1
		}
	}
	// Kernels march along z, so it takes the slowest axis that there is.
	if e := g.Extents; e[1] == 1 {
		g.Extents = [3]int{1, 1, e[0]}
	} else if e[2] == 1 {
		g.Extents = [3]int{e[0], 1, e[1]}
	}
	g.Whole = newLayer(g.Extents, 0, tileBits)
	g.Layers, g.Segments = []layer{g.Whole}, []int{0}
	if whole := g.Whole; !whole.covers(0) && !whole.covers(1) && !whole.covers(2) {
		whole.Levels = 1
		g.Layers = []layer{newLayer(pass{}.countsIn(g.Extents), 1, tileBits), whole}
	}
	g.add(g.Layers[0].Shift+g.Layers[0].Levels-1, 0)
	for i, first := 0, 0; i < len(g.Layers); i, first = i+1, len(g.Passes) {
		l := &g.Layers[i]
		for level := l.Shift + l.Levels - 1; level >= l.Shift; level-- {
			for _, odd := range []int{1, 2, 4, 3, 5, 6, 7} {
				g.add(level, odd)
			}
		}
		l.Passes = g.Passes[first:]
	}
	return g
}

func (l *layer) covers(axis int) bool { return 1<<l.TileBits[axis] >= l.Extents[axis] }

func newLayer(extents [3]int, shift, tileBits int) layer {
	l := layer{Shift: shift, Extents: extents}
	for turn := 0; tileBits > 0 && turn < 3*64; turn++ {
		if axis := turn % 3; !l.covers(axis) {
			l.TileBits[axis]++
			tileBits--
		}
	}
	// The anchors lie on every corner between tiles.
	l.Levels = max(slices.Max(l.TileBits[:]), 1)
	for axis, size := range l.TileBits {
		if !l.covers(axis) {
			l.Levels = min(l.Levels, size)
		}
	}
	return l
}

func (g *grid) add(level, odd int) {
	p := pass{Level: level, Odd: odd}
	p.Counts = p.countsIn(g.Extents)
	if p.len() == 0 {
		return
	}
	if last := len(g.Passes) - 1; last >= 0 {
		p.Start = g.Passes[last].Start + g.Passes[last].len()
		if (level == 0 || level <= ownBookLevel && level < g.Passes[last].Level) &&
			g.Segments[len(g.Segments)-1] >= minSegment {
			p.Start, g.Segments = parallel.Count(p.Start, tile.Len)*tile.Len, append(g.Segments, 0)
		}
	}
	g.Segments[len(g.Segments)-1] += p.len()
	g.Passes = append(g.Passes, p)
}

func (p pass) len() int { return p.Counts[0] * p.Counts[1] * p.Counts[2] }

// first returns the coordinate of the pass's first point along an axis.
func (p pass) first(axis int) int { return p.Odd >> axis & 1 << p.Level }

func (p pass) countsIn(extents [3]int) (counts [3]int) {
	for axis, extent := range extents {
		counts[axis] = (extent - p.first(axis) + 2<<p.Level - 1) >> (p.Level + 1)
	}
	return counts
}

func (l *layer) tileCounts() (counts [3]int) {
	for axis, extent := range l.Extents {
		// A last plane that is the far face of a tile needs no tile of its own.
		counts[axis] = max(parallel.Count(extent-1, 1<<l.TileBits[axis]), 1)
	}
	return counts
}

// Tiles returns the number of tiles.
func (l *layer) Tiles() int {
	counts := l.tileCounts()
	return counts[0] * counts[1] * counts[2]
}

// Seeds returns how many values the first layer hands to the second.
func (g *grid) Seeds() int { return (len(g.Layers) - 1) * codec.Shape(g.Layers[0].Extents[:]).Len() }
