package spline

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// A box holds a tile and its far faces, one level at a time. A point that must not serve as a neighbour is NaN.
//
// The level cuts the box into cells of 2×2×2 points. A point's parity is the axes along which it is odd. Each parity
// has an array with a place for every cell, so a pass is a few loops over whole arrays. The last cells may lack their
// odd points; those places are padding, and nothing depends on them.
type box[T codec.Float] struct {
	grid    *grid
	layer   *layer
	fills   missing.Fills[T]
	filters [splines]filter[T]
	rowAxis int // the fastest axis that is longer than one

	origin, size [3]int // in the layer's points
	own          [3]int // the size without the faces that other tiles own

	level          int // within the layer
	cells, pitches [3]int
	odds           [3]int // the cells along each axis that have their odd points
	parts          [8][]T
	lines          [3][]T
	zeros, spare   []T
	codes          []int16

	splines [3]*filter[T] // of the pass
	weights [3]T
}

var boxesPool [2]sync.Pool // for each type

// release keeps the box's memory for another.
func (b *box[T]) release() { boxesPool[raw.Size[T]()/8].Put(b) }

func newBox[T codec.Float](g *grid, l *layer, fills missing.Fills[T]) *box[T] {
	b := reuse.From[box[T]](&boxesPool[raw.Size[T]()/8])
	b.grid, b.layer, b.fills, b.rowAxis = g, l, fills, 0
	for s, tension := range tensions {
		b.filters[s] = newFilter[T](tension)
	}
	for b.rowAxis < 2 && g.Extents[b.rowAxis] == 1 {
		b.rowAxis++
	}
	return b
}

// place returns where a point lies among the layer's, in C order.
func (l *layer) place(x, y, z int) int { return (z*l.Extents[1]+y)*l.Extents[0] + x }

// bounds returns where a tile starts, and its size with its far faces.
func (l *layer) bounds(tile int) (origin, size [3]int) {
	for axis, count := range l.tileCounts() {
		cells := 1 << l.TileBits[axis]
		origin[axis], tile = tile%count*cells, tile/count
		size[axis] = min(cells+1, l.Extents[axis]-origin[axis])
	}
	return origin, size
}

func (b *box[T]) locate(tile int) {
	b.origin, b.size = b.layer.bounds(tile)
	for axis, bits := range b.layer.TileBits {
		b.own[axis] = b.size[axis]
		if b.origin[axis]+b.size[axis] < b.layer.Extents[axis] {
			b.own[axis] = 1 << bits
		}
	}
}

func (b *box[T]) setLevel(level int) {
	b.level, b.cells, b.odds = level, pass{Level: level}.countsIn(b.size), pass{Level: level, Odd: 7}.countsIn(b.size)
	b.pitches = [3]int{1, b.cells[0], b.cells[0] * b.cells[1]}
	resize(&b.codes, b.len())
}

// len returns the number of cells.
func (b *box[T]) len() int { return b.pitches[2] * b.cells[2] }

// counts returns the points of a parity along each axis.
func (b *box[T]) counts(parity int) [3]int {
	counts := b.cells
	for axis, odd := range &b.odds {
		if parity>>axis&1 != 0 {
			counts[axis] = odd
		}
	}
	return counts
}

func resize[E any](s *[]E, n int) []E {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}

func (b *box[T]) part(parity int) []T { return resize(&b.parts[parity], b.len()) }

// rows calls f for each row of a lattice of so many points, with its first point's coordinates and cell, and its
// length.
func (b *box[T]) rows(counts [3]int, f func(k [3]int, at, n int)) {
	n := counts[b.rowAxis]
	counts[b.rowAxis] = min(n, 1)
	for z := range counts[2] {
		for y := range counts[1] * counts[0] {
			f([3]int{0, y, z}, y*b.pitches[1]+z*b.pitches[2], n)
		}
	}
}

// clearPadding sets the places that lie past a lattice of so many points to zero.
func (b *box[T]) clearPadding(values []T, counts [3]int) {
	for axis, pitch := range b.pitches {
		for at := counts[axis] * pitch; counts[axis] < b.cells[axis] && at < len(values); at += b.cells[axis] * pitch {
			values[at] = 0
			if pitch > 1 {
				clear(values[at:][:pitch])
			}
		}
	}
}

// index returns where the point of a parity in cell k lies in the array.
func (b *box[T]) index(parity int, k [3]int) int {
	along := func(axis int) int { return (b.origin[axis] + (2*k[axis]+parity>>axis&1)<<b.level) << b.layer.Shift }
	return (along(2)*b.grid.Extents[1]+along(1))*b.grid.Extents[0] + along(0)
}

// position returns where the code of a pass's point in cell k lies.
func (b *box[T]) position(p *pass, k [3]int) int {
	along := func(axis int) int { return b.origin[axis]>>(b.level+1) + k[axis] }
	return p.Start + (along(2)*p.Counts[1]+along(1))*p.Counts[0] + along(0)
}

func (b *box[T]) usable(x T) T {
	if b.fills.Has(x) {
		return T(math.NaN())
	}
	return x - (x - x)
}

// gather sets the points of a parity from the array, and returns them. The caller must hide the fill values.
func (b *box[T]) gather(array []T, parity int) []T {
	values, counts, stride := b.part(parity), b.counts(parity), 2<<b.level<<b.layer.Shift
	b.clearPadding(values, counts)
	b.rows(counts, func(k [3]int, at, n int) {
		row, from := values[at:][:n], b.index(parity, k)
		if later := from + 4*b.grid.Extents[0]; stride == 2 && b.isLarge() && later < len(array) {
			simd.Prefetch(array[later:], min(2*n, 256), 1, 0)
		}
		if stride > 2 || !simd.Evens(row, array[from:]) {
			for i := range row {
				x := array[from]
				row[i], from = x-(x-x), from+stride
			}
		}
	})
	return values
}

// sweep calls f for each of the layer's passes, with the box at that pass's level and the earlier passes' values in it.
func (b *box[T]) sweep(seeds []T, f func(p *pass)) {
	b.setLevel(b.layer.Levels - 1)
	if first, part := &b.grid.Layers[0], b.part(0); b.layer.IsSeeded() {
		b.rows(b.cells, func(k [3]int, at, n int) {
			copy(part[at:][:n], seeds[first.place(b.origin[0]/2, b.origin[1]/2+k[1], b.origin[2]/2+k[2]):])
		})
	}
	for i := range b.layer.Passes {
		p := &b.layer.Passes[i]
		if level := p.Level - b.layer.Shift; level < b.level {
			finer := pass{Level: level}.countsIn(b.size)
			resize(&b.spare, finer[0]*finer[1]*finer[2])
			b.merge(finer, func(k [3]int, even, odd []T) {
				interleave(b.spare[(k[2]*finer[1]+k[1])*finer[0]:], even, odd)
			})
			b.parts[0], b.spare = b.spare, b.parts[0]
			b.setLevel(level)
		}
		f(p)
	}
}

// merge calls f for each row of so many of the level's points, with those at its even places and those at its odd ones.
func (b *box[T]) merge(counts [3]int, f func(k [3]int, even, odd []T)) {
	b.rows(counts, func(k [3]int, _, n int) {
		parity, at := k[1]%2*2+k[2]%2*4, k[1]/2*b.pitches[1]+k[2]/2*b.pitches[2]
		var odd []T
		if n > 1 {
			odd = b.parts[parity|1<<b.rowAxis][at:][:n/2]
		}
		f(k, b.parts[parity][at:][:(n+1)/2], odd)
	})
}

func interleave[T codec.Float](dst, even, odd []T) {
	dst = dst[:len(even)+len(odd)]
	dst[2*len(even)-2] = even[len(even)-1]
	for i := simd.Interleave(dst, even, odd, false); i < len(odd); i++ {
		pair := (*[2]T)(dst[2*i:])
		pair[0], pair[1] = even[i], odd[i]
	}
}

// rowOf returns where a row of the box starts among the layer's points.
func (b *box[T]) rowOf(k [3]int) int {
	return b.layer.place(b.origin[0], b.origin[1]+k[1], b.origin[2]+k[2])
}

// seed hands the values that the tile owns to the next layer.
func (b *box[T]) seed(seeds []T) {
	b.merge(b.own, func(k [3]int, even, odd []T) { interleave(seeds[b.rowOf(k):], even, odd) })
}

// store writes the values that the tile owns, but not those that are NaN here. Other tiles may be reading the exact
// values on its near faces. Vectors rewrite those with the same bits; Go code may not, so it writes only what differs.
func (b *box[T]) store(array []T) {
	b.merge(b.own, func(k [3]int, even, odd []T) {
		row, from := array[b.rowOf(k):][:len(even)+len(odd)], [2][]T{even, odd}
		for i := 2 * simd.Interleave(row, even, odd, true); i < len(row); i++ {
			if x := from[i&1][i>>1]; x == x && raw.Bits(x) != raw.Bits(row[i]) {
				row[i] = x
			}
		}
	})
}

func (b *box[T]) isLarge() bool { return b.size[0]*b.size[1]*b.size[2] >= 1<<15 }

// prefetch asks for some planes of a tile's part of the array, if the cache can hold it all. The passes would otherwise
// wait for each row. The processor takes few requests at a time, so each of the layer's passes asks for its own share.
func (b *box[T]) prefetch(array []T, tile, pass int) {
	l := b.layer
	if b.rowAxis > 0 || l.Shift > 0 || b.isLarge() || tile >= l.Tiles() {
		return
	}
	origin, size := l.bounds(tile)
	for z := pass; z < size[2]; z += len(l.Passes) {
		simd.Prefetch(array[l.place(origin[0], origin[1], origin[2]+z):], size[0], size[1], l.Extents[0])
	}
}
