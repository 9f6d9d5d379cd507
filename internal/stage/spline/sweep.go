package spline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/stage/quantize"
)

// batchBits makes a goroutine take about 1 << batchBits cells at a time.
const batchBits = 18

// eachTile runs each layer's passes on each of its tiles. With `store`, it then writes the last layer's values to the
// array.
func eachTile[T codec.Float](array []T, g *grid, fills []float64, store bool, run func(b *box[T], p *pass)) {
	seeds, sortedFills := make([]T, g.Seeds()), missing.NewFills[T](fills)
	for i := range g.Layers {
		l := &g.Layers[i]
		parallel.Each(l.Tiles(), 1<<max(batchBits-l.TileBits[0]-l.TileBits[1]-l.TileBits[2], 0), func(first, end int) {
			b := newBox(g, l, sortedFills)
			defer b.release()
			for index := first; index < end; index++ {
				b.locate(index)
				done := 0
				b.sweep(seeds, func(p *pass) {
					b.prefetch(array, index+1, done)
					run(b, p)
					done++
				})
				if l.Shift > 0 {
					b.seed(seeds)
				} else if store {
					b.store(array)
				}
			}
		})
	}
}

// encode sets the code of each value, at the position that the grid gives it.
// A value gets quantize.Exact if it is an anchor or special, or if no code keeps it within the bound.
func encode[T codec.Float](codes []int16, array []T, g *grid, t *Tuning, bound float64, fills []float64) {
	eachTile(array, g, fills, false, func(b *box[T], p *pass) {
		values, own := b.gather(array, p.Odd), b.codes[:b.len()]
		loop := quantize.NewLoop(bound, t.divisor(p.Level), b.fills)
		loop.Prepare(values)
		if p.Odd == 0 {
			for i := range own {
				own[i] = quantize.Exact
			}
		} else if predicted := b.predict(p.Odd, t); loop.QuantizeAll(own, values, predicted) {
			b.rows(b.counts(p.Odd), func(k [3]int, at, n int) {
				for i := at; i < at+n; i++ {
					k[b.rowAxis] = i - at
					if predicted[i] != predicted[i] && values[i] == values[i] {
						own[i], values[i] = loop.Quantize(values[i], b.predictAtEdge(p.Odd, k, i))
					}
				}
			})
		}
		b.rows(pass{Level: b.level, Odd: p.Odd}.countsIn(b.own), func(k [3]int, at, n int) {
			copy(codes[b.position(p, k):], own[at:][:n])
		})
	})
}

// decode sets each value of the array from its code. Those whose code is quantize.Exact must be in place already.
func decode[T codec.Float](array []T, codes []int16, g *grid, t *Tuning, bound float64, fills []float64) {
	eachTile(array, g, fills, true, func(b *box[T], p *pass) {
		values, own, counts := b.part(p.Odd), b.codes[:b.len()], b.counts(p.Odd)
		clear(own)
		b.rows(counts, func(k [3]int, at, n int) { copy(own[at:][:n], codes[b.position(p, k):]) })
		loop, predicted := quantize.NewLoop(bound, t.divisor(p.Level), b.fills), b.predict(p.Odd, t)
		if !loop.RestoreAll(values, own, predicted) {
			return
		}
		b.rows(counts, func(k [3]int, at, n int) {
			index := b.index(p.Odd, k)
			for i := at; i < at+n; i++ {
				k[b.rowAxis] = i - at
				if own[i] == quantize.Exact {
					values[i] = b.usable(array[index+(i-at)<<(p.Level+1)])
				} else if predicted[i] != predicted[i] {
					values[i] = loop.Restore(own[i], b.predictAtEdge(p.Odd, k, i))
				}
			}
		})
	})
}
