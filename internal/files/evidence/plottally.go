package evidence

import "math"

// A plotTally is what only the plots need of the second pass.
type plotTally struct {
	values  [2]histogram // of the original and the copy
	errors  histogram
	grid    grid
	spectra *spectra // nil for none
}

func newPlotTally(known *scales, nx, ny int) *plotTally {
	t := &plotTally{
		values: [2]histogram{{span: known.span}, {span: known.span}},
		errors: histogram{span: interval{-known.largestError, known.largestError}},
		grid:   newGrid(nx, ny),
	}
	if known.segmentLen > 0 {
		t.spectra = newSpectra(known.segmentLen)
	}
	return t
}

// add takes a part of a row, and the place of its first value in the map.
func (t *plotTally) add(xs, errors []float64, row, column int, isSampled bool) {
	for i, x := range xs {
		if !math.IsNaN(x) {
			t.values[0].add(x)
			t.values[1].add(x + errors[i])
			t.errors.add(errors[i])
		}
	}
	t.grid.add(xs, errors, row, column)
	if isSampled && t.spectra != nil {
		t.spectra.add(xs, errors)
	}
}

func (t *plotTally) merge(o *plotTally) {
	t.values[0].merge(&o.values[0])
	t.values[1].merge(&o.values[1])
	t.errors.merge(&o.errors)
	t.grid.merge(&o.grid)
	if t.spectra != nil {
		t.spectra.merge(o.spectra)
	}
}

// histogramBins is odd, so that no edge of a bin lies at an error of zero.
const histogramBins = 81

// A histogram has equal bins over a span.
type histogram struct {
	span   interval
	counts [histogramBins]int
}

func (h *histogram) add(x float64) {
	bin := 0
	if place := (x - h.span.low) / (h.span.high - h.span.low) * histogramBins; place > 0 {
		bin = int(min(place, histogramBins-1))
	}
	h.counts[bin]++
}

func (h *histogram) merge(o *histogram) {
	for bin, count := range o.counts {
		h.counts[bin] += count
	}
}

// A grid has the pixels of the maps, row by row. A pixel covers all of the outer axes, so no error escapes it.
type grid struct {
	columns, rows profile // whose totals are empty until it is finished
	totals        []total
	worst         []float64 // the error of the greatest size
}

// mostPixels is the most along either side of a map.
const mostPixels = 400

func newGrid(nx, ny int) grid {
	g := grid{columns: newProfile(nx, mostPixels), rows: newProfile(ny, mostPixels)}
	g.totals, g.worst = make([]total, g.width()*g.height()), make([]float64, g.width()*g.height())
	return g
}

func (g *grid) width() int  { return len(g.columns.totals) }
func (g *grid) height() int { return len(g.rows.totals) }

func (g *grid) add(xs, errors []float64, row, column int) {
	stride := g.columns.stride
	pixel, left := row/g.rows.stride*g.width()+column/stride, stride-column%stride
	for i, x := range xs {
		if !math.IsNaN(x) {
			g.totals[pixel].add(x, errors[i])
			g.keepWorst(pixel, errors[i])
		}
		if left--; left == 0 {
			pixel, left = pixel+1, stride
		}
	}
}

func (g *grid) keepWorst(pixel int, miss float64) {
	if math.Abs(miss) > math.Abs(g.worst[pixel]) {
		g.worst[pixel] = miss
	}
}

func (g *grid) merge(o *grid) {
	mergeTotals(g.totals, o.totals)
	for pixel, miss := range o.worst {
		g.keepWorst(pixel, miss)
	}
}

// finish sums the pixels into the profiles along the map's own axes.
func (g *grid) finish() {
	for pixel, t := range g.totals {
		g.columns.totals[pixel%g.width()].merge(t)
		g.rows.totals[pixel/g.width()].merge(t)
	}
}
