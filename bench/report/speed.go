package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/files/chart"
)

// A direction is one of the two panels of a figure on speed.
type direction struct {
	name string
	of   func(bench.Row) bench.Direction
}

var directions = []direction{
	{"Compression", func(r bench.Row) bench.Direction { return r.Compress }},
	{"Decompression", func(r bench.Row) bench.Direction { return r.Decompress }},
}

var frontLine = draw.LineStyle{Color: chart.RGB(0x999999), Width: 1}

// throughput has a figure for each bound.
func (d drawing) throughput() (figures []figure) {
	for _, bound := range d.bounds {
		rows := where(d.means, func(r bench.Row) bool {
			ratio, in, out := r.Ratio, r.Compress.Median, r.Decompress.Median
			return r.Bound == bound && min(ratio, in, out) > 0 && finite(ratio+in+out)
		})
		if len(rows) == 0 {
			continue
		}
		var plots []*plot.Plot
		for _, way := range directions {
			plots = append(plots, d.throughputPlot(rows, way))
		}
		caption := fmt.Sprintf(
			"Ratio against throughput at %v, %s. Higher and further right is better.", bound, d.scope())
		if len(fieldsOf(d.Rows)) > 1 {
			caption += " Points are geometric means, and a codec that lacks a field is left out."
		}
		caption += baselineNote(rows)
		line := &plotter.Line{LineStyle: frontLine}
		front := chart.LegendEntry{Label: "Pareto front", Samples: []plot.Thumbnailer{line}}
		legend := append(d.legend(rows, seriesStyle.markerSample), front)
		figures = append(figures, panels("throughput-"+bound.String(), caption, plots, panelHeight(plots), legend))
	}
	return figures
}

func (d drawing) throughputPlot(rows []bench.Row, way direction) *plot.Plot {
	p := chart.NewPlot("", way.name+" throughput (GB/s)", "Compression ratio")
	chart.AddGrid(p)
	var points plotter.XYs
	for _, r := range rows {
		points = append(points, plotter.XY{X: way.of(r).Median / 1e9, Y: r.Ratio})
	}
	p.Add(&plotter.Line{XYs: paretoFront(points), LineStyle: frontLine})
	for i, r := range slices.Backward(rows) {
		glyph := d.styles[r.Series()].glyph
		glyph.Radius *= 1.2
		p.Add(&plotter.Scatter{XYs: points[i : i+1], GlyphStyle: glyph})
	}
	chart.PadLogarithmic(&p.X)
	chart.PadLogarithmic(&p.Y)
	return p
}

// paretoFront returns the points that no other beats along both axes, from left to right.
func paretoFront(points plotter.XYs) (front plotter.XYs) {
	fromTheRight := func(a, b plotter.XY) int { return cmp.Or(cmp.Compare(b.X, a.X), cmp.Compare(b.Y, a.Y)) }
	for _, point := range slices.SortedFunc(slices.Values(points), fromTheRight) {
		if len(front) == 0 || point.Y > front[len(front)-1].Y {
			front = append(front, point)
		}
	}
	slices.Reverse(front)
	return front
}

// stages has a figure for each device, since their times lie too far apart to share an axis.
func (d drawing) stages() (figures []figure) {
	rows := where(d.Rows, func(r bench.Row) bool {
		return isOwn(r) && r.Bound == d.focus && len(r.Compress.Stages) > 0
	})
	for _, onDevice := range groupBy(rows, byDevice) {
		// The axis runs upwards, and the first codec is to be on top.
		bars := groupBy(onDevice, bench.Row.Series)
		slices.Reverse(bars)
		var plots []*plot.Plot
		var legend []chart.LegendEntry
		for _, way := range directions {
			p := chart.NewPlot(way.name, "Milliseconds a GB", "")
			var names []string
			for i, series := range bars {
				names = append(names, chart.Shorten(d.styles[series[0].Series()].label, 28))
				legend = addBar(p, float64(i), stageTimes(series, way), legend)
			}
			p.NominalY(names...)
			p.X.Min, p.X.Max = 0, max(1.03*p.X.Max, 1e-6)
			p.Y.Min, p.Y.Max, p.Y.Padding = -0.6, float64(len(bars))-0.4, 3
			plots = append(plots, p)
		}
		device := onDevice[0].Device
		caption := fmt.Sprintf("Time by stage on %s at %v, %s. A fused kernel quantizes, predicts and codes at once.",
			device, d.focus, d.scope())
		height := vg.Length(60 + 17*len(bars))
		figures = append(figures, panels("stages-"+strings.Fields(device)[0], caption, plots, height, legend))
	}
	return figures
}

type stageTime struct {
	label        string
	milliseconds float64 // for a GB
}

// stageTimes returns each stage's mean over the rows, in the order in which the stages run.
func stageTimes(rows []bench.Row, way direction) (times []stageTime) {
	for _, r := range rows {
		for _, span := range way.of(r).Stages {
			label := span.Label
			if span.OnHost && r.Steps != nil {
				label += " (on the CPU)"
			}
			at := slices.IndexFunc(times, func(t stageTime) bool { return t.label == label })
			if at < 0 {
				at, times = len(times), append(times, stageTime{label: label})
			}
			times[at].milliseconds += span.Time.Seconds() * 1e12 / float64(r.Size*len(rows))
		}
	}
	return times
}

// addBar stacks the stages at height y, and returns the legend with those that were new to it.
func addBar(p *plot.Plot, y float64, times []stageTime, legend []chart.LegendEntry) []chart.LegendEntry {
	left, bottom, top := 0.0, y-0.35, y+0.35
	for _, t := range times {
		at := slices.IndexFunc(legend, func(entry chart.LegendEntry) bool { return entry.Label == t.label })
		if at < 0 {
			at, legend = len(legend), append(legend, chart.LegendEntry{Label: t.label})
		}
		right := left + t.milliseconds
		corners := plotter.XYs{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}}
		box := &plotter.Polygon{XYs: []plotter.XYs{corners}, Color: chart.Colours[at%len(chart.Colours)]}
		p.Add(box)
		legend[at].Samples = []plot.Thumbnailer{box}
		left = right
	}
	return legend
}
