package refine

import (
	"cmp"
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/element"
	"github.com/gosz/gosz/internal/base/missing"
)

// A move is a level, negated for one that goes down. There are four levels to an octave, and the highest is just under
// the bound.
type move int8

const (
	stay   move = 0
	across move = -128 // to the other side of zero, by the lowest level

	topLevel      move = 127
	threeQuarters move = topLevel - 2
	half          move = topLevel - 4
	quarter       move = topLevel - 8
)

// topShare is the highest level's share of the bound. It is under half of any quantizer's step, and is no round number,
// so that original values seldom look as if they had been moved.
const topShare = 0.98696044

// A level's size is a float64 with two bits of fraction, and the highest is one.
const levelShift, levelBias = 50, 1023<<2 - int(topLevel)

func (m move) size() float64 { return math.Float64frombits(uint64(int(m)+levelBias) << levelShift) }

// sideOf returns the move of a level up if d is positive, and otherwise down.
func sideOf(d float64, level move) move {
	if d > 0 {
		return level
	}
	return -level
}

// A grid says where moves lead.
type grid[T codec.Float] struct {
	Terms
	low, high T
	format    element.Format // zero for float32 and float64
	fills     missing.Fills[T]

	least, share float64 // of the highest level: its least size, and its share of a value's power of two
	passable     float64 // the greatest magnitude from which a move may pass its original
	scale        float64 // of sums
}

func newGrid[T codec.Float](t Terms) *grid[T] {
	g := &grid[T]{
		Terms: t, low: T(t.Range.Min), high: T(t.Range.Max), format: element.Formats[t.Type.String()],
		passable: -1, scale: t.sumScale(),
	}
	g.fills = missing.NewFills[T](t.Fills).Between(g.low, g.high)
	g.least, g.share = t.levels()
	if t.Bound.Mode == codec.Absolute && g.format.Fraction == 0 {
		g.passable = 0x1p14 * t.Bound.Value
	}
	return g
}

// levels returns the least size of the highest level, and its share of a value's power of two.
func (t Terms) levels() (least, share float64) {
	if t.Bound.Mode == codec.Pointwise {
		return topShare * t.Bound.Floor, topShare * min(t.Bound.Value, 0.5)
	}
	// Bounds that give one step give the same moves, since the step is all that a copy of the values shows.
	const cutBits = 1<<45 - 1
	if t.Type.IsInteger() {
		return topShare * math.Floor(t.Bound.Value), 0
	}
	return topShare * math.Float64frombits(math.Float64bits(t.Bound.Value)&^cutBits), 0
}

// holds reports whether a value is in the range, which no NaN is.
func (g *grid[T]) holds(y T) bool { return y >= g.low && y <= g.high }

// unit returns the size of the highest level at y.
func (g *grid[T]) unit(y T) float64 {
	if g.share == 0 {
		return g.least
	}
	const exponentBits = 0x7ff << 52
	return max(g.least, g.share*math.Float64frombits(math.Float64bits(float64(y))&exponentBits))
}

// after returns where a move takes y. Any but [stay] goes at least to the type's next value, or to the range's end.
func (g *grid[T]) after(y T, m move) T {
	switch m {
	case stay:
		return y
	case across:
		y, m = 0, sideOf(-float64(y), 1)
	}
	distance := g.unit(y) * max(m, -m).size()
	if m < 0 {
		distance = -distance
	}
	exact := float64(y) + float64(distance)
	moved := T(exact)
	if g.format.Size != 0 {
		moved = T(g.format.Value(g.format.Nearest(exact)))
	}
	if moved == y {
		moved = g.next(y, m > 0)
	}
	if moved < g.low {
		return g.low
	} else if moved > g.high {
		return g.high
	}
	return moved
}

// next returns the value of the type that is next to y.
func (g *grid[T]) next(y T, isUp bool) T {
	direction := -1
	if isUp {
		direction = 1
	}
	switch f := g.format; {
	case f.Size != 0:
		least, greatest := f.Ordinals()
		return T(f.Value(f.BitsAt(min(max(f.OrdinalOf(f.Nearest(float64(y)))+int64(direction), least), greatest))))
	case g.Type == codec.Float32:
		return T(math.Nextafter32(float32(y), float32(math.Inf(direction))))
	}
	return T(math.Nextafter(float64(y), math.Inf(direction)))
}

// levelWithin returns the highest level that goes no further from y than some distance, or else [stay].
func (g *grid[T]) levelWithin(y T, distance float64) move {
	level := int(math.Float64bits(math.Abs(distance)/g.unit(y))>>levelShift) - levelBias
	return move(min(max(level, 0), int(topLevel)))
}

// leadingTo returns a move that takes y to x, or [stay] if there is none.
func (g *grid[T]) leadingTo(x, y T) move {
	const halfLevel = 1.0625
	d := float64(x) - float64(y)
	level := max(g.levelWithin(y, d*halfLevel), 1)
	if m := sideOf(d, level); g.after(y, m) == x {
		return m
	}
	// The range may have cut a move short, and a narrow type rounds it far.
	if level < topLevel && (x == g.low || x == g.high || g.format.Size != 0) {
		if m := sideOf(d, level+1); g.after(y, m) == x {
			return m
		}
	}
	return stay
}

// allows reports whether the original x, which decodes to y, may become `moved`.
func (g *grid[T]) allows(x, y, moved T) bool {
	if x == y || !g.keeps(x, moved) {
		return false
	} else if !g.Rounds {
		return true
	} else if (x > y) != (moved > y) {
		return false
	}
	// A later trip may find y among its fill values, and decode the moved value to the next one on either side.
	if moved != x && y != 0 && !g.Bound.Holds(float64(x), float64(g.next(y, x < y))) {
		return false
	}
	if isPast := x > y && moved > x || x < y && moved < x; !isPast {
		return true
	}
	// To pass x and stay within its step, y must be the middle of that: no end of the range, and no rounded product.
	isMiddle := y > g.low && y < g.high && math.Abs(float64(y)) <= g.passable
	return isMiddle && !g.mayBeNudged(x, y) && math.Abs(float64(moved)-float64(y)) <= 0.99*g.Bound.Value
}

// mayBeNudged reports whether an earlier trip may have put x next to y only because y was a fill value. Its first
// original may then lie on either side.
func (g *grid[T]) mayBeNudged(x, y T) bool { return g.Rounds && y != 0 && x == g.next(y, x > y) }

// keeps reports whether a value may stand for the original x.
func (g *grid[T]) keeps(x, moved T) bool {
	return g.Bound.Holds(float64(x), float64(moved)) && !g.fills.Has(moved) && (!g.Signs || !differInSign(x, moved))
}

func differInSign[T codec.Float](x, y T) bool { return cmp.Compare(x, 0) != cmp.Compare(y, 0) }

// scaled returns x − y, as sums take it.
func (g *grid[T]) scaled(x, y T) float64 { return float64((float64(x) - float64(y)) * g.scale) }
