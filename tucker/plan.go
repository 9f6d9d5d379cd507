package tucker

import (
	"cmp"
	"fmt"
	"slices"
)

// widths are the lengths that rows of factors are padded to. The kernels are compiled for each.
var widths = []int{4, 8, 10, 16, 32, maxRank}

func widthFor(ranks []int) int {
	i, _ := slices.BinarySearch(widths, slices.Max(ranks))
	return widths[i]
}

// A plan holds a job's sizes, and shares out the host's memory:
//
//	1/2  the model, and entries in what that leaves
//	1/4  the batches being worked on
//	1/8  the normal equations of a stripe of rows
//	1/8  room for the garbage collector
type plan struct {
	*Options
	shape []int
	ranks []int // none above its mode's size
}

func (p *plan) order() int { return len(p.shape) }
func (p *plan) width() int { return widthFor(p.ranks) }

func (p *plan) keptBytes() int { return p.Memory / 2 }
func (p *plan) workBytes() int { return p.Memory / 4 }
func (p *plan) sumsBytes() int { return p.Memory / 8 }

// askedRank is a mode's rank before its size is known.
func (p *plan) askedRank(mode int) int { return p.Ranks[mode%len(p.Ranks)] }

// batchLength returns the most entries in a batch. Longer batches have longer slices, but fewer can be sorted at once.
func (p *plan) batchLength() int {
	const least, most = 256, 1 << 21
	// Sorting takes two copies of a batch, and the CPU's pass one and its scratch.
	sorted, scratch := maxBatchBytes(p.order()), scratchBytes(widthFor(p.Ranks))
	length := min(most, p.workBytes()/max(sorted*max(p.Streams, 3), 2*sorted+scratch))
	if p.DeviceMemory != 0 {
		length = min(length, p.DeviceMemory/3/(sorted*p.Streams+scratch))
	}
	return max(length, least)
}

// scratchBytes is what a pass keeps for each entry of a batch: its contracted core and its value.
func scratchBytes(width int) int { return 8 * (width + 2) }

// coreCells returns the most cells that the core has in any view.
func (p *plan) coreCells() int { return product(p.ranks) / slices.Min(p.ranks) * p.width() }

func (p *plan) factorBytes(mode int) int { return 8 * p.shape[mode] * p.width() }

// modelBytes counts the factors, their rows' counts, and the copies of the core that its update takes.
func (p *plan) modelBytes() int {
	const coreCopies = 12
	size := 8 * coreCopies * p.coreCells()
	for mode, rows := range p.shape {
		size += p.factorBytes(mode) + 8*rows
	}
	return size
}

// grow makes a mode at least so long, unless the model would then not fit.
func (p *plan) grow(mode, size int) error {
	const maxCoreCells = 1 << 30 // The kernels number them in 32 bits.
	p.shape[mode] = max(p.shape[mode], size)
	p.ranks[mode] = min(p.askedRank(mode), p.shape[mode])
	if p.coreCells() > maxCoreCells {
		return fmt.Errorf("a core of ranks %v is too large: lower the ranks", p.ranks)
	}
	if need := p.modelBytes(); need > p.keptBytes() {
		return fmt.Errorf("the model of shape %v and ranks %v takes %s, "+
			"more than half of the host's memory limit of %s: renumber the indices, lower the ranks or raise the limit",
			p.shape, p.ranks, mebibytes(need), mebibytes(p.Memory))
	}
	return nil
}

func mebibytes(size int) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }

// sumCells returns the cells of a row's normal equations: a triangle and a right side.
func sumCells(rank int) int { return rank * (rank + 3) / 2 }

// resultCells returns the length of a worker's result, which takes `limit` bytes unless the core or one row needs more.
func (p *plan) resultCells(limit int) int {
	cells := 0
	for mode, rows := range p.shape {
		cells = max(cells, rows*sumCells(p.ranks[mode]))
	}
	return max(min(cells, limit/8), sumCells(p.width()), p.coreCells())
}

// modesBySize returns the modes from the shortest, which has the longest slices, to the longest.
func (p *plan) modesBySize() []int {
	modes := make([]int, p.order())
	for mode := range modes {
		modes[mode] = mode
	}
	slices.SortStableFunc(modes, func(a, b int) int { return cmp.Compare(p.shape[a], p.shape[b]) })
	return modes
}

func product(factors []int) int {
	all := 1
	for _, factor := range factors {
		all *= factor
	}
	return all
}
