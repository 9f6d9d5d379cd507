package spline

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/quantize"
)

// A box holds a tile and its far faces. A point that must not serve as a neighbour is NaN.
type box[T codec.Float] struct {
	grid    *Grid
	fills   []T
	filters [splines]filter[T]

	origin, size [3]int
	own          [3]int // the size without the faces that other tiles own
	values       []T
}

func newBox[T codec.Float](g *Grid, fills []float64) *box[T] {
	b := &box[T]{grid: g, fills: quantize.Fills[T](fills)}
	for s, tension := range tensions {
		b.filters[s] = newFilter[T](tension)
	}
	return b
}

func (b *box[T]) locate(index int) {
	for axis, count := range b.grid.tileCounts() {
		cells := 1 << b.grid.TileBits[axis]
		b.origin[axis] = index % count * cells
		b.size[axis] = min(cells+1, b.grid.Extents[axis]-b.origin[axis])
		if b.own[axis] = cells; index%count == count-1 {
			b.own[axis] = b.size[axis]
		}
		index /= count
	}
	n := b.size[0] * b.size[1] * b.size[2]
	b.values = slices.Grow(b.values[:0], n)[:n]
}

// rows calls f with the start of each row of part of the box, in the box and in the array.
func (b *box[T]) rows(part [3]int, f func(inBox, inArray int)) {
	for z := range part[2] {
		for y := range part[1] {
			f((z*b.size[1]+y)*b.size[0], ((b.origin[2]+z)*b.grid.Extents[1]+b.origin[1]+y)*b.grid.Extents[0]+b.origin[0])
		}
	}
}

func (b *box[T]) usable(x T) T {
	if x-x != 0 || slices.Contains(b.fills, x) {
		return T(math.NaN())
	}
	return x
}

func (b *box[T]) load(array []T) {
	b.rows(b.size, func(inBox, inArray int) {
		for x, value := range array[inArray:][:b.size[0]] {
			b.values[inBox+x] = b.usable(value)
		}
	})
}

// A point is one of a pass's in a box.
type point struct {
	at       int    // in the box
	k        [3]int // its number along each axis
	position int    // of its code
	owned    bool
}

// points calls f for each of a pass's points.
func (b *box[T]) points(p *Pass, f func(*point)) {
	counts, owned, shift := p.countsIn(b.size), p.countsIn(b.own), p.Level+1
	var q point
	for q.k[2] = range counts[2] {
		for q.k[1] = range counts[1] {
			q.at = ((p.first(2)+q.k[2]<<shift)*b.size[1]+p.first(1)+q.k[1]<<shift)*b.size[0] + p.first(0)
			q.position = p.Start + ((b.origin[2]>>shift+q.k[2])*p.Counts[1]+b.origin[1]>>shift+q.k[1])*p.Counts[0] + b.origin[0]>>shift
			for q.k[0] = range counts[0] {
				q.owned = q.k[0] < owned[0] && q.k[1] < owned[1] && q.k[2] < owned[2]
				f(&q)
				q.at, q.position = q.at+1<<shift, q.position+1
			}
		}
	}
}

// A line is an axis along which a pass's points are new.
type line[T codec.Float] struct {
	axis, stride, last int // the stride to a nearest neighbour, and the number of the last neighbour along the axis
	spline             *filter[T]
	weight             T // the weights of a pass add up to one
}

func (b *box[T]) lines(p *Pass, t *Tuning) (lines []line[T]) {
	pitch, group := 1, groupOf(p.Level)
	for axis := range 3 {
		if p.Odd>>axis&1 != 0 {
			lines = append(lines, line[T]{axis, pitch << p.Level, (b.size[axis] - 1) >> (p.Level + 1), &b.filters[t.Splines[group][axis]%splines], T(t.Weights[group][axis])})
		}
		pitch *= b.size[axis]
	}
	var total T
	for _, l := range lines {
		total += l.weight
	}
	for i := range lines {
		lines[i].weight /= max(total, 1)
	}
	return lines
}

// neighbours returns the values three steps and one step before a point, and one and three after.
func (l *line[T]) neighbours(values []T, q *point) (a, b, c, d T) {
	nan, k := T(math.NaN()), q.k[l.axis]
	a, b, c, d = nan, values[q.at-l.stride], nan, nan
	if k > 0 {
		a = values[q.at-3*l.stride]
	}
	if k < l.last {
		c = values[q.at+l.stride]
	}
	if k+1 < l.last {
		d = values[q.at+3*l.stride]
	}
	return a, b, c, d
}

// predict first assumes that every neighbour in the box is usable. If one is not, the result is NaN and it starts again.
func (b *box[T]) predict(lines []line[T], q *point) (sum T) {
	for i := range lines {
		l := &lines[i]
		k, at := q.k[l.axis], q.at-l.stride
		before, after := min(k, 1), min(l.last-k, 2)
		value := l.spline[after][before].apply(b.values[at-2*before*l.stride], b.values[at], b.values[at+2*min(after, 1)*l.stride], b.values[at+2*after*l.stride])
		if len(lines) == 1 {
			sum = value
		} else if i == 0 {
			sum = T(l.weight * value)
		} else {
			sum += T(l.weight * value)
		}
	}
	if sum == sum {
		return sum
	}
	return b.predictAtEdge(lines, q)
}

// predictAtEdge blends the splines that remain at the edge of a mask. With none, it extrapolates.
func (b *box[T]) predictAtEdge(lines []line[T], q *point) T {
	var sum, total T
	guess := T(math.NaN())
	for i := range lines {
		l := &lines[i]
		a, b, c, d := l.neighbours(b.values, q)
		if value := l.spline.interpolate(a, b, c, d); value == value {
			sum, total = sum+T(l.weight*value), total+l.weight
		}
		if b != b {
			a, b = d, c
		}
		if guess != guess && a == a {
			guess = b + T((b-a)*0.5)
		} else if guess != guess {
			guess = b
		}
	}
	if total > 0 {
		return sum / total
	} else if guess == guess {
		return guess
	}
	return 0
}
