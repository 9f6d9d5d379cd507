package refine

import (
	"bytes"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// A refinement is a move for each decoded value.
type refinement[T codec.Float] struct {
	*grid[T]
	decoded []T
	moves   []move
	piles   piles[T]
	classes []class
}

// A chooser makes one attempt at a refinement.
type chooser[T codec.Float] struct {
	refinement[T]
	originals []T
	drift     float64 // that the moves so far leave

	forcesPiles bool // whether piles move even where spread moves look cheaper, or must leave some members behind

	foundEarlier, neededEach bool // whether it kept moves of an earlier trip, and whether it came to the last resort
	hasFailed                bool
}

// aim is the share of the tolerance that the spread moves leave, since each of them costs bits.
const aim = 0.75

// choose returns nil if no value need move, or if no moves would do. It then reports which.
func choose[T codec.Float](g *grid[T], originals, decoded []T) (_ *refinement[T], ok bool) {
	found := g.tally(originals, decoded)
	if g.isSound(found) {
		return nil, true
	}
	// An attempt goes by guesses. One that they have made costly is tried again without them.
	cheap := float64(len(decoded)/64 + 32) // bytes
	best := func(mayBeRewrite bool) *chooser[T] {
		blank := chooser[T]{refinement: refinement[T]{grid: g, decoded: decoded}, originals: originals}
		first, second := blank, blank
		first.attempt(found, mayBeRewrite)
		if mayDoBetter := first.neededEach || g.Type.IsInteger(); !mayDoBetter || first.size() <= cheap {
			return &first
		}
		second.forcesPiles = true
		if second.attempt(found, mayBeRewrite); second.size() < first.size() {
			return &second
		}
		return &first
	}
	// Where the type's values are dense, hardly any looks as if it had been moved unless it was.
	const rare = 0x1p-12
	c := best(g.isRewrite(found) || g.Rounds && g.chance(found) < rare)
	// But any integer that is near what it decodes to does. An earlier trip's moves would cost about what new ones do.
	if c.foundEarlier && g.Type.IsInteger() && c.size() > cheap {
		if fresh := best(false); c.size() > 2*(fresh.size()+cheap) {
			c = fresh
		}
	}
	if c.hasFailed || !hasMoves(c.moves) {
		return nil, !c.hasFailed
	}
	return &c.refinement, true
}

func (c *chooser[T]) attempt(found Tally, mayBeRewrite bool) {
	c.moves = make([]move, len(c.decoded))
	if mayBeRewrite {
		found = c.keepEarlierMoves(found)
	}
	c.drift = found.drift
	allowed := math.Inf(1)
	if c.Mean {
		allowed = tolerance * found.magnitude
	}
	if c.hasFailed = !c.movePiles(allowed); c.hasFailed {
		return
	}
	c.classes = make([]class, len(c.decoded))
	eachSegment(len(c.decoded), func(_, start, end int) { c.classify(c.classes[start:], c.decoded[start:end]) })
	if math.Abs(c.drift) > allowed {
		c.spread(aim * allowed)
		c.neededEach = math.Abs(c.drift) > allowed
		c.moveEach(aim * allowed)
		c.hasFailed = math.Abs(c.drift) > allowed && math.Abs(c.drift) > tolerance*c.wholeMagnitude()
	}
}

// size returns about the bytes that an attempt's moves take.
func (c *chooser[T]) size() float64 {
	if c.hasFailed {
		return math.Inf(1)
	}
	return float64(len(c.appendTo(nil, 1)))
}

// keepEarlierMoves gives the values that an earlier trip has moved those moves again. It takes the tally without them,
// and returns the one with them.
func (c *chooser[T]) keepEarlierMoves(found Tally) Tally {
	// Among values of few digits, a move reaches some by chance. Those of an earlier trip lie together.
	const leastRun = 8
	eachSegment(len(c.moves), func(_, start, end int) {
		// Each run that is long enough holds one of these places.
		least := min(leastRun, end-start)
		for i := start + least - 1; i < end; i += least {
			if !c.findEarlierMove(i) {
				continue
			}
			first, last := i, i+1
			for first > start && c.findEarlierMove(first-1) {
				first--
			}
			for last < end && c.findEarlierMove(last) {
				last++
			}
			if i = last; last-first < least {
				clear(c.moves[first:last])
			}
		}
	})
	if c.foundEarlier = hasMoves(c.moves); !c.foundEarlier {
		return found
	}
	moved := slices.Clone(c.decoded)
	for i, m := range c.moves {
		if m != stay {
			moved[i] = c.originals[i]
		}
	}
	return c.tally(c.originals, moved)
}

// findEarlierMove reports whether an earlier trip can have left a value where it is, and sets any move that it took.
func (c *chooser[T]) findEarlierMove(i int) bool {
	x, y := c.originals[i], c.decoded[i]
	if x == y || !c.holds(y) {
		return true
	}
	c.moves[i] = c.leadingTo(x, y)
	return c.moves[i] != stay
}

func countMoves(moves []move) int {
	return len(moves) - bytes.Count(raw.View[byte](moves), []byte{byte(stay)})
}

func hasMoves(moves []move) bool { return countMoves(moves) > 0 }

// wholeMagnitude is a tally's magnitude for all the ordinary values.
func (c *chooser[T]) wholeMagnitude() (sum float64) {
	isOrdinary := func(i int) bool { return c.holds(c.originals[i]) && !c.fills.Has(c.originals[i]) }
	count := 0
	for i, x := range c.originals {
		if isOrdinary(i) {
			sum, count = sum+math.Abs(c.scaled(x, 0)), count+1
		}
	}
	if c.Type.IsInteger() {
		return spreadOf(c.originals, count, isOrdinary)
	}
	return sum
}

// moveEach is the last resort, for an array that is small or whose errors all lean one way. It takes one value after
// another as near to its original as the drift asks.
func (c *chooser[T]) moveEach(target float64) {
	for i := 0; i < len(c.moves) && math.Abs(c.drift) > target; i++ {
		x, y := c.originals[i], c.decoded[i]
		if x == y || !c.holds(y) {
			continue
		}
		now := c.after(y, c.moves[i])
		miss := c.scaled(x, now)
		if miss == 0 || (miss > 0) != (c.drift > 0) {
			continue
		}
		wanted := (c.scaled(now, y) + math.Copysign(min(math.Abs(miss), math.Abs(c.drift)), miss)) / c.scale
		lower := c.levelWithin(y, wanted)
		for _, level := range []move{min(lower, topLevel-1) + 1, lower} {
			m := sideOf(wanted, level)
			moved := c.after(y, m)
			if left := c.drift - c.scaled(moved, now); c.allows(x, y, moved) && math.Abs(left) < math.Abs(c.drift) {
				c.drift, c.moves[i] = left, m
				break
			}
		}
	}
}

func (r *refinement[T]) segments() int { return parallel.Count(len(r.decoded), segmentLen) }
