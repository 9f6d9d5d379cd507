package format2

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/stage/quantize"
)

// slack lets a vector run past the end of a row.
const slack = 2 * laneCount

var bytesPool reuse.Pool[byte]

// sweep takes the passes in order.
func (c *coding[T]) sweep(stored [][]uint32, streams []source) {
	values, sizes := bytesPool.Get((c.cells+slack)*raw.Size[T]()), bytesPool.Get((c.cells+slack)*4)
	defer bytesPool.Put(values)
	defer bytesPool.Put(sizes)
	c.values, c.sizes = raw.Cast[T](values), raw.Cast[float32](sizes)
	var r records.Reader
	for number := range c.passes {
		p := &c.passes[number]
		if number%passesInRecord == 0 {
			r = records.Reader{Record: stored[number/passesInRecord]}
		}
		if number > 0 && c.passes[number-1].level != p.level {
			c.fill(p.level, 0)
		}
		start := c.newBatch(p, readFilter(&r, p.allowed()))
		parallel.Each(c.levelGrid.sizes.streams, max(streamLen/4/p.share, 1), func(first, end int) {
			b := start
			for stream := first; stream < end; stream++ {
				b.places = c.places(p, min(stream*p.share, p.points))
				for done := 0; done < p.share; done += laneCount {
					b.predict(min(max(p.points-stream*p.share-done, 0), laneCount))
					b.decode(streams[stream])
				}
			}
		})
		if number < len(c.passes)-1 {
			c.fill(p.level, p.parity)
		}
	}
}

// fill sets the margins of a lattice. Below the top level, it sets all of the even lattice from the level above.
func (c *coding[T]) fill(number, parity int) {
	l := &c.levels[number]
	isSeeded := parity == 0 && number > 0
	source := func(places space.Offset) int {
		if !isSeeded {
			return c.cell(l, places)
		}
		for axis := range places {
			places[axis] >>= c.halves[axis]
		}
		return c.cell(&c.levels[number-1], places)
	}
	placeOf := func(axis, cell int) int { return (cell-l.margins[axis])<<c.halves[axis] + parity>>axis&1 }
	margin, inside := l.margins[0], (l.extents[0]-1-parity&1)>>c.halves[0]+1
	parallel.Each(l.cells/l.padded[0], max(1<<16/l.padded[0], 1), func(first, end int) {
		for row := first; row < end; row++ {
			places := space.Offset{parity & 1}
			for axis, left := 1, row; axis < space.Rank; axis, left = axis+1, left/l.padded[axis] {
				places[axis] = mirror(placeOf(axis, left%l.padded[axis]), l.extents[axis])
			}
			start := l.lattice(parity) + row*l.padded[0] + margin
			values, sizes := c.values[start-margin:], c.sizes[start-margin:]
			if from := source(places); isSeeded {
				// The level above keeps its even and its odd points apart.
				places[0] = min(1<<c.halves[0], l.extents[0]-1)
				halves := [2]int{from, source(places)}
				for x := range inside {
					from := halves[x&c.halves[0]] + x>>c.halves[0]
					values[margin+x], sizes[margin+x] = c.values[from], c.sizes[from]
				}
			} else if from != start {
				copy(values[margin:], c.values[from:][:inside])
				copy(sizes[margin:], c.sizes[from:][:inside])
			}
			for x := range l.padded[0] - inside {
				if x >= margin {
					x += inside
				}
				from := margin + mirror(placeOf(0, x), l.extents[0])>>c.halves[0]
				values[x], sizes[x] = values[from], sizes[from]
			}
		}
	})
}

// A batch is up to 32 points of a pass, which make one step of a stream.
type batch[T codec.Float] struct {
	*coding[T]
	pass      *pass
	loop      *quantize.Loop[T]
	valueTaps *simd.Pairs[T]
	sizeTaps  *simd.Pairs[float32]
	places    space.Offset // of the next point
	meetsMask bool         // whether a neighbour may be a special value

	Step
	cells, indices [laneCount]int
	predicted      [laneCount + slack]T
	meanSizes      [laneCount + slack]float32
}

func (c *coding[T]) newBatch(p *pass, weights filter) batch[T] {
	b := batch[T]{
		coding: c, pass: p, loop: c.loop(p), valueTaps: new(simd.Pairs[T]), sizeTaps: new(simd.Pairs[float32]),
		meetsMask: len(p.candidates) > 0 && c.hasMask.Load(),
	}
	for k, o := range p.candidates {
		if k == 0 || weights[k] != 0 {
			b.valueTaps.Add(c.distances(p, o), T(weights[k])/(1<<weightBits))
		}
		if k < sizePairs {
			b.sizeTaps.Add(c.distances(p, o), float32(p.sizeWeights[k])/32)
		}
	}
	return b
}

// predict sets the prediction, the context and the shift of each of the next points.
func (b *batch[T]) predict(count int) {
	p, l := b.pass, &b.levels[b.pass.level]
	b.Present = 1<<count - 1
	for done := 0; done < count; {
		run := min(count-done, p.counts[0]-b.places[0]>>b.halves[0])
		cell, index := b.cell(l, b.places), 0
		for axis, place := range b.places {
			index += place * l.strides[axis]
		}
		b.valueTaps.Apply(b.predicted[done:], b.values, cell, run)
		b.sizeTaps.Apply(b.meanSizes[done:], b.sizes, cell, run)
		for i := range run {
			b.cells[done+i], b.indices[done+i] = cell+i, index+i*l.strides[0]<<b.halves[0]
		}
		done += run
		b.places[0] += run << b.halves[0]
		for axis := 0; axis < space.Rank-1 && b.places[axis] >= l.extents[axis]; axis++ {
			b.places[axis] = p.parity >> axis & 1
			b.places[axis+1] += 1 << b.halves[axis+1]
		}
	}
	first := uint32(p.group * groupContexts)
	if !simd.LevelContexts(&b.Step.Step, (*[laneCount]float32)(b.meanSizes[:]), first) {
		for i, size := range b.meanSizes[:count] {
			sizeClass := classOfSize(uint32(size))
			b.Contexts[i], b.Shifts[i] = first+sizeClass, max(sizeClass/2, 7)-7
		}
	}
	if !b.meetsMask {
		return
	}
	nearest := b.sizeTaps.Nearest()
	for i, cell := range b.cells[:count] {
		switch int32(b.sizes[cell+nearest[0]])&1 + int32(b.sizes[cell+nearest[1]])&1 {
		case 1:
			b.Contexts[i] = first + partlyMasked
		case 2:
			b.Contexts[i] = first + whollyMasked
		}
	}
}

func (b *batch[T]) keep(i int, value T, code int32) {
	b.values[b.cells[i]], b.sizes[b.cells[i]] = value, float32(32*min(uint32(max(code, -code)), 2047))
}

// keepSpecial lets the prediction stand in for a special value.
func (b *batch[T]) keepSpecial(i int) {
	if !b.hasMask.Load() {
		b.hasMask.Store(true)
	}
	b.values[b.cells[i]], b.sizes[b.cells[i]] = b.predicted[i], float32(int32(b.meanSizes[i])|1)
}
