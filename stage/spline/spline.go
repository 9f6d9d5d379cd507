package spline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/stage/quantize"
)

// batchBits makes a goroutine take about 1 << batchBits cells at a time.
const batchBits = 17

func eachTile[T codec.Float](g *Grid, fills []float64, f func(b *box[T])) {
	step := 1 << max(batchBits-g.TileBits[0]-g.TileBits[1]-g.TileBits[2], 0)
	parallel.Each(g.Tiles(), step, func(first, end int) {
		b := newBox[T](g, fills)
		for index := first; index < end; index++ {
			b.locate(index)
			f(b)
		}
	})
}

// Encode sets the code of each value, at the position that the grid gives it.
// A value gets quantize.Exact if it is an anchor or special, or if no code keeps it within the bound.
func Encode[T codec.Float](codes []int16, array []T, g *Grid, t *Tuning, bound float64, fills []float64) {
	eachTile(g, fills, func(b *box[T]) {
		b.load(array)
		for i := range g.Passes {
			p := &g.Passes[i]
			lines, loop := b.lines(p, t), quantize.NewLoop(bound, t.divisor(p.Level), b.fills)
			b.points(p, func(q *point) {
				code := int16(quantize.Exact)
				if x := b.values[q.at]; p.Odd != 0 && x == x {
					code, b.values[q.at] = loop.Quantize(x, b.predict(lines, q))
				}
				if q.owned {
					codes[q.position] = code
				}
			})
		}
	})
}

// Decode sets each value of the array from its code. Those whose code is quantize.Exact must be in place already.
func Decode[T codec.Float](array []T, codes []int16, g *Grid, t *Tuning, bound float64, fills []float64) {
	eachTile(g, fills, func(b *box[T]) {
		exact := make([]bool, len(b.values))
		for i := range g.Passes {
			p := &g.Passes[i]
			lines, loop := b.lines(p, t), quantize.NewLoop(bound, t.divisor(p.Level), b.fills)
			b.points(p, func(q *point) {
				if code := codes[q.position]; code != quantize.Exact {
					b.values[q.at] = loop.Restore(code, b.predict(lines, q))
					return
				}
				x, y, z := q.at%b.size[0], q.at/b.size[0]%b.size[1], q.at/b.size[0]/b.size[1]
				b.values[q.at] = b.usable(array[((b.origin[2]+z)*g.Extents[1]+b.origin[1]+y)*g.Extents[0]+b.origin[0]+x])
				exact[q.at] = true
			})
		}
		// Other tiles may be reading the exact values.
		b.rows(b.own, func(inBox, inArray int) {
			for x, value := range b.values[inBox:][:b.own[0]] {
				if !exact[inBox+x] {
					array[inArray+x] = value
				}
			}
		})
	})
}
