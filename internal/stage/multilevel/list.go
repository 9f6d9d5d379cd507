package multilevel

import (
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/stage/ans"
)

// stepBuffers has slices of steps, which grow as they need to.
var stepBuffers sync.Pool

// list returns the steps of all tiles, as a run each.
func (p *pyramid[T]) list() ans.Listing {
	var (
		mu       sync.Mutex
		buffers  []*[]uint16
		nonzeros atomic.Int64
	)
	runs := make([]ans.Run, p.tiles)
	for i := range p.passes {
		own := &p.passes[i]
		parallel.Each(own.tiles, max(2*taskLen/(ans.Lanes*columnLen*own.height), 1), func(first, end int) {
			c, buffer := &coder[T]{pyramid: p, lookups: theLookups()}, reuse.From[[]uint16](&stepBuffers)
			steps, ends := (*buffer)[:0], []int{0}
			for number := first; number < end; number++ {
				var count int
				c.start(own, number)
				steps, count = c.listTile(steps)
				ends = append(ends, len(steps))
				nonzeros.Add(int64(count))
			}
			for k := range end - first {
				run := ans.Run{Steps: steps[ends[k]:ends[k+1]], Group: own.group, Section: own.section}
				runs[own.firstTile+first+k] = run
			}
			mu.Lock()
			defer mu.Unlock()
			*buffer, buffers = steps, append(buffers, buffer)
		})
	}
	release := func() {
		for _, buffer := range buffers {
			stepBuffers.Put(buffer)
		}
	}
	streams := p.streamsFor(int(nonzeros.Load()))
	return ans.Listing{Runs: runs, Streams: streams, GivesUp: !p.fits(runs), Release: release}
}

// listTile appends the steps of the tile in hand, and returns how many of its residuals are not zero.
func (c *coder[T]) listTile(steps []uint16) (_ []uint16, nonzeros int) {
	for mask := range c.masks.count() {
		steps = c.listMask(steps, mask)
	}
	for row := range c.tile.rows {
		var count int
		c.findContexts(row)
		steps, count = c.listQuads(steps, row)
		nonzeros += count
		for c.push(row); c.isDue(row); {
			steps = c.listBigs(steps)
		}
	}
	return steps, nonzeros
}
