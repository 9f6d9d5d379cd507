package report

import (
	"fmt"
	"image"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/chart"
	"github.com/gosz/gosz/internal/files/heatmap"
)

// drawBar shows a scale, with its ends and a title below it.
func drawBar(c draw.Canvas, s heatmap.Scale, box vg.Rectangle, title string) {
	c.DrawImage(box, s.Bar())
	for i, label := range []string{fmt.Sprintf("%.3g", s.Low), title, fmt.Sprintf("%.3g", s.High)} {
		style := chart.Typeface(8)
		style.XAlign, style.YAlign = draw.XAlignment(-0.5*float64(i)), draw.YTop
		c.FillText(style, vg.Point{X: box.Min.X + box.Size().X*vg.Length(i)/2, Y: box.Min.Y - 1}, label)
	}
}

// maps has a figure for each field: a slice of it, and each codec's error there.
func (d drawing) maps() (figures []figure) {
	rows := where(d.lossy(), func(r bench.Row) bool { return r.Errors != nil && d.Originals[r.Field] != nil })
	for _, ofField := range groupBy(rows, byField) {
		field := ofField[0].Field
		original := d.Originals[field]
		low, high, ok := heatmap.CentralRange(original.Values)
		if !ok {
			continue
		}
		values, errors := heatmap.Values(low, high), heatmap.Errors(1)
		painted := values.Paint(original.Width, original.Height, original.Values)
		pictures := []picture{{chart.Shorten(field, 26), painted}}
		for _, r := range ofField {
			title := fmt.Sprintf("%s, ratio %.1f", chart.Shorten(d.styles[r.Series()].label, shortLabel), r.Ratio)
			pictures = append(pictures, picture{title, errors.Paint(r.Errors.Width, r.Errors.Height, r.Errors.Values)})
		}
		f := mapFigure(pictures, float64(original.Height)/float64(original.Width), values, errors)
		f.Name = "error-maps-" + field
		f.Caption = fmt.Sprintf("A slice through the middle of %s, and each codec's error there at %v. "+
			"White is masked.", printable.String(field), d.focus)
		figures = append(figures, f)
	}
	return figures
}

type picture struct {
	title string
	image image.Image
}

// mapFigure puts the pictures in rows, above the bars of the two scales. The aspect is their height over their width.
func mapFigure(pictures []picture, aspect float64, values, errors heatmap.Scale) figure {
	const gap, titleHeight, barsHeight = 6, 15, 28
	columns := min(max(len(pictures), 3), 4)
	rows := (len(pictures) + columns - 1) / columns
	across := (width - gap*vg.Length(columns+1)) / vg.Length(columns)
	up := across * vg.Length(min(max(aspect, 0.25), 1.5))
	height := vg.Length(rows)*(up+titleHeight) + barsHeight
	return figure{Figure: chart.Figure{Width: width, Height: height, Draw: func(c draw.Canvas) {
		style := chart.Typeface(8.5)
		style.XAlign = draw.XCenter
		for i, p := range pictures {
			left := gap + (across+gap)*vg.Length(i%columns)
			bottom := height - (up+titleHeight)*vg.Length(i/columns+1)
			c.DrawImage(chart.Rectangle(left, bottom, across, up), p.image)
			c.FillText(style, vg.Point{X: left + across/2, Y: bottom + up + 3}, p.title)
		}
		drawBar(c, values, chart.Rectangle(0.12*width, 13, 0.32*width, 7), "Value")
		drawBar(c, errors, chart.Rectangle(0.56*width, 13, 0.32*width, 7), "Error over the bound")
	}}}
}
