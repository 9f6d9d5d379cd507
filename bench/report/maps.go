package report

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/printable"
)

// A scale colours the values between two ends.
type scale struct {
	colours   color.Palette // and then one for masked values
	low, high float64
}

func newScale(m palette.ColorMap, low, high float64) scale {
	const shades = 127
	m.SetMin(0)
	m.SetMax(shades - 1)
	s := scale{low: low, high: high}
	for shade := range shades {
		c, _ := m.At(float64(shade)) // It lies within the map.
		s.colours = append(s.colours, color.RGBAModel.Convert(c))
	}
	s.colours = append(s.colours, color.White)
	return s
}

// paint puts the first row at the bottom, as a map has it.
func (s scale) paint(slice *bench.Slice) image.Image {
	pixels := image.NewPaletted(image.Rect(0, 0, slice.Width, slice.Height), s.colours)
	masked := len(s.colours) - 1
	for i, value := range slice.Values {
		shade := masked
		share := (float64(value) - s.low) / max(s.high-s.low, math.SmallestNonzeroFloat64)
		if !math.IsNaN(share) {
			shade = int(min(max(share, 0), 1)*float64(masked-1) + 0.5)
		}
		pixels.SetColorIndex(i%slice.Width, slice.Height-1-i/slice.Width, uint8(shade))
	}
	return pixels
}

// drawBar shows the scale, with its ends and a title below it.
func (s scale) drawBar(c draw.Canvas, box vg.Rectangle, title string) {
	ramp := &bench.Slice{Width: len(s.colours), Height: 1}
	for i := range ramp.Width {
		ramp.Values = append(ramp.Values, float32(i)/float32(ramp.Width-1))
	}
	c.DrawImage(box, scale{s.colours, 0, 1}.paint(ramp))
	for i, label := range []string{fmt.Sprintf("%.3g", s.low), title, fmt.Sprintf("%.3g", s.high)} {
		style := typeface(8)
		style.XAlign, style.YAlign = draw.XAlignment(-0.5*float64(i)), draw.YTop
		c.FillText(style, vg.Point{X: box.Min.X + box.Size().X*vg.Length(i)/2, Y: box.Min.Y - 1}, label)
	}
}

// maps has a figure for each field: a slice of it, and each codec's error there.
func (d drawing) maps() (figures []Figure) {
	rows := where(d.lossy(), func(r bench.Row) bool { return r.Errors != nil && d.Originals[r.Field] != nil })
	for _, ofField := range groupBy(rows, byField) {
		field := ofField[0].Field
		original := d.Originals[field]
		low, high, ok := centralRange(original.Values)
		if !ok {
			continue
		}
		values, errors := newScale(moreland.Kindlmann(), low, high), newScale(moreland.SmoothBlueRed(), -1, 1)
		pictures := []picture{{shorten(field, 26), values.paint(original)}}
		for _, r := range ofField {
			title := fmt.Sprintf("%s, ratio %.1f", shorten(d.styles[r.Series()].label, 20), r.Ratio)
			pictures = append(pictures, picture{title, errors.paint(r.Errors)})
		}
		figure := mapFigure(pictures, float64(original.Height)/float64(original.Width), values, errors)
		figure.Name = "error-maps-" + field
		figure.Caption = fmt.Sprintf("A slice through the middle of %s, and each codec's error there at %v. "+
			"White is masked.", printable.String(field), d.focus)
		figures = append(figures, figure)
	}
	return figures
}

// centralRange spans 99% of the finite values. A few extreme ones would otherwise leave the rest one colour.
func centralRange(values []float32) (low, high float64, ok bool) {
	sorted := slices.DeleteFunc(slices.Clone(values), func(x float32) bool { return !finite(float64(x)) })
	if len(sorted) == 0 {
		return 0, 0, false
	}
	slices.Sort(sorted)
	tail := len(sorted) / 200
	return float64(sorted[tail]), float64(sorted[len(sorted)-1-tail]), true
}

type picture struct {
	title string
	image image.Image
}

// mapFigure puts the pictures in rows, above the bars of the two scales. The aspect is their height over their width.
func mapFigure(pictures []picture, aspect float64, values, errors scale) Figure {
	const gap, titleHeight, barsHeight = 6, 15, 28
	columns := min(max(len(pictures), 3), 4)
	rows := (len(pictures) + columns - 1) / columns
	across := (width - gap*vg.Length(columns+1)) / vg.Length(columns)
	up := across * vg.Length(min(max(aspect, 0.25), 1.5))
	height := vg.Length(rows)*(up+titleHeight) + barsHeight
	return Figure{height: height, draw: func(c draw.Canvas) {
		style := typeface(8.5)
		style.XAlign = draw.XCenter
		for i, p := range pictures {
			left := gap + (across+gap)*vg.Length(i%columns)
			bottom := height - (up+titleHeight)*vg.Length(i/columns+1)
			c.DrawImage(rectangle(left, bottom, across, up), p.image)
			c.FillText(style, vg.Point{X: left + across/2, Y: bottom + up + 3}, p.title)
		}
		values.drawBar(c, rectangle(0.12*width, 13, 0.32*width, 7), "Value")
		errors.drawBar(c, rectangle(0.56*width, 13, 0.32*width, 7), "Error over the bound")
	}}
}
