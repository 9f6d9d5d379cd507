package multilevel

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/ans"
)

// An encoding is an array on its way into a pyramid.
type encoding[T codec.Float] struct {
	*pyramid[T]
	array     []T
	fills     *missing.Set[T]
	hasFills  bool
	hasMasked atomic.Bool
	decoded   *lattices[T] // of the finest level, once all is predicted

	// The fill values that lie in the array's range, or within the bound of it, by whether they are in the inner range.
	inner, outer        missing.Fills[T]
	innerLow, innerHigh T
}

// Encode predicts an array, and lists the steps of its tiles.
func (g *grid) Encode(src codec.Array, p codec.Params) ans.Listing {
	if src.Type == codec.Float32 {
		return encode(g, codec.Values[float32](src), p)
	}
	return encode(g, codec.Values[float64](src), p)
}

func encode[T codec.Float](g *grid, array []T, p codec.Params) ans.Listing {
	e := predict(g, array, p)
	defer p.Echo.Offer(raw.View[byte](array), func(dst []byte) { e.writeOut(raw.View[T](dst), e.decoded, &g.axes, 0) },
		e.release)
	defer p.Clock.Lap("code", p.Clock.Start())
	if e.hasMasked.Load() {
		e.findMasks()
	}
	listing := e.list()
	listing.Model = e.model()
	return listing
}

// predict fits the filters and finds all residuals. The result must be released.
func predict[T codec.Float](g *grid, array []T, p codec.Params) *encoding[T] {
	start := p.Clock.Start()
	e := &encoding[T]{pyramid: newPyramid[T](g, p.Bound, 0), array: array, fills: missing.NewSet[T](p.Fills)}
	var near missing.Fills[T]
	if near, e.hasFills = nearFills(array, missing.NewFills[T](p.Fills), T(2*p.Bound)); e.hasFills {
		e.innerLow, e.innerHigh = e.innerRange()
	}
	for _, fill := range near {
		if e.isInner(fill) {
			e.inner = append(e.inner, fill)
		} else {
			e.outer = append(e.outer, fill)
		}
	}
	// A small array's filters are not worth a goroutine.
	parallel.Each(g.top()*filters, max(8*taskLen/g.values, 1), func(first, end int) {
		for n := first; n < end; n++ {
			e.weights[n/filters][n%filters] = e.fit(&g.levels[n/filters], n%filters)
		}
	})
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	e.decoded = e.sweep(e, func(int) {})
	return e
}

func (e *encoding[T]) release() {
	e.decoded.release()
	e.pyramid.release()
}

// nearFills returns the fill values that lie within a distance of an array's range, and whether any is in it.
func nearFills[T codec.Float](array []T, fills missing.Fills[T], distance T) (near missing.Fills[T], occur bool) {
	const runLen = 8 * taskLen
	var isFound atomic.Bool
	ends := make([]T, 2*parallel.Count(len(array), runLen))
	parallel.Each(len(array), runLen, func(first, end int) {
		run := array[first:end]
		low, high := missing.Extremes(run)
		isIn := func(fill T) bool { return missing.Contains(run, fill) }
		if low > high {
			low, high = T(math.NaN()), T(math.NaN())
		} else if !isFound.Load() && slices.ContainsFunc(fills.Between(low, high), isIn) {
			isFound.Store(true)
		}
		ends[first/runLen*2], ends[first/runLen*2+1] = low, high
	})
	return fills.Near(ends, distance), isFound.Load()
}

// model returns a record for the weights of each level under the top, and then one for the masks.
func (e *encoding[T]) model() (stored [][]uint32) {
	for number := range e.weights {
		var out records.Writer
		for filter := range filters {
			if s := e.levels[number].stencil(filter); s != nil {
				e.weights[number][filter].write(&out, s)
			}
		}
		stored = append(stored, out.Record())
	}
	return append(stored, e.masks.record(valueBits[T]()))
}

// load sets dst to every so many of a row's places, from `first` on.
func (e *encoding[T]) load(dst []T, level int, first place, gap int) {
	row := e.array[e.layerStart(first.layer)+e.rowStart(level, first.z, first.y):]
	inside := min(max((e.nx-1)>>level-first.x+gap, 0)/gap, len(dst))
	start, stride := e.along(level, first.x), gap*e.strideX<<level
	if stride != 2 || !simd.Evens(dst[:inside], row[start:]) {
		for i := range dst[:inside] {
			dst[i] = row[start+i*stride]
		}
	}
	for i := inside; i < len(dst); i++ {
		dst[i] = row[(e.nx-1)*e.strideX]
	}
}

// quantizePiece sets the residuals and the values of a piece of a lattice.
func (e *encoding[T]) quantizePiece(w *sweeper[T], q *quantizer[T], first place, own piece, predicted []T) {
	store, inputs, parity := &e.stores[w.number], w.inputs(own), first.x%2
	for row := range own.rows {
		e.load(inputs[row*own.width:][:own.width], w.number, place{first.layer, first.z, first.y + 2*row, first.x}, 2)
	}
	outer, inner := e.outer.Near(inputs, 2*q.Limit), e.inner.Near(inputs, 2*q.Limit)
	if e.hasFills {
		outer = outer.Hide(inputs, 2*q.Limit)
	}
	cell, at := w.cell(first.layer, first.z, first.y, first.x), store.rowAt(first.layer, first.z, first.y)+2*own.x
	for row := range own.rows {
		values, r := w.cells[cell+row*w.pitch:][:own.width], store.from(at+2*row*store.pitch)
		originals := inputs[row*own.width:][:own.width]
		if q.quantizeAll(values, r, parity, originals, predicted[row*w.pitch:]) {
			e.noteMasked()
		}
		keepExact := func(fills missing.Fills[T], among []T) {
			if !slices.ContainsFunc(fills, func(fill T) bool { return missing.Contains(among, fill) }) {
				return
			}
			for i, x := range originals {
				if x-x == 0 && fills.Has(among[i]) {
					values[i] = r.setExact(2*i+parity, x)
				}
			}
		}
		if len(outer)+len(inner) > 0 {
			keepExact(outer, values)
			keepExact(inner, values)
			keepExact(inner, originals)
		}
		if end := 2 * own.width; own.x+own.width == w.width && 2*own.x+end < store.pitch {
			clear(r.codes[end : store.pitch-2*own.x])
		}
	}
}

func (e *encoding[T]) noteMasked() {
	if !e.hasMasked.Load() {
		e.hasMasked.Store(true)
	}
}

// loadTop sets values, which are laid out as the codes are, to a layer of the top level.
func (e *encoding[T]) loadTop(values []T, layer int) {
	top := &e.stores[e.top()]
	for row := range top.nz * top.ny {
		e.load(values[row*top.pitch:][:top.nx], top.number, place{layer, row / top.ny, row % top.ny, 0}, 1)
	}
}

// quantizeOne is [quantizer.quantize] for any value. An ordinary one must not decode to a fill value.
func (e *encoding[T]) quantizeOne(q *quantizer[T], r residualRow[T], place int, x, predicted T) T {
	if e.isMasked(x) {
		e.noteMasked()
		return q.quantize(r, place, T(math.NaN()), predicted)
	}
	value := q.quantize(r, place, x, predicted)
	if e.fills.IsSpecial(x) || e.fills.IsSpecial(value) {
		return r.setExact(place, x)
	}
	return value
}

// Trace returns the residuals. The exceptions are the exact values and the special ones.
func (g *grid) Trace(src codec.Array, p codec.Params) codec.Trace {
	if src.Type == codec.Float32 {
		return trace(g, codec.Values[float32](src), p)
	}
	return trace(g, codec.Values[float64](src), p)
}

func trace[T codec.Float](g *grid, array []T, p codec.Params) codec.Trace {
	e := predict(g, array, p)
	defer e.release()
	t := codec.Trace{Residuals: make([]int32, len(array))}
	for row := range g.layers * g.nz * g.ny {
		layer, z, y := row/g.ny/g.nz, row/g.ny%g.nz, row%g.ny
		for x := range g.nx {
			index := g.layerStart(layer) + g.rowStart(0, z, y) + g.along(0, x)
			store, at := e.origin(0, layer, z, y, x)
			if store.codes[at] == exactCode || e.fills.IsSpecial(array[index]) {
				t.Exceptions = append(t.Exceptions, index)
			} else {
				t.Residuals[index] = int32(store.residual(at))
			}
		}
	}
	slices.Sort(t.Exceptions)
	return t
}
