package tucker

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gosz/gosz/internal/base/parallel"
)

// A cpuWorker runs passes on all cores. It deals a batch's segments to lanes, and adds the lanes' sums in order.
// The lanes do not depend on the number of cores, so neither does the result.
type cpuWorker struct {
	data       *dataset
	lanes      []lane
	buffer     []byte
	contracted []float64 // for each entry of the batch: d, and then the value
	result     []float64
}

// A lane is the memory of one part of a batch's work.
type lane struct {
	sums    []float64
	slice   []float64 // the core, contracted with a row of the slice mode
	outer   []float64 // that slice's share of the gradient
	weights []float64 // for a few entries, the outer product of their rows of the middle modes
	rows    []float64 // for a few entries, d or the target's row
}

// entriesAtOnce is the number of entries whose sums are added together, which saves loads and stores.
const entriesAtOnce = 8

func newCPUWorker(d *dataset) *cpuWorker {
	const mostLanes = 128
	laneBytes := 8 * (4*d.coreCells() + sumCells(d.width()) + entriesAtOnce*(d.width()+1))
	return &cpuWorker{
		data:   d,
		lanes:  make([]lane, max(1, min(mostLanes, d.sumsBytes()/2/laneBytes))),
		result: make([]float64, d.resultCells(d.sumsBytes()/2)),
	}
}

func (w *cpuWorker) capacity() int { return len(w.result) }
func (w *cpuWorker) name() string  { return "cpu" }
func (w *cpuWorker) close() error  { return nil }

// A cpuPass is a pass at one batch.
type cpuPass struct {
	*pass
	values      []float64
	coordinates []uint32
	slices      listing
}

func (w *cpuWorker) run(ctx context.Context, p *pass) ([]float64, error) {
	result := w.result[:p.resultCells()]
	clear(result)
	for _, b := range w.data.batches {
		if b.set != p.set {
			continue
		}
		data, err := w.data.get(b.blob, &w.buffer)
		if err != nil {
			return nil, err
		}
		c := cpuPass{p, b.values(data), b.coordinates(data), b.listing(data, p.slice())}
		if p.sum == normalEquations {
			w.addEquations(ctx, c, b.listing(data, p.target()), result)
		} else {
			w.addResiduals(ctx, c, result)
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// deal gives each lane `step` consecutive segments and sums of zero, and returns the lanes that got any.
func (w *cpuWorker) deal(ctx context.Context, segments, cells int, work func(l *lane, first, s int)) ([]lane, int) {
	step := parallel.Count(segments, len(w.lanes))
	parallel.Each(segments, step, func(start, end int) {
		l := &w.lanes[start/step]
		clear(resize(&l.sums, cells))
		for s := start; s < end && ctx.Err() == nil; s++ {
			work(l, start, s)
		}
	})
	return w.lanes[:parallel.Count(segments, step)], step
}

func (w *cpuWorker) addEquations(ctx context.Context, c cpuPass, targets listing, result []float64) {
	rank, cells := c.targetRank(), sumCells(c.targetRank())
	stride := rank + 1
	contracted := resize(&w.contracted, len(c.values)*(c.width+1))
	inStripe := func(row uint32) bool { return int(row) >= c.firstRow && int(row) < c.firstRow+c.rows }
	sumsOf := func(row uint32) []float64 { return result[(int(row)-c.firstRow)*cells:][:cells] }

	w.deal(ctx, len(c.slices.rows), 0, func(l *lane, _, s int) {
		c.contractSlice(l, s)
		for _, entry := range c.slices.segment(s) {
			if inStripe(c.index(entry, c.target())) {
				d := contracted[int(entry)*stride:][:stride]
				c.contractEntry(d[:rank], l.weights, l.slice, entry)
				d[rank] = c.scale * c.values[entry]
			}
		}
	})
	// A lane's first row may also be that of the lanes before it, so its sums wait in the lane.
	lanes, step := w.deal(ctx, len(targets.rows), cells, func(l *lane, first, s int) {
		if !inStripe(targets.rows[s]) {
			return
		}
		sums := l.sums
		if targets.rows[s] != targets.rows[first] {
			sums = sumsOf(targets.rows[s])
		}
		gathered := resize(&l.rows, entriesAtOnce*stride)
		for entries := targets.segment(s); len(entries) > 0; {
			count := min(len(entries), entriesAtOnce)
			for i, entry := range entries[:count] {
				copy(gathered[i*stride:], contracted[int(entry)*stride:][:stride])
			}
			for r := range stride {
				addRows(sums[r*(r+1)/2:][:min(r+1, rank)], gathered[r:], stride, gathered, stride, count)
			}
			entries = entries[count:]
		}
	})
	for i, l := range lanes {
		if row := targets.rows[i*step]; inStripe(row) {
			floats.Add(sumsOf(row), l.sums)
		}
	}
}

// addResiduals adds the batch's squared error, or its share of the core's gradient.
func (w *cpuWorker) addResiduals(ctx context.Context, c cpuPass, result []float64) {
	rank, middle := c.targetRank(), c.middleCells()
	lanes, _ := w.deal(ctx, len(c.slices.rows), len(result), func(l *lane, _, s int) {
		c.contractSlice(l, s)
		outer, rows := resize(&l.outer, len(l.slice)), resize(&l.rows, entriesAtOnce*rank)
		clear(outer)
		squares := 0.0
		for entries := c.slices.segment(s); len(entries) > 0; {
			count := min(len(entries), entriesAtOnce)
			for i, entry := range entries[:count] {
				d, row := rows[i*rank:][:rank], c.row(c.target(), c.index(entry, c.target()))[:rank]
				c.contractEntry(d, l.weights[i*middle:], l.slice, entry)
				residual := c.scale*c.values[entry] - floats.Dot(d, row)
				squares += residual * residual
				floats.ScaleTo(d, residual, row)
			}
			for cell := 0; cell < middle && c.sum == coreGradient; cell++ {
				addRows(outer[cell*c.width:][:rank], l.weights[cell:], middle, rows, rank, count)
			}
			entries = entries[count:]
		}
		if c.sum == squaredError {
			l.sums[0] += squares
			return
		}
		for r, weight := range c.row(c.slice(), c.slices.rows[s])[:c.ranks[0]] {
			floats.AddScaled(l.sums[r*len(outer):][:len(outer)], weight, outer)
		}
	})
	for _, l := range lanes {
		floats.Add(result, l.sums)
	}
}

func (c *cpuPass) index(entry uint32, mode int) uint32 {
	return c.coordinates[int(entry)*len(c.modes)+mode]
}

// contractSlice makes the lane ready for the entries of a segment.
func (c *cpuPass) contractSlice(l *lane, segment int) {
	resize(&l.weights, entriesAtOnce*c.middleCells())
	clear(resize(&l.slice, c.sliceCells()))
	addRows(l.slice, c.row(c.slice(), c.slices.rows[segment]), 1, c.core, len(l.slice), c.ranks[0])
}

// contractEntry sets weights to the outer product of the entry's middle rows, and d to the slice times those.
func (c *cpuPass) contractEntry(d, weights, slice []float64, entry uint32) {
	cells := 1
	weights[0] = 1
	for axis := 1; axis < len(c.modes)-1; axis++ {
		row := c.row(c.modes[axis], c.index(entry, c.modes[axis]))[:c.ranks[axis]]
		// From the end, so that no weight is overwritten before its use.
		for cell := cells - 1; cell >= 0; cell-- {
			weight, longer := weights[cell], weights[cell*len(row):][:len(row)]
			for r, x := range row {
				longer[r] = weight * x
			}
		}
		cells *= len(row)
	}
	clear(d)
	addRows(d, weights, 1, slice, c.width, cells)
}
