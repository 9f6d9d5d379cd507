package refine

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
)

const maxPiles = 4

// piles are the decoded values at which a move is coded for every member.
type piles[T codec.Float] struct {
	centres []T
	reach   T // of the first, if that is of all the values whose sign may be wrong
}

// A class is the number of a decoded value's pile, or one of these.
type class uint8

const (
	loose   class = maxPiles + iota // in the range, and in no pile
	outside                         // of the range
)

// classify sets the class of each decoded value.
func (r *refinement[T]) classify(classes []class, ys []T) {
	low, high, reach, classes := r.low, r.high, r.piles.reach, classes[:len(ys)]
	for i, y := range ys {
		if classes[i] = outside; y >= low && y <= high {
			classes[i] = loose
		}
	}
	// The first pile that a value fits has it.
	for pile, centre := range slices.Backward(r.piles.centres) {
		from, to := centre, centre
		if pile == 0 && reach > 0 {
			from, to = -reach, reach
		}
		for i, y := range ys {
			if y >= from && y <= to {
				classes[i] = class(pile)
			}
		}
	}
}

// A side is the originals of one segment that lie above a pile's centre, or those below, and have no move yet.
type side[T codec.Float] struct {
	count     int
	sum       float64 // of their distances from the centre
	near, far T
}

// A survey describes the values that decode to one number.
type survey[T codec.Float] struct {
	centre           T
	low, high        T            // from heldAround
	sides            [][2]side[T] // for each segment, above and then below
	sums             [2]float64
	members, changes int // the second counts those that are on another side than the one before
	kept             int // those that are where they belong, or have an earlier move that takes them there
}

func sideIndex(d float64) int {
	if d > 0 {
		return 0
	}
	return 1
}

func (c *chooser[T]) survey(centre T) survey[T] {
	s := survey[T]{centre: centre, sides: make([][2]side[T], c.segments())}
	s.low, s.high = c.heldAround(centre)
	counts := make([]struct{ members, changes, kept int }, len(s.sides))
	eachSegment(len(c.decoded), func(segment, start, end int) {
		var sides [2]side[T]
		count, last := counts[segment], 0
		for k, y := range c.decoded[start:end] {
			if y != centre {
				continue
			}
			i := start + k
			x := c.originals[i]
			count.members++
			if now := cmp.Compare(x, centre); now != last {
				count.changes, last = count.changes+1, now
			}
			if !c.isFree(i, &s) {
				count.kept++
			} else {
				sides[sideIndex(float64(x-centre))].add(x, centre, math.Abs(c.scaled(x, centre)))
			}
		}
		s.sides[segment], counts[segment] = sides, count
	})
	for segment, count := range counts {
		s.members, s.changes, s.kept = s.members+count.members, s.changes+count.changes, s.kept+count.kept
		for k := range s.sums {
			s.sums[k] += s.sides[segment][k].sum
		}
	}
	return s
}

// heldAround returns the span of the originals that must not move with a side of a pile: its centre, and those that
// [grid.mayBeNudged] tells of.
func (g *grid[T]) heldAround(centre T) (low, high T) {
	if !g.Rounds || centre == 0 {
		return centre, centre
	}
	return g.next(centre, false), g.next(centre, true)
}

// isFree reports whether a member may still move with its side of a pile. One at the very edge of its step may not, by
// [grid.allows], and keeps all the others from moving, unless it is left behind.
func (c *chooser[T]) isFree(i int, s *survey[T]) bool {
	x := c.originals[i]
	if c.moves[i] != stay || x >= s.low && x <= s.high {
		return false
	} else if !c.forcesPiles || s.low == s.high {
		return true
	}
	return c.Bound.Holds(float64(x), float64(s.low)) && c.Bound.Holds(float64(x), float64(s.high))
}

func (s *side[T]) add(x, centre T, distance float64) {
	if s.count == 0 {
		s.near, s.far = x, x
	} else if (x > s.far) == (x > centre) {
		s.far = x
	} else if (x < s.near) == (x > centre) {
		s.near = x
	}
	s.count, s.sum = s.count+1, s.sum+distance
}

// cost returns roughly the bits that tell which side each member is on.
func (s *survey[T]) cost() float64 {
	return float64(s.changes * bits.Len(uint(s.members/max(s.changes, 1))))
}

// likelyCentres returns zero, and the common decoded values whose originals lean most to one side in a sample.
func (c *chooser[T]) likelyCentres() (centres []T) {
	const sampleLen, leastShare, leastLean = 1 << 13, 64, 1.0 / 16
	type sums struct {
		count int
		lean  float64
	}
	found, taken := map[T]sums{}, 0
	// An odd stride does not keep to a few columns of an array whose rows are a power of two long.
	for i := 0; i < len(c.decoded); i += len(c.decoded)/sampleLen | 1 {
		if x, y := c.originals[i], c.decoded[i]; x != y && c.holds(y) {
			found[y+0], taken = sums{found[y].count + 1, found[y].lean + c.scaled(x, y)}, taken+1
		}
	}
	for y, s := range found {
		isCommon := s.count >= max(taken/leastShare, 16)
		leans := math.Abs(s.lean) >= leastLean*float64(s.count)*c.unit(y)*c.scale
		if isCommon && (leans || c.forcesPiles) {
			centres = append(centres, y)
		}
	}
	slices.SortFunc(centres, func(a, b T) int {
		return cmp.Or(cmp.Compare(math.Abs(found[b].lean), math.Abs(found[a].lean)), cmp.Compare(a, b))
	})
	if centres = centres[:min(len(centres), maxPiles)]; !slices.Contains(centres, 0) {
		centres = append(centres, 0)
	}
	return centres
}

// movePiles puts all signs right, and cancels what it can of a drift for fewer bits than spread moves would take.
// It reports false if some sign cannot be kept.
func (c *chooser[T]) movePiles(allowed float64) bool {
	if c.Signs && c.holds(0) && !c.keepSigns() {
		return false
	}
	var surveys []survey[T]
	var own [1]class
	for _, centre := range c.likelyCentres() {
		if c.classify(own[:], []T{centre}); own[0] == loose {
			surveys = append(surveys, c.survey(centre))
		}
	}
	k := sideIndex(c.drift)
	price := func(s survey[T]) float64 {
		return (s.cost() + 1) * c.unit(s.centre) / min(s.sums[k], math.Abs(c.drift))
	}
	slices.SortStableFunc(surveys, func(a, b survey[T]) int { return cmp.Compare(price(a), price(b)) })
	const spreadCost = 4 // bits, to gain the bound once
	for _, s := range surveys {
		if len(c.piles.centres) == maxPiles {
			break
		}
		centre, k := s.centre, sideIndex(c.drift)
		gain := min(s.sums[k], math.Abs(c.drift))
		saved := spreadCost * min(gain, math.Abs(c.drift)-float64(aim*allowed))
		isCheaper := s.cost()*c.unit(centre)*c.scale < saved
		pays := math.Abs(c.drift) > allowed && (isCheaper || c.forcesPiles && gain > 0)
		if pays {
			c.moveSide(&s, k, gain/s.sums[k])
		}
		// Among the loose values, those would make the gaps uneven.
		if pays || 4*s.kept > s.members && s.members > len(c.moves)/256 {
			c.piles.centres = append(c.piles.centres, centre)
		}
	}
	return true
}

// keepSigns moves the values that decode to zero, and those that have crossed it. The originals that are zero stay so.
func (c *chooser[T]) keepSigns() bool {
	c.piles.centres = []T{0}
	for i := 0; i < len(c.moves) && !c.Rounds; i++ {
		if x, y := c.originals[i], c.decoded[i]; x < 0 && y > 0 || x > 0 && y < 0 {
			moved := c.after(y, across)
			if !c.allows(x, y, moved) {
				return false
			}
			c.moves[i], c.piles.reach, c.drift = across, c.signReach(), c.drift-c.scaled(moved, y)
		}
	}
	s := c.survey(0)
	// Both sides go to their means, unless going further or less far cancels the drift of the other values.
	shares := [2]float64{1, 1}
	if rest := c.drift - (s.sums[0] - s.sums[1]); c.Mean {
		if k := sideIndex(s.sums[0] - s.sums[1]); s.sums[k] > 0 {
			shares[k] = min(max(1+float64(1-2*k)*rest/s.sums[k], 0.5), 1.5)
		}
	}
	return c.moveSide(&s, 0, shares[0]) && c.moveSide(&s, 1, shares[1])
}

// signReach returns how far from zero a value may decode that has the wrong sign.
func (g *grid[T]) signReach() T { return T(g.least) }

// moveSide moves one side of a pile by a share of its distance. In each segment the first members take one level and
// the others the next below, so that the sum comes right. It reports whether every member has moved.
func (c *chooser[T]) moveSide(s *survey[T], k int, share float64) bool {
	y, direction := s.centre, float64(1-2*k)
	gains, stays := make([]float64, len(s.sides)), make([]bool, len(s.sides))
	eachSegment(len(c.decoded), func(segment, start, end int) {
		own := s.sides[segment][k]
		if own.count == 0 {
			return
		}
		gain := func(m move) float64 { return math.Abs(c.scaled(c.after(y, m), y)) }
		target, count := float64(share*own.sum), float64(own.count)
		lower, upper := c.levelsAround(y, own, direction*target/count/c.scale)
		first := 0
		if step := gain(upper) - gain(lower); step > 0 {
			first = int(min(max(math.Round((target-float64(count*gain(lower)))/step), 0), count))
		}
		gains[segment] = float64(float64(first)*gain(upper)) + float64(float64(own.count-first)*gain(lower))
		stays[segment] = lower == stay && first < own.count
		for offset, decoded := range c.decoded[start:end] {
			if i := start + offset; decoded == y && c.isFree(i, s) && (c.originals[i] > y) == (k == 0) {
				if c.moves[i], first = lower, first-1; first >= 0 {
					c.moves[i] = upper
				}
			}
		}
	})
	for _, gain := range gains {
		c.drift -= float64(direction * gain)
	}
	return !slices.Contains(stays, true)
}

// levelsAround returns two moves that all of a side may make from y, which go just short of a distance and just past
// it.
func (c *chooser[T]) levelsAround(y T, s side[T], distance float64) (lower, upper move) {
	mustMove := c.Signs && y == 0
	// The furthest original vouches for the others: they share its half of the step.
	isAllowed := func(level move) bool {
		moved := c.after(y, sideOf(float64(s.far-y), level))
		holdsInHalf := !c.Rounds || c.Bound.Holds(float64(y), float64(moved))
		return (c.allows(s.far, y, moved) || mustMove && level == 1 && c.keeps(s.far, moved)) &&
			c.keeps(s.near, moved) && holdsInHalf
	}
	atMost := func(level move) move {
		for level > 0 && !isAllowed(level) {
			level--
		}
		return level
	}
	upper = atMost(min(c.levelWithin(y, distance), topLevel-1) + 1)
	lower = atMost(max(upper, 1) - 1)
	// A narrow type rounds many levels to one value.
	goes := func(level move) float64 { return math.Abs(float64(c.after(y, sideOf(distance, level)) - y)) }
	for lower > 0 && goes(lower) > math.Abs(distance) {
		lower = atMost(lower - 1)
	}
	if lower == stay && mustMove {
		lower = upper
	}
	return sideOf(float64(s.far-y), lower), sideOf(float64(s.far-y), upper)
}
