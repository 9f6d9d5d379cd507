package evidence

import (
	"cmp"
	"errors"
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/chart"
	"github.com/gosz/gosz/internal/files/heatmap"
)

// A Drawing is a variable's pictures, as parts of a page. They take less memory than what they are made from.
type Drawing struct {
	Plots []template.HTML
	Maps  []Map // none for a line
}

// A Map is a picture of the last two axes, with its scale.
type Map struct {
	Title      string
	Image, Bar template.URL
	Low, High  float64
	Aspect     float64 // its width over its height
}

const (
	pageWidth, plotHeight = 10 * vg.Inch, 2.4 * vg.Inch
	longestLabel          = 28
)

// The lines of the original, the copy and the error. The first shows on both sides of the second where they agree.
var lines = [...]draw.LineStyle{
	{Color: chart.RGB(0xb4b4b4), Width: 2.6},
	{Color: chart.Colours[0], Width: 0.9},
	{Color: chart.Colours[3], Width: 0.9},
}

// draw takes the variance of the original, in the tally's unit.
func (s *Study) draw(t *tally, variance float64) (d *Drawing, err error) {
	t.plots.grid.finish()
	plots := []*plot.Plot{
		s.plotHistograms("Values", t.plots.values[:], lines[:2]),
		s.plotHistograms("Errors", []histogram{t.plots.errors}, lines[2:]),
	}
	if p := s.plotSpectra(t.plots.spectra, variance); p != nil {
		plots = append(plots, p)
	}
	var legend []chart.LegendEntry
	for k, label := range []string{"Original", "Copy", "Error"} {
		sample := &plotter.Line{LineStyle: lines[k]}
		legend = append(legend, chart.LegendEntry{Label: label, Samples: []plot.Thumbnailer{sample}})
	}
	figures := []chart.Figure{chart.Panels(plots, 3, pageWidth, plotHeight, legend)}
	if plots := s.plotProfiles(t); len(plots) > 0 {
		figures = append(figures, chart.Panels(plots, min(len(plots), 4), pageWidth, 0.85*plotHeight, nil))
	}
	d = new(Drawing)
	for _, f := range figures {
		element, errFigure := f.Inline()
		d.Plots, err = append(d.Plots, element), errors.Join(err, errFigure)
	}
	if s.yAxis >= 0 && err == nil {
		d.Maps, err = s.drawMaps(&t.plots.grid)
	}
	return d, err
}

// inUnits labels an axis that is in the variable's units.
func (s *Study) inUnits(label string) string {
	if s.Units == "" {
		return label
	}
	return label + " (" + chart.Shorten(s.Units, longestLabel) + ")"
}

// restore takes a number back from the tally's unit. It stops short of the largest, so that an axis has a length.
func (s *Study) restore(x float64) float64 {
	const most = math.MaxFloat64 / 8
	return min(max(x*s.known().unit, -most), most)
}

// setRange gives an axis a margin, whatever the size of its numbers.
func setRange(axis *plot.Axis) {
	size := max(math.Abs(axis.Min), math.Abs(axis.Max))
	margin := cmp.Or(max(0.04*(axis.Max-axis.Min), 1e-6*size), 1)
	axis.Min, axis.Max = axis.Min-margin, axis.Max+margin
}

func (s *Study) plotHistograms(title string, histograms []histogram, styles []draw.LineStyle) *plot.Plot {
	p := chart.NewPlot(title, chart.Shorten(s.Units, longestLabel), "Count")
	chart.AddGrid(p)
	const floor = 0.5 // A logarithmic axis has no zero, so an empty bin lies at its foot.
	for k, h := range histograms {
		var outline plotter.XYs
		for bin, count := range h.counts {
			for edge := bin; edge <= bin+1; edge++ {
				x := h.span.low + (h.span.high-h.span.low)*float64(edge)/histogramBins
				outline = append(outline, plotter.XY{X: s.restore(x), Y: max(float64(count), floor)})
			}
		}
		p.Add(&plotter.Line{XYs: outline, LineStyle: styles[k]})
	}
	setRange(&p.X)
	chart.PadLogarithmic(&p.Y)
	p.Y.Min = floor
	return p
}

// plotSpectra returns nil if there are none.
func (s *Study) plotSpectra(found *spectra, variance float64) *plot.Plot {
	if found == nil || found.segments == 0 || !(variance > 0) {
		return nil
	}
	title := "Power along " + chart.Shorten(s.Axes[s.xAxis].Name, longestLabel)
	p := chart.NewPlot(title, "Cycles a point", "Relative power")
	chart.AddGrid(p)
	n, isEmpty := len(found.window), true
	for k, style := range lines {
		var points plotter.XYs
		for f := 1; f < n/2; f++ {
			if density := found.density(k, f) / variance; density > 1e-30 {
				points = append(points, plotter.XY{X: float64(f) / float64(n), Y: density})
			}
		}
		if len(points) > 0 {
			p.Add(&plotter.Line{XYs: points, LineStyle: style})
			isEmpty = false
		}
	}
	if isEmpty {
		return nil
	}
	chart.PadLogarithmic(&p.X)
	chart.PadLogarithmic(&p.Y)
	return p
}

// plotProfiles shows the mean error along the outer axes, and along those of the map that are steps or levels, or
// are all that there is.
func (s *Study) plotProfiles(t *tally) (plots []*plot.Plot) {
	profiles := slices.Concat(t.profiles, []profile{t.plots.grid.rows, t.plots.grid.columns})
	for k, axis := range slices.Concat(s.outerAxes, []int{s.yAxis, s.xAxis}) {
		if axis < 0 || k >= len(s.outerAxes) && len(s.outerAxes) > 0 && s.Axes[axis].Kind == "" {
			continue
		}
		name := chart.Shorten(s.Axes[axis].Name, longestLabel)
		by := " by " + cmp.Or(s.Axes[axis].Kind, name)
		meanError := func(t total) float64 { return s.restore(t.meanError()) }
		units := chart.Shorten(s.Units, 14) // A longer label would be taller than the plot.
		plots = append(plots,
			plotProfile(chart.NewPlot("Mean error"+by, "Index of "+name, units), profiles[k], meanError),
			plotProfile(chart.NewPlot("Drift"+by, "Index of "+name, "%"), profiles[k], total.drift))
	}
	return plots
}

// plotProfile leaves a gap in the line where a figure is NaN.
func plotProfile(p *plot.Plot, along profile, figure func(total) float64) *plot.Plot {
	chart.AddGrid(p)
	last := float64((len(along.totals) - 1) * along.stride)
	p.Add(&plotter.Line{XYs: plotter.XYs{{}, {X: last}}, LineStyle: draw.LineStyle{Color: lines[0].Color, Width: 0.8}})
	figures := make([]float64, len(along.totals))
	for i, t := range along.totals {
		figures[i] = figure(t)
	}
	for start, n := range validRuns(figures) {
		var points plotter.XYs
		for i := start; i < start+n; i++ {
			points = append(points, plotter.XY{X: float64(i * along.stride), Y: figures[i]})
		}
		p.Add(&plotter.Line{XYs: points, LineStyle: lines[2]})
		if n == 1 || len(figures) <= 40 {
			dot := draw.GlyphStyle{Color: lines[2].Color, Radius: 1.5, Shape: draw.CircleGlyph{}}
			p.Add(&plotter.Scatter{XYs: points, GlyphStyle: dot})
		}
	}
	setRange(&p.X)
	setRange(&p.Y)
	p.X.Tick.Marker = chart.WholeTicks{}
	return p
}

func (s *Study) drawMaps(g *grid) (maps []Map, err error) {
	// Pixels stay in the tally's unit, which float32 can hold.
	pixels := func(figure func(pixel int, t total) float64) []float32 {
		values := make([]float32, len(g.totals))
		for pixel, t := range g.totals {
			if values[pixel] = float32(math.NaN()); t.count > 0 {
				values[pixel] = float32(figure(pixel, t))
			}
		}
		return values
	}
	whole := codec.Whole(s.Shape)
	aspect := min(max(float64(whole[s.xAxis].Len())/float64(whole[s.yAxis].Len()), 1), 4)
	add := func(title string, values []float32, scale heatmap.Scale, unit float64) {
		image, errImage := chart.DataURL(scale.Paint(g.width(), g.height(), values))
		bar, errBar := chart.DataURL(scale.Bar())
		maps = append(maps, Map{title, image, bar, scale.Low * unit, scale.High * unit, aspect})
		err = errors.Join(err, errImage, errBar)
	}
	// symmetric spans nearly all of the values, or all of them if nearly all are zero.
	symmetric := func(values []float32) heatmap.Scale {
		low, high, _ := heatmap.CentralRange(values)
		all := noInterval
		for _, x := range values {
			all.add(float64(x))
		}
		return heatmap.Errors(cmp.Or(max(-low, high), max(-all.low, all.high), 1))
	}
	known := s.known()
	means := pixels(func(_ int, t total) float64 { return t.values / float64(t.count) })
	low, high, _ := heatmap.CentralRange(means)
	add(s.inUnits("Mean of the original"), means, heatmap.Values(low, high), known.unit)
	meanErrors := pixels(func(_ int, t total) float64 { return t.meanError() })
	add("Mean error", meanErrors, symmetric(meanErrors), known.unit)
	// A pixel that was all zeros has either stayed so, or has gained out of all proportion.
	drifts := pixels(func(_ int, t total) float64 {
		if t.errors == 0 {
			return 0
		}
		return min(max(100*t.errors/t.magnitudes, -100), 100)
	})
	add("Drift, in % of the pixel's mean magnitude", drifts, symmetric(drifts), 1)
	worst := pixels(func(pixel int, _ total) float64 { return g.worst[pixel] })
	add("Largest error", worst, heatmap.Errors(known.largestError), known.unit)
	return maps, err
}
