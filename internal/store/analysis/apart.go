package analysis

import (
	"math"

	"github.com/gosz/gosz/internal/frame/limits"
)

// loneFactor is how many times the range of the others a value must stand apart to be a fill, if it occurs only once.
const loneFactor = 1000

// A cut says how many of the least and of the greatest distinct values are fill values.
type cut struct{ low, high int }

// cutApart finds the fill values that stand apart, among the outermost values of an array. analysis.cuh is its twin.
//
// It works from the outside in, since one fill value can hide a milder one. Each step takes the fewest values that a
// gap sets apart from all the others; of two such choices it takes the one that is further from zero.
func cutApart(values []distinct) (taken cut) {
	for {
		next, found := taken, false
		// Two full ends leave out the values between them, and each must keep its last entry.
		for low := taken.low; low < min(len(values), limits.Depth); low++ {
			for high := taken.high; high < min(len(values)-low, limits.Depth); high++ {
				c := cut{low, high}
				if c != taken && standsApart(values, taken, c) && (!found || comesFirst(values, taken, c, next)) {
					next, found = c, true
				}
			}
		}
		if !found {
			return taken
		}
		taken = next
	}
}

// comesFirst orders two cuts, of which b takes no more from the low end.
func comesFirst(values []distinct, taken, a, b cut) bool {
	if a.low+a.high != b.low+b.high {
		return a.low+a.high < b.low+b.high
	}
	return math.Abs(values[taken.low].value) >= math.Abs(values[len(values)-1-taken.high].value)
}

// standsApart reports whether the values that c takes beyond `taken` are set apart by gaps wider than the rest's range.
func standsApart(values []distinct, taken, c cut) bool {
	first, last := c.low, len(values)-1-c.high
	span, left := values[last].value-values[first].value, last-first+1
	// A few levels, as in a map of classes, must not pass for a constant under many masks. So unless most distinct
	// values are left, those taken must lie together at one end, and be the ones further from zero.
	isRich := len(values) == 2*limits.Depth || left > c.low+c.high
	if !isRich && (c.low > taken.low && c.high > taken.high || left == 1 && taken != cut{}) {
		return false
	}
	isGap := func(group []distinct, gap float64) bool {
		if gap <= span {
			return false
		}
		factor := float64(loneFactor)
		for _, v := range group {
			if v.repeats {
				factor = 1
			}
		}
		least, greatest := group[0].value, group[len(group)-1].value
		looksLikeCodes := gap > greatest-least && max(-least, greatest) >= max(-values[first].value, values[last].value)
		return gap > span*factor && (isRich || looksLikeCodes)
	}
	if c.low > taken.low && !isGap(values[taken.low:first], values[first].value-values[first-1].value) {
		return false
	}
	return c.high == taken.high || isGap(values[last+1:len(values)-taken.high], values[last+1].value-values[last].value)
}
