package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/files/chart"
)

// gains shows the differences that rate-distortion curves are too close together for.
func (d drawing) gains() []figure {
	rows := where(d.Rows, func(r bench.Row) bool { return r.Ratio > 0 && finite(r.Ratio) && r.Bound.Value > 0 })
	isNamed := func(name string) func(bench.Row) bool {
		return func(r bench.Row) bool { return isOwn(r) && r.Codec == name }
	}
	if len(groupBy(rows, bench.Row.Series)) < 2 {
		return nil
	}
	reference := rows[max(slices.IndexFunc(rows, isNamed(cmp.Or(d.GainOver, gosz.DefaultCodec))), 0)]
	var plots []*plot.Plot
	for _, field := range groupBy(rows, byField) {
		base := where(field, func(r bench.Row) bool { return r.Series() == reference.Series() })
		if len(base) > 0 {
			plots = append(plots, d.gainPlot(field, base))
		}
	}
	caption := fmt.Sprintf("Each ratio over that of %s at the same bound. Higher is better.%s",
		d.styles[reference.Series()].label, baselineNote(rows))
	legend := d.legend(rows, seriesStyle.lineSample, seriesStyle.markerSample)
	return []figure{panels("gain", caption, plots, panelHeight(plots), legend)}
}

func (d drawing) gainPlot(field, base []bench.Row) *plot.Plot {
	title := chart.Shorten(field[0].Field, 32)
	p := chart.NewPlot(title, fmt.Sprintf("Bound (%v)", base[0].Bound.Mode), "Gain in ratio")
	chart.AddGrid(p)
	for _, series := range slices.Backward(groupBy(field, bench.Row.Series)) {
		var points plotter.XYs
		for _, r := range series {
			if at := slices.IndexFunc(base, func(b bench.Row) bool { return b.Bound == r.Bound }); at >= 0 {
				points = append(points, plotter.XY{X: r.Bound.Value, Y: r.Ratio / base[at].Ratio})
			}
		}
		slices.SortFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		d.styles[series[0].Series()].addCurve(p, points)
	}
	chart.PadLogarithmic(&p.X)
	chart.PadLogarithmic(&p.Y)
	// A narrow panel has room for few labels, and the bounds are the ones that count.
	if len(base) <= 5 {
		var ticks plot.ConstantTicks
		for _, r := range base {
			ticks = append(ticks, plot.Tick{Value: r.Bound.Value, Label: fmt.Sprint(r.Bound.Value)})
		}
		p.X.Tick.Marker = ticks
	}
	return p
}
