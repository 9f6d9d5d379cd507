package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Panels returns the figure that has plots in rows, above one legend.
func Panels(plots []*plot.Plot, columns int, width, rowHeight vg.Length, legend []LegendEntry) Figure {
	grid := make([][]*plot.Plot, (len(plots)+columns-1)/columns)
	for row := range grid {
		grid[row] = make([]*plot.Plot, columns)
		copy(grid[row], plots[row*columns:])
	}
	legendHeight, drawLegend := layOutLegend(legend, width)
	return Figure{width, rowHeight*vg.Length(len(grid)) + legendHeight, func(c draw.Canvas) {
		tiles := draw.Tiles{Rows: len(grid), Cols: columns, PadX: 14, PadY: 12, PadTop: 3, PadRight: 8, PadLeft: 2}
		canvases := plot.Align(grid, tiles, draw.Crop(c, 0, 0, legendHeight, 0))
		for i, p := range plots {
			p.Draw(canvases[i/columns][i%columns])
		}
		drawLegend(c)
	}}
}

// A LegendEntry names a series.
type LegendEntry struct {
	Label   string
	Samples []plot.Thumbnailer // drawn over one another
}

// layOutLegend centres the entries at the foot of a figure, in as many columns as fit.
func layOutLegend(entries []LegendEntry, width vg.Length) (height vg.Length, drawLegend func(draw.Canvas)) {
	const lineHeight, sampleWidth = 11, 16
	style := Typeface(8)
	style.YAlign = draw.YCenter
	var columnWidth vg.Length = 1
	for _, entry := range entries {
		columnWidth = max(columnWidth, style.Width(entry.Label)+2*sampleWidth)
	}
	fitting := max(int((width-20)/columnWidth), 1)
	rows := max((len(entries)+fitting-1)/fitting, 1)
	columns := (len(entries) + rows - 1) / rows
	left := (width - columnWidth*vg.Length(columns)) / 2
	return vg.Length(rows*lineHeight + 8), func(c draw.Canvas) {
		for i, entry := range entries {
			x, y := left+columnWidth*vg.Length(i/rows), vg.Length(rows-i%rows)*lineHeight-3
			box := draw.Canvas{Canvas: c.Canvas, Rectangle: Rectangle(x, y-4, sampleWidth, 8)}
			for _, sample := range entry.Samples {
				sample.Thumbnail(&box)
			}
			c.FillText(style, vg.Point{X: x + sampleWidth + 4, Y: y + 1}, entry.Label)
		}
	}
}

// Rectangle takes a corner and a size.
func Rectangle(left, bottom, across, up vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: left + across, Y: bottom + up}}
}
