package multilevel

import (
	"math"
	"math/bits"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// pieceLen is how many places are predicted at a time, so that their sums stay in the nearest cache.
const pieceLen = 512

// sweep settles all levels from the top down, and returns the values of the finest, which must be released.
// It calls `before` ahead of each level. An encoder gives itself, and a decoder nil.
func (p *pyramid[T]) sweep(e *encoding[T], before func(level int)) *lattices[T] {
	before(p.top())
	above := p.sweepTop(e)
	for number := p.top() - 1; number >= p.finest; number-- {
		before(number)
		v := newLattices[T](&p.levels[number], p.layers)
		v.seed(above, p.layers)
		above.release()
		for filter := range filters {
			if v.stencil(filter) != nil {
				p.sweepFilter(e, v, filter)
			}
		}
		above = v
	}
	return above
}

// A sweeper predicts pieces of one lattice.
type sweeper[T codec.Float] struct {
	*lattices[T]
	stencil stencil
	weights [maxTaps]T
	parity  int

	plane int // that the terms are for
	terms [reach + 1][]simd.Term
	parts []simd.Term
	sums  []T // for each dx, and then the predictions and an encoder's inputs
	room  int // of each of those
}

// sweepers are pooled by the size of their type.
var sweepers [2]sync.Pool

// sweepFilter settles the places of one filter.
func (p *pyramid[T]) sweepFilter(e *encoding[T], v *lattices[T], filter int) {
	s, parity, q, store := v.stencil(filter), filter+1, p.quantizer(v.level), &p.stores[v.number]
	pz, py, px := parity>>2, parity>>1&1, parity&1
	var scaled [maxTaps]T
	for k, weight := range &p.weights[v.number][filter] {
		scaled[k] = T(weight) / weightOne
	}
	scaled[0] = T(p.weights[v.number][filter].first(s)) / weightOne
	planes, pool := v.planesOf(pz), &sweepers[raw.Size[T]()/8]
	eachPiece(p.layers*planes, v.rowsOf(py), v.width, pieceLen, func() (func(piece), func()) {
		w := reuse.From[sweeper[T]](pool)
		w.start(v, s, &scaled, parity)
		return func(own piece) {
				layer, z := own.plane/planes, 2*(own.plane%planes)+pz
				if own.plane != w.plane {
					w.aim(own.plane, layer, z)
				}
				first := place{layer, z, 2*own.y + py, 2*own.x + px}
				cell, at := v.cell(layer, z, first.y, first.x), store.rowAt(layer, z, first.y)+2*own.x
				predicted := w.predict(own)
				if e != nil {
					e.quantizePiece(w, &q, first, own, predicted)
					return
				}
				for row := range own.rows {
					q.restoreAll(v.cells[cell+row*v.pitch:], store.from(at+2*row*store.pitch), px,
						predicted[row*v.pitch:][:own.width])
				}
			}, func() {
				w.lattices = nil
				pool.Put(w)
			}
	})
	// No tap reaches the last lattice.
	if filter < filters-1 {
		v.fillMargins(p.layers, parity)
	}
}

// A place is one of a level.
type place struct{ layer, z, y, x int }

func (w *sweeper[T]) start(v *lattices[T], s stencil, weights *[maxTaps]T, parity int) {
	w.lattices, w.stencil, w.weights, w.parity, w.plane = v, s, *weights, parity, -1
	w.room = max(pieceLen/v.width*v.pitch, pieceLen) + slack
	if size := (reach + 3) * w.room; len(w.sums) < size {
		w.sums = make([]T, size)
	}
}

// aim lists the terms of the sums for a plane. Their cells are those of the plane's first place.
func (w *sweeper[T]) aim(plane, layer, z int) {
	w.plane, w.parts = plane, w.parts[:0]
	for dx := range w.terms {
		w.terms[dx] = w.terms[dx][:0]
	}
	py, px := w.parity>>1&1, w.parity&1
	add := func(k int) {
		t, term := w.stencil[k], simd.Term{Weight: raw.Bits(w.weights[k])}
		for dy := -t.dy; dy <= t.dy; dy += max(2*t.dy, 1) {
			for dz := -t.dz; dz <= t.dz; dz += max(2*t.dz, 1) {
				// The only row of a plane is its own mirror image, and has no margins.
				y := (py + dy) * min(w.ny-1, 1)
				term.Starts[term.Count] = w.cell(layer, mirrorOnce(z+dz, w.nz), y, (px+t.dx)%2)
				term.Count++
			}
		}
		w.terms[t.dx] = append(w.terms[t.dx], term)
	}
	// The taps in a place's own row come first in a stencil, and last in the sums.
	own := 0
	for k, t := range w.stencil {
		if t.dz == 0 && t.dy == 0 {
			own++
		} else {
			add(k)
		}
	}
	for k := range own {
		add(k)
	}
	for dx, terms := range w.terms {
		if start := dx*w.room + marginBefore; len(terms) > 0 {
			w.parts = append(w.parts, simd.Term{
				Starts: [4]int{start + (px-dx)>>1, start + (px+dx)>>1}, Count: 1 + min(dx, 1), Weight: raw.Bits(T(1)),
			})
		}
	}
}

// predict returns the predictions of a piece, whose rows lie as far apart as those of the lattice.
func (w *sweeper[T]) predict(own piece) []T {
	first, length := own.y*w.pitch+own.x, (own.rows-1)*w.pitch+own.width
	for dx, terms := range w.terms {
		if len(terms) > 0 {
			blend(w.sums[dx*w.room:][:marginBefore+length+marginAfter], w.cells, first-marginBefore, terms)
		}
	}
	predicted := w.sums[(reach+1)*w.room:][:length]
	blend(predicted, w.sums, 0, w.parts)
	return predicted
}

// inputs returns room for the values of a piece.
func (w *sweeper[T]) inputs(own piece) []T { return w.sums[(reach+2)*w.room:][:own.rows*own.width] }

// blend sets dst to the sum of some terms, in their order, whose runs start so far into src. Both slices must have
// slack.
func blend[T codec.Float](dst, src []T, offset int, terms []simd.Term) {
	if simd.Blend(dst, src, offset, terms) {
		return
	}
	// Adding to this zero changes nothing, not even a zero's sign.
	for i := range dst {
		dst[i] = T(math.Copysign(0, -1))
	}
	for _, t := range terms {
		weight, run := raw.FromBits[T](t.Weight), func(k int) []T { return src[offset+t.Starts[k%t.Count]:][:len(dst)] }
		a, b, c, d := run(0), run(1), run(2), run(3)
		for i, sum := range a {
			if t.Count > 1 {
				sum += b[i]
			}
			if t.Count > 2 {
				sum += c[i] + d[i]
			}
			dst[i] = fma(weight, sum, dst[i])
		}
	}
}

// sweepTop settles the top level, with cubic splines along one axis at a time.
func (p *pyramid[T]) sweepTop(e *encoding[T]) *lattices[T] {
	store := &p.stores[p.top()]
	v, q, places := newLattices[T](store.level, p.layers), p.quantizer(store.level), store.nz*store.ny*store.pitch
	parallel.Each(p.layers, max(taskLen/4/places, 1), func(first, end int) {
		values := make([]T, places) // laid out as the codes are
		for layer := first; layer < end; layer++ {
			r := store.from(layer * places)
			settle := func(i int, predicted T) { values[i] = q.restore(r, i, predicted) }
			if e != nil {
				e.loadTop(values, layer)
				clear(r.codes[:places])
				settle = func(i int, predicted T) { values[i] = e.quantizeOne(&q, r, i, values[i], predicted) }
			}
			interpolate(values, [3]int{v.nx, v.ny, v.nz}, [3]int{1, store.pitch, v.ny * store.pitch}, settle)
			for row := range v.nz * v.ny {
				start := v.cell(layer, row/v.ny, row%v.ny, 0)
				for x, value := range values[row*store.pitch:][:v.nx] {
					v.cells[start+x&1*v.size+x>>1] = value
				}
			}
		}
	})
	return v
}

// interpolate calls settle with each place of a volume and its prediction from the places that have been settled.
func interpolate[T codec.Float](values []T, extents, strides [3]int, settle func(i int, predicted T)) {
	settle(0, 0)
	for s := 1 << bits.Len(uint(max(extents[0], extents[1], extents[2])-1)) / 2; s > 0; s /= 2 {
		gaps := [3]int{2 * s, 2 * s, 2 * s}
		for axis, extent := range extents {
			var first, at [3]int
			first[axis] = s
			d := s * strides[axis]
			for at[2] = first[2]; at[2] < extents[2]; at[2] += gaps[2] {
				for at[1] = first[1]; at[1] < extents[1]; at[1] += gaps[1] {
					for at[0] = first[0]; at[0] < extents[0]; at[0] += gaps[0] {
						i := at[0] + at[1]*strides[1] + at[2]*strides[2]
						predicted := values[i-d]
						if at[axis]+s < extent {
							predicted = T(0.5 * (predicted + values[i+d]))
						}
						if at[axis] >= 3*s && at[axis]+3*s < extent {
							predicted = fma(-0.0625, values[i-3*d]+values[i+3*d], T(1.125*predicted))
						}
						settle(i, predicted)
					}
				}
			}
			gaps[axis] = s
		}
	}
}
