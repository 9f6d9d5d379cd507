package report

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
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
func panels(name, caption string, plots []*plot.Plot, rowHeight vg.Length, legend []legendEntry) figure {
	columns := min(len(plots), 3)
	if len(plots) == 4 {
		columns = 2
	}
	grid := make([][]*plot.Plot, (len(plots)+columns-1)/columns)
	for row := range grid {
		grid[row] = make([]*plot.Plot, columns)
		copy(grid[row], plots[row*columns:])
	}
	legendHeight, drawLegend := layOutLegend(legend)
	drawAll := func(c draw.Canvas) {
		tiles := draw.Tiles{Rows: len(grid), Cols: columns, PadX: 14, PadY: 12, PadTop: 3, PadRight: 8, PadLeft: 2}
		canvases := plot.Align(grid, tiles, draw.Crop(c, 0, 0, legendHeight, 0))
		for i, p := range plots {
			p.Draw(canvases[i/columns][i%columns])
		}
		drawLegend(c)
	}
	return figure{Name: name, Caption: caption, height: rowHeight*vg.Length(len(grid)) + legendHeight, draw: drawAll}
}

type legendEntry struct {
	label   string
	samples []plot.Thumbnailer // drawn over one another
}

// legend returns an entry for each series among the rows.
func (d drawing) legend(rows []bench.Row, samples ...func(seriesStyle) plot.Thumbnailer) (entries []legendEntry) {
	for _, series := range groupBy(rows, bench.Row.Series) {
		style := d.styles[series[0].Series()]
		entry := legendEntry{label: style.label}
		for _, sample := range samples {
			entry.samples = append(entry.samples, sample(style))
		}
		entries = append(entries, entry)
	}
	return entries
}

// layOutLegend centres the entries at the foot of a figure, in as many columns as fit.
func layOutLegend(entries []legendEntry) (height vg.Length, drawLegend func(draw.Canvas)) {
	const lineHeight, sampleWidth = 11, 16
	style := typeface(8)
	style.YAlign = draw.YCenter
	var columnWidth vg.Length = 1
	for _, entry := range entries {
		columnWidth = max(columnWidth, style.Width(entry.label)+2*sampleWidth)
	}
	fitting := max(int((width-20)/columnWidth), 1)
	rows := max((len(entries)+fitting-1)/fitting, 1)
	columns := (len(entries) + rows - 1) / rows
	left := (width - columnWidth*vg.Length(columns)) / 2
	return vg.Length(rows*lineHeight + 8), func(c draw.Canvas) {
		for i, entry := range entries {
			x, y := left+columnWidth*vg.Length(i/rows), vg.Length(rows-i%rows)*lineHeight-3
			box := draw.Canvas{Canvas: c.Canvas, Rectangle: rectangle(x, y-4, sampleWidth, 8)}
			for _, sample := range entry.samples {
				sample.Thumbnail(&box)
			}
			c.FillText(style, vg.Point{X: x + sampleWidth + 4, Y: y + 1}, entry.label)
		}
	}
}

func rectangle(left, bottom, across, up vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: left + across, Y: bottom + up}}
}
