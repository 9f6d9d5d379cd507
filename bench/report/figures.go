package report

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/quality"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/printable"
)

// A drawing is results on their way to figures.
type drawing struct {
	bench.Results
	looks  map[string]look
	bounds []codec.Bound
	focus  codec.Bound // for the figures that show one bound
	means  []bench.Row // or the rows, if there is one field
}

// A result that misses its bound by more than this factor is wrong, and would flatten the others.
const grossMiss = 100

// Figures returns every figure that the results have the data for.
func Figures(r bench.Results) []Figure {
	d := drawing{Results: r}
	d.Rows = where(r.Rows, func(r bench.Row) bool { return !(r.MaxErrorOverBound > grossMiss) })
	d.means, d.Rows = d.Means(), where(d.Rows, func(r bench.Row) bool { return r.Failure == "" && r.Size > 0 })
	if d.looks = looksOf(d.Rows); len(d.Rows) == 0 {
		return nil
	}
	if len(r.Fields()) == 1 {
		d.means = d.Rows
	}
	for _, row := range d.Rows {
		if !slices.Contains(d.bounds, row.Bound) {
			d.bounds = append(d.bounds, row.Bound)
		}
	}
	d.focus = d.bounds[(len(d.bounds)-1)/2]
	figures := slices.Concat(d.rateDistortion(), d.throughput(), d.stages(), d.histograms(), d.maps())
	taken := map[string]int{}
	for i := range figures {
		name := strings.Trim(unfit.ReplaceAllString(figures[i].Name, "-"), "-")
		name = name[:min(len(name), 100)]
		if taken[name]++; taken[name] > 1 {
			name += fmt.Sprint("_", taken[name])
		}
		figures[i].Name = name
	}
	return figures
}

var unfit = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

func where(rows []bench.Row, keep func(bench.Row) bool) []bench.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r bench.Row) bool { return !keep(r) })
}

// bySeries groups rows in the order in which their series first come.
func bySeries(rows []bench.Row) (groups [][]bench.Row) {
	for _, r := range rows {
		if at := slices.IndexFunc(groups, func(g []bench.Row) bool { return g[0].Series() == r.Series() }); at >= 0 {
			groups[at] = append(groups[at], r)
		} else {
			groups = append(groups, []bench.Row{r})
		}
	}
	return groups
}

func (d drawing) keys(rows []bench.Row, lines, markers bool) (keys []key) {
	for _, group := range bySeries(rows) {
		l := d.looks[group[0].Series()]
		k := key{label: l.label}
		if lines {
			k.marks = append(k.marks, &plotter.Line{LineStyle: l.line})
		}
		if markers {
			k.marks = append(k.marks, &plotter.Scatter{GlyphStyle: l.glyph})
		}
		keys = append(keys, k)
	}
	return keys
}

func finite(x float64) bool { return x-x == 0 }

const elsewhere = " Hollow markers were measured elsewhere."

func noteOn(rows []bench.Row) string {
	if slices.ContainsFunc(rows, func(r bench.Row) bool { return r.Source != "" }) {
		return elsewhere
	}
	return ""
}

// heightFor makes a panel taller where few share the width.
func heightFor(plots []*plot.Plot) vg.Length {
	return map[int]vg.Length{1: 1.1 * vg.Inch, 2: 0.6 * vg.Inch}[len(plots)] + panelHeight
}

func (d drawing) rateDistortion() []Figure {
	rows := where(d.Rows, func(r bench.Row) bool { return finite(r.PSNR) && finite(r.BitsPerValue) && r.BitsPerValue > 0 })
	var plots []*plot.Plot
	for _, field := range (bench.Results{Rows: rows}).Fields() {
		p := newPlot(shorten(field, 32), "Bits a value", "PSNR (dB)")
		addGrid(p)
		// What was measured here goes on top.
		for _, group := range slices.Backward(bySeries(where(rows, func(r bench.Row) bool { return r.Field == field }))) {
			var points plotter.XYs
			for _, r := range group {
				points = append(points, plotter.XY{X: r.BitsPerValue, Y: r.PSNR})
			}
			slices.SortFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.Y, b.Y) })
			l := d.looks[group[0].Series()]
			p.Add(&plotter.Line{XYs: points, LineStyle: l.line}, &plotter.Scatter{XYs: points, GlyphStyle: l.glyph})
		}
		widen(&p.X, false)
		widen(&p.Y, false)
		p.X.Min, plots = 0, append(plots, p)
	}
	if plots == nil {
		return nil
	}
	caption := "Rate and distortion, with a point for each bound. Higher and further left is better. Exact results are left out, and so are those that miss their bound a hundredfold." + noteOn(rows)
	return []Figure{panels("rate-distortion", caption, plots, heightFor(plots), d.keys(rows, true, true))}
}

var directions = []struct {
	name string
	of   func(bench.Row) bench.Direction
}{
	{"Compression", func(r bench.Row) bench.Direction { return r.Compress }},
	{"Decompression", func(r bench.Row) bench.Direction { return r.Decompress }},
}

// Front returns the points that no other beats along both axes, from left to right.
func Front(points plotter.XYs) (front plotter.XYs) {
	sorted := slices.SortedFunc(slices.Values(points), func(a, b plotter.XY) int { return cmp.Or(cmp.Compare(b.X, a.X), cmp.Compare(b.Y, a.Y)) })
	for _, point := range sorted {
		if len(front) == 0 || point.Y > front[len(front)-1].Y {
			front = append(front, point)
		}
	}
	slices.Reverse(front)
	return front
}

func (d drawing) overFields() string {
	if fields := d.Fields(); len(fields) > 1 {
		return fmt.Sprintf("over %d fields", len(fields))
	}
	return "on " + printable.String(d.Rows[0].Field)
}

func (d drawing) throughput() (figures []Figure) {
	for _, bound := range d.bounds {
		rows := where(d.means, func(r bench.Row) bool {
			return r.Bound == bound && min(r.Ratio, r.Compress.Median, r.Decompress.Median) > 0 && finite(r.Ratio+r.Compress.Median+r.Decompress.Median)
		})
		if len(rows) == 0 {
			continue
		}
		var plots []*plot.Plot
		front := draw.LineStyle{Color: rgb(0x999999), Width: 1}
		for _, direction := range directions {
			p := newPlot("", direction.name+" throughput (GB/s)", "Compression ratio")
			addGrid(p)
			var points plotter.XYs
			for _, r := range rows {
				points = append(points, plotter.XY{X: direction.of(r).Median / 1e9, Y: r.Ratio})
			}
			p.Add(&plotter.Line{XYs: Front(points), LineStyle: front})
			for i, r := range slices.Backward(rows) {
				glyph := d.looks[r.Series()].glyph
				glyph.Radius *= 1.2
				p.Add(&plotter.Scatter{XYs: points[i : i+1], GlyphStyle: glyph})
			}
			widen(&p.X, true)
			widen(&p.Y, true)
			plots = append(plots, p)
		}
		caption := fmt.Sprintf("Ratio against throughput at %v, %s. Higher and further right is better.", bound, d.overFields())
		if len(d.Fields()) > 1 {
			caption += " Points are geometric means, and a codec that lacks a field is left out."
		}
		keys := append(d.keys(rows, false, true), key{"Pareto front", []plot.Thumbnailer{&plotter.Line{LineStyle: front}}})
		figures = append(figures, panels("throughput-"+bound.String(), caption+noteOn(rows), plots, heightFor(plots), keys))
	}
	return figures
}

// stages has a figure for each device, since their times lie too far apart to share an axis.
func (d drawing) stages() (figures []Figure) {
	rows := where(d.Rows, func(r bench.Row) bool { return r.Source == "" && r.Bound == d.focus && len(r.Compress.Stages) > 0 })
	for len(rows) > 0 {
		device := rows[0].Device
		groups := bySeries(where(rows, func(r bench.Row) bool { return r.Device == device }))
		rows = where(rows, func(r bench.Row) bool { return r.Device != device })
		slices.Reverse(groups)
		var plots []*plot.Plot
		var keys []key
		for _, direction := range directions {
			p := newPlot(direction.name, "Milliseconds a GB", "")
			var names []string
			for i, group := range groups {
				names = append(names, shorten(group[0].Codec, 28))
				stackStages(p, float64(i), group, direction.of, &keys)
			}
			p.NominalY(names...)
			p.X.Min, p.X.Max, p.Y.Min, p.Y.Max, p.Y.Padding = 0, max(1.03*p.X.Max, 1e-6), -0.6, float64(len(groups))-0.4, 3
			plots = append(plots, p)
		}
		caption := fmt.Sprintf("Time by stage on %s at %v, %s. A fused kernel quantizes, predicts and codes at once.", device, d.focus, d.overFields())
		figures = append(figures, panels("stages-"+strings.Fields(device)[0], caption, plots, vg.Length(60+17*len(groups)), keys))
	}
	return figures
}

// stackStages adds a bar of the mean time of each stage, and a key for each stage that is new.
func stackStages(p *plot.Plot, y float64, group []bench.Row, of func(bench.Row) bench.Direction, keys *[]key) {
	var labels []string
	times := map[string]float64{}
	for _, r := range group {
		for _, span := range of(r).Stages {
			label := span.Label + map[bool]string{true: " (on the CPU)"}[span.OnHost && r.Steps != nil]
			if times[label] += span.Time.Seconds() * 1e12 / float64(r.Size*len(group)); !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
	}
	x := 0.0
	for _, label := range labels {
		at := slices.IndexFunc(*keys, func(k key) bool { return k.label == label })
		if at < 0 {
			at, *keys = len(*keys), append(*keys, key{label: label})
		}
		corners := plotter.XYs{{X: x, Y: y - 0.35}, {X: x + times[label], Y: y - 0.35}, {X: x + times[label], Y: y + 0.35}, {X: x, Y: y + 0.35}}
		bar := &plotter.Polygon{XYs: []plotter.XYs{corners}, Color: colours[at%len(colours)]}
		p.Add(bar)
		(*keys)[at].marks, x = []plot.Thumbnailer{bar}, x+times[label]
	}
}

func (d drawing) lossy() []bench.Row {
	return where(d.Rows, func(r bench.Row) bool { return r.Source == "" && r.Bound == d.focus && r.MaxError > 0 })
}

func (d drawing) histograms() []Figure {
	rows := d.lossy()
	var plots []*plot.Plot
	for _, field := range (bench.Results{Rows: rows}).Fields() {
		p := newPlot(shorten(field, 32), "Error over the bound", "Density")
		addGrid(p)
		for _, r := range slices.Backward(where(rows, func(r bench.Row) bool { return r.Field == field })) {
			total := 0
			for _, count := range r.Histogram {
				total += count
			}
			var points plotter.XYs
			for bin, count := range r.Histogram {
				for _, edge := range []int{bin, bin + 1} {
					// An empty bin lies below the logarithmic axis.
					points = append(points, plotter.XY{X: 2*float64(edge)/quality.Bins - 1, Y: max(float64(count)/float64(total)*quality.Bins/2, 1e-3)})
				}
			}
			p.Add(&plotter.Line{XYs: points, LineStyle: d.looks[r.Series()].line})
		}
		p.Y.Min, p.Y.Max = 0.02, math.Max(p.Y.Max, 1)
		widen(&p.Y, true)
		plots = append(plots, p)
	}
	if plots == nil {
		return nil
	}
	caption := fmt.Sprintf("Errors at %v. Codecs that share a quantizer have the same errors, and so one curve.", d.focus)
	return []Figure{panels("error-histograms", caption, plots, 0.85*heightFor(plots), d.keys(rows, true, false))}
}
