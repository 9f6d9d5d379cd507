package refine

import "math"

// A spreading makes one move after each gap, for as long as the drift is over a target.
type spreading struct {
	move   move
	gap    int
	target float64
}

// spread moves values that lie evenly over the array, until the drift is within a target. Even gaps cost few bits.
func (c *chooser[T]) spread(target float64) {
	need := math.Abs(c.drift) - target
	s := spreading{sideOf(c.drift, c.spreadLevel(need)), len(c.moves) / 16, target}
	gains := make([]float64, c.segments())
	// What the moves gain goes about inversely with the gap, so a few trials find one that is just short enough.
	for {
		eachSegment(len(c.moves), func(segment, start, end int) {
			gains[segment] = c.drift - c.walk(s, start, end, c.drift, false)
		})
		gained := math.Abs(sum(gains))
		if gained >= need || s.gap == 0 {
			break
		}
		s.gap = min(s.gap-1, int(0.97*float64(s.gap)*max(gained/need, 1.0/64)))
	}
	// The last trial tells each segment what those before it will leave.
	var drifts []float64
	for left := c.drift; len(drifts) < len(gains) && math.Abs(left) > target && (left > 0) == (c.drift > 0); {
		drifts, left = append(drifts, left), left-gains[len(drifts)]
	}
	eachSegment(min(len(drifts)*segmentLen, len(c.moves)), func(segment, start, end int) {
		gains[segment] = drifts[segment] - c.walk(s, start, end, drifts[segment], true)
	})
	c.drift -= sum(gains[:len(drifts)])
}

func sum(terms []float64) (total float64) {
	for _, term := range terms {
		total += term
	}
	return total
}

// spreadLevel returns the level that gains most for its bits, and adds little to the mean square error.
func (c *chooser[T]) spreadLevel(need float64) move {
	switch {
	case !c.Rounds && c.share == 0:
		// Such a codec's errors are mostly small, so nearly any value can take a small move.
		return min(max(c.levelWithin(0, 2*need/c.scale/float64(len(c.moves))), quarter), threeQuarters)
	case c.Rounds && c.passable > 0:
		return threeQuarters
	}
	return half
}

// walk finds the values of a segment to move, and returns what they leave of a drift. It counts a gap as the coder
// does.
func (c *chooser[T]) walk(s spreading, start, end int, drift float64, doesMove bool) float64 {
	// It starts where a walk from the array's start would be, if that had moved every value that it came to.
	period := s.gap + 1
	wait := (s.gap/2 + period - start%period) % period
	for i := start; i < end && wait < end-i; i++ {
		if c.classes[i] != loose {
			continue
		} else if wait--; wait >= 0 || c.moves[i] != stay {
			continue
		}
		y := c.decoded[i]
		moved := c.after(y, s.move)
		left := drift - c.scaled(moved, y)
		// A move that the range's end stops gains nothing, but keeps the gaps even.
		isIdle := moved == y && !c.Rounds
		if math.Abs(left) > math.Abs(drift) || !isIdle && !c.allows(c.originals[i], y, moved) {
			continue
		}
		if drift, wait = left, s.gap; doesMove {
			c.moves[i] = s.move
		}
		if math.Abs(drift) <= s.target {
			break
		}
	}
	return drift
}
