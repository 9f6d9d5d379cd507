package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/files/chart"
)

func (d drawing) rateDistortion() []figure {
	rows := where(d.Rows, func(r bench.Row) bool {
		return finite(r.PSNR) && finite(r.BitsPerValue) && r.BitsPerValue > 0
	})
	if len(rows) == 0 {
		return nil
	}
	var plots []*plot.Plot
	for _, field := range groupBy(rows, byField) {
		p := chart.NewPlot(chart.Shorten(field[0].Field, 32), "Bits a value", "PSNR (dB)")
		chart.AddGrid(p)
		// What was measured here comes first, and is drawn last so as to lie on top.
		for _, series := range slices.Backward(groupBy(field, bench.Row.Series)) {
			var points plotter.XYs
			for _, r := range series {
				points = append(points, plotter.XY{X: r.BitsPerValue, Y: r.PSNR})
			}
			slices.SortFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.Y, b.Y) })
			d.styles[series[0].Series()].addCurve(p, points)
		}
		chart.PadLinear(&p.X)
		chart.PadLinear(&p.Y)
		p.X.Min = 0
		plots = append(plots, p)
	}
	caption := "Rate and distortion, with a point for each bound. Higher and further left is better. " +
		"Exact results are left out, and so are those that miss their bound a hundredfold." + baselineNote(rows)
	legend := d.legend(rows, seriesStyle.lineSample, seriesStyle.markerSample)
	return []figure{panels("rate-distortion", caption, plots, panelHeight(plots), legend)}
}

func (d drawing) histograms() []figure {
	rows := d.lossy()
	if len(rows) == 0 {
		return nil
	}
	var plots []*plot.Plot
	for _, field := range groupBy(rows, byField) {
		p := chart.NewPlot(chart.Shorten(field[0].Field, 32), "Error over the bound", "Density")
		chart.AddGrid(p)
		for _, r := range slices.Backward(field) {
			p.Add(&plotter.Line{XYs: densitySteps(r.Histogram[:]), LineStyle: d.styles[r.Series()].line})
		}
		p.Y.Min, p.Y.Max = 0.02, max(p.Y.Max, 1)
		chart.PadLogarithmic(&p.Y)
		plots = append(plots, p)
	}
	caption := fmt.Sprintf(
		"Errors at %v. Codecs that share a quantizer have the same errors, and so one curve.", d.focus)
	legend := d.legend(rows, seriesStyle.lineSample)
	return []figure{panels("error-histograms", caption, plots, 0.85*panelHeight(plots), legend)}
}

// densitySteps returns the outline of a histogram from −1 to 1, scaled to an area of 1.
func densitySteps(counts []int) (points plotter.XYs) {
	total := 0
	for _, count := range counts {
		total += count
	}
	binWidth := 2 / float64(len(counts))
	for bin, count := range counts {
		// A logarithmic axis has no zero, so an empty bin lies just below it.
		density := max(float64(count)/float64(total)/binWidth, 1e-3)
		left := float64(bin)*binWidth - 1
		points = append(points, plotter.XY{X: left, Y: density}, plotter.XY{X: left + binWidth, Y: density})
	}
	return points
}
