// Package budget finds the tightest absolute bound at which an array fits a number of bytes.
//
// A [Search] solves the problem on a sample first, and then compresses the whole array. If that misses, it shows how
// far the sample misleads, and the search solves the problem on the sample again with that correction.
package budget

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Slack is the share of a budget that may go unused.
const Slack = 0.05

const (
	// A bound is not tried below this power of two of the loosest. Zero, which keeps every value, stands for all those.
	tightest = -64

	// How near a sample's size must come to its target, and in how many trials.
	sampleSlack, sampleTrials = 0.01, 6

	// A smaller move of the exponent could be lost in rounding the bound.
	roundingMove = 0.015

	// A search ends after so many runs. Only a size that jumps over the slack takes them all.
	maxRuns = 12
)

// A Sizer returns the bytes that an archive takes at an absolute bound.
type Sizer func(bound float64) (int, error)

// A Search is the problem for one array.
type Search struct {
	Limit   int     // the budget, in bytes
	Fixed   int     // the bytes that an archive takes at any bound
	Values  int     // in the array
	Loosest float64 // the largest bound to try
	Whole   bool    // whether the values are integers, for which only whole bounds differ

	Estimate Sizer // from a sample
	Measure  Sizer // by compressing the array
}

// A Trial is a bound and the size that it gives.
type Trial struct {
	Bound float64
	Size  int
}

// Run returns the tightest measured trial that fits. If none does, it returns the one at the loosest bound.
func (s Search) Run() (Trial, error) {
	if s.Loosest == 0 {
		size, err := s.Measure(0)
		return Trial{0, size}, err
	}
	estimates := curve{Search: &s, size: s.Estimate, leastMove: roundingMove}
	runs := curve{Search: &s, size: s.Measure, leastMove: roundingMove}
	target := (1 - Slack/2) * float64(s.Limit)
	bound, err := estimates.solve(target)
	for err == nil {
		var last Trial
		if last, err = runs.at(bound); err != nil {
			break
		}
		if last.Size <= s.Limit && float64(last.Size) >= (1-Slack)*float64(s.Limit) {
			return last, nil
		}
		bound = runs.next(target)
		runs.leastMove *= 4 // Runs cost too much to creep along a flat stretch.
		if len(runs.trials) == 1 {
			bound, err = estimates.solveAgain(target, last, bound)
		}
		if runs.has(bound) || len(runs.trials) == maxRuns {
			break
		}
	}
	if err != nil {
		return Trial{}, err
	}
	return runs.tightestFit()
}

// A curve is the trials so far of one way to find a size, in the order in which they were made.
type curve struct {
	*Search
	size      Sizer
	trials    []Trial
	leastMove float64 // of the exponent, until the target is bracketed
}

func (c *curve) find(bound float64) int {
	return slices.IndexFunc(c.trials, func(t Trial) bool { return t.Bound == bound })
}

func (c *curve) has(bound float64) bool { return c.find(bound) >= 0 }

func (c *curve) at(bound float64) (Trial, error) {
	if i := c.find(bound); i >= 0 {
		return c.trials[i], nil
	}
	size, err := c.size(bound)
	c.trials = append(c.trials, Trial{bound, size})
	return Trial{bound, size}, err
}

func (c *curve) tightestFit() (Trial, error) {
	var fits []Trial
	for _, t := range c.trials {
		if t.Size <= c.Limit {
			fits = append(fits, t)
		}
	}
	if len(fits) == 0 {
		return c.at(c.Loosest)
	}
	return slices.MinFunc(fits, tighter), nil
}

// solve returns the bound that gives about the target's size.
func (c *curve) solve(target float64) (float64, error) {
	for range sampleTrials {
		bound := c.next(target)
		if c.has(bound) {
			break
		}
		trial, err := c.at(bound)
		if err != nil {
			return 0, err
		}
		if math.Abs(float64(trial.Size)/target-1) <= sampleSlack {
			return bound, nil
		}
	}
	return c.next(target), nil
}

// solveAgain corrects the estimates by a run that missed. If they then point back at that run, they have nothing more
// to tell, and it returns the fallback.
func (c *curve) solveAgain(target float64, run Trial, fallback float64) (float64, error) {
	estimate, err := c.at(run.Bound)
	if err != nil {
		return 0, err
	}
	// The sample's joints cost about the same bytes at any bound, and its being rougher or smoother shifts the curve.
	added := target + float64(estimate.Size-run.Size)
	shifted := c.sizeAt(c.level(target) + c.level(float64(estimate.Size)) - c.level(float64(run.Size)))
	bound, err := c.solve((added + shifted) / 2)
	if bound == run.Bound {
		return fallback, err
	}
	return bound, err
}

// level straightens the curve of size against the logarithm of the bound. Doubling a tight bound saves a bit a value,
// and doubling a loose one about half of the bits, so either takes about one from the level.
func (s *Search) level(size float64) float64 {
	bits := 8 * max(size-float64(s.Fixed), 1) / float64(s.Values)
	return bits + math.Log2(-math.Expm1(-bits*math.Ln2))
}

// sizeAt undoes level.
func (s *Search) sizeAt(level float64) float64 {
	return float64(s.Fixed) + math.Log2(1+math.Exp2(level))*float64(s.Values)/8
}

// exponent returns the power of two of the loosest bound that a bound is.
func (s *Search) exponent(bound float64) float64 { return max(math.Log2(bound/s.Loosest), tightest) }

// boundAt undoes exponent. It keeps three digits, so that a user can quote the bound.
func (s *Search) boundAt(exponent float64) float64 {
	if exponent <= tightest {
		return 0
	} else if exponent >= 0 {
		return s.Loosest
	}
	// The only failure is an overflow, which gives infinity.
	bound, _ := strconv.ParseFloat(strconv.FormatFloat(s.Loosest*math.Exp2(exponent), 'e', 2, 64), 64)
	return min(bound, s.Loosest)
}

// next returns the bound that the trials point to for a target. It follows the line through the two that came nearest.
// The size need not fall steadily, so the trials that it trusts are those that bracket the target.
func (c *curve) next(target float64) float64 {
	// A field of average smoothness takes about this many bits a value fewer than the bound leaves of its range.
	const predicted = 5
	// A flat stretch of the curve must not send the next trial out of sight, nor a cliff hold it in place.
	const leastSlope, mostSlope = 0.25, 4

	goal := c.level(target)
	if len(c.trials) == 0 {
		return c.beyond(Trial{}, min(-goal-predicted, -predicted))
	}
	over, under := c.bracket(target)
	excess := func(t Trial) float64 { return c.level(float64(t.Size)) - goal }
	nearer := func(a, b Trial) int { return cmp.Compare(math.Abs(excess(a)), math.Abs(excess(b))) }
	from := slices.MinFunc(slices.Concat(over, under), nearer)
	others := slices.DeleteFunc(slices.Clone(c.trials), func(t Trial) bool { return t == from })
	distance := func(t Trial) float64 { return math.Abs(c.exponent(t.Bound) - c.exponent(from.Bound)) }
	slope := 1.0
	if len(others) > 0 {
		other := slices.MinFunc(others, func(a, b Trial) int { return cmp.Compare(distance(a), distance(b)) })
		slope = (excess(from) - excess(other)) / (c.exponent(other.Bound) - c.exponent(from.Bound))
	}
	if over == nil && slope == 0 {
		return 0 // Tightening costs nothing, so the values may well be exact already.
	}
	move := excess(from) / min(max(slope, leastSlope), mostSlope)
	if over == nil || under == nil {
		return c.beyond(from, c.exponent(from.Bound)+math.Copysign(max(math.Abs(move), c.leastMove), move))
	}
	exponent := c.exponent(from.Bound) + move
	low, high := c.exponent(over[0].Bound), c.exponent(under[0].Bound)
	if part := (exponent - low) / (high - low); part <= 0 || part >= 1 {
		exponent = (low + high) / 2
	}
	return c.beyond(from, exponent)
}

// beyond is boundAt, with a whole bound rounded away from an earlier trial's so as not to repeat it.
func (s *Search) beyond(from Trial, exponent float64) float64 {
	bound := s.boundAt(exponent)
	switch {
	case !s.Whole:
		return bound
	case exponent > s.exponent(from.Bound):
		return min(max(math.Ceil(bound), from.Bound+1), s.Loosest)
	}
	return max(min(math.Floor(bound), from.Bound-1), 0)
}

// bracket returns the tightest trial that is under the target, and the loosest of those that are tighter still.
// Each is in a list of its own, which is nil if there is no such trial.
func (c *curve) bracket(target float64) (over, under []Trial) {
	for _, t := range slices.SortedFunc(slices.Values(c.trials), tighter) {
		if float64(t.Size) <= target {
			return over, []Trial{t}
		}
		over = []Trial{t}
	}
	return over, nil
}

func tighter(a, b Trial) int { return cmp.Compare(a.Bound, b.Bound) }
