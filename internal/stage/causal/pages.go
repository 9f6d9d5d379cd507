package causal

import (
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A GPU lists all of an array's steps before it codes any, in a workspace of under three times the array.
// For most shapes, each stream has one page that holds the longest list there can be. Where many lanes are idle, that
// would take too much, so the pages are shorter and the streams take further ones from a pool. An array that uses
// them all up is stored as it is, by the CPU too. That takes a value with more than 14 raw bits in many of its steps.
type paging struct {
	mostBatches int // of a round
	pageLen     int // in batches
	pages       int // of all streams
	streamRuns  int // the most pages that a stream takes
}

const (
	listShare    = 2.75 // of the array's bytes
	leastBatches = 2.5  // for each round, even if that takes more than the share
)

// leastListSize is no burden on any card. Tests lower it, to reach the pool with small arrays.
var leastListSize = 32 << 20

// paging returns that for values of so many bytes.
func (g *grid) paging(size int) paging {
	// A place's further raw bits are fewer than a value has after its first step.
	p := paging{mostBatches: 1 + parallel.Count(8*size-stepBits, ans.RoundBits), pages: g.streams, streamRuns: 1}
	p.pageLen = p.mostBatches * g.rounds
	budget := max(int(listShare*float64(size*g.len)), leastListSize) / ans.BatchSize
	if p.pageLen*g.streams <= budget {
		return p
	}
	// The last page of a stream is half empty in the mean, so pages are short.
	sure := parallel.Count(g.rounds, 2)
	p.streamRuns, p.pageLen = parallel.Count(p.pageLen, sure), sure+p.mostBatches-1
	p.pages = max(budget/p.pageLen, g.streams*int(2*leastBatches))
	return p
}

// A pageCount follows a stream through its pages.
type pageCount struct {
	paging
	taken, used int // the pages after the first, and the batches of the last
}

// add takes a round of so many steps. A page ends when the longest round may not fit it.
func (c *pageCount) add(steps int) {
	if c.used+c.mostBatches > c.pageLen {
		c.taken, c.used = c.taken+1, 0
	}
	c.used += parallel.Count(steps, quadLen)
}
