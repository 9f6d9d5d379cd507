package report

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/files/chart"
)

// width is that of a figure: the text of a two-column paper.
const width = 7 * vg.Inch

// panelHeight makes a panel taller where few share the width.
func panelHeight(plots []*plot.Plot) vg.Length {
	switch len(plots) {
	case 1:
		return 3.4 * vg.Inch
	case 2:
		return 2.9 * vg.Inch
	}
	return 2.3 * vg.Inch
}

// panels returns the figure that has plots in rows of up to three, above one legend.
func panels(name, caption string, plots []*plot.Plot, rowHeight vg.Length, legend []chart.LegendEntry) figure {
	columns := min(len(plots), 3)
	if len(plots) == 4 {
		columns = 2
	}
	return figure{Name: name, Caption: caption, Figure: chart.Panels(plots, columns, width, rowHeight, legend)}
}

// legend returns an entry for each series among the rows.
func (d drawing) legend(rows []bench.Row, samples ...func(seriesStyle) plot.Thumbnailer) (entries []chart.LegendEntry) {
	for _, series := range groupBy(rows, bench.Row.Series) {
		style := d.styles[series[0].Series()]
		entry := chart.LegendEntry{Label: style.label}
		for _, sample := range samples {
			entry.Samples = append(entry.Samples, sample(style))
		}
		entries = append(entries, entry)
	}
	return entries
}
