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
	picture, masked := image.NewPaletted(image.Rect(0, 0, slice.Width, slice.Height), s.colours), len(s.colours)-1
	for i, value := range slice.Values {
		shade := masked
		if share := (float64(value) - s.low) / max(s.high-s.low, math.SmallestNonzeroFloat64); share == share {
			shade = int(min(max(share, 0), 1)*float64(masked-1) + 0.5)
		}
		picture.SetColorIndex(i%slice.Width, slice.Height-1-i/slice.Width, uint8(shade))
	}
	return picture
}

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

func (d drawing) maps() (figures []Figure) {
	for _, field := range d.Fields() {
		rows, original := where(d.lossy(), func(r bench.Row) bool { return r.Field == field && r.Errors != nil }), d.Originals[field]
		if original == nil || len(rows) == 0 {
			continue
		}
		// A few extreme values would otherwise leave the rest one colour.
		sorted := slices.DeleteFunc(slices.Sorted(slices.Values(original.Values)), func(x float32) bool { return !finite(float64(x)) })
		if len(sorted) == 0 {
			continue
		}
		values := newScale(moreland.Kindlmann(), float64(sorted[len(sorted)/200]), float64(sorted[len(sorted)-1-len(sorted)/200]))
		errors := newScale(moreland.SmoothBlueRed(), -1, 1)
		pictures, titles := []image.Image{values.paint(original)}, []string{shorten(field, 26)}
		for _, r := range rows {
			pictures = append(pictures, errors.paint(r.Errors))
			titles = append(titles, fmt.Sprintf("%s, ratio %.1f", shorten(d.looks[r.Series()].label, 20), r.Ratio))
		}
		const gap, titleHeight, barHeight = 6, 15, 28
		columns := min(max(len(pictures), 3), 4)
		side := (width - gap*vg.Length(columns+1)) / vg.Length(columns)
		tall := side * vg.Length(min(max(float64(original.Height)/float64(original.Width), 0.25), 1.5))
		height := vg.Length((len(pictures)+columns-1)/columns)*(tall+titleHeight) + barHeight
		caption := fmt.Sprintf("A slice through the middle of %s, and each codec's error there at %v. White is masked.", printable.String(field), d.focus)
		figures = append(figures, Figure{"error-maps-" + field, caption, height, func(c draw.Canvas) {
			style := typeface(8.5)
			style.XAlign = draw.XCenter
			for i, picture := range pictures {
				corner := vg.Point{X: gap + (side+gap)*vg.Length(i%columns), Y: height - (tall+titleHeight)*vg.Length(i/columns+1)}
				c.DrawImage(vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: side, Y: tall})}, picture)
				c.FillText(style, corner.Add(vg.Point{X: side / 2, Y: tall + 3}), titles[i])
			}
			values.drawBar(c, vg.Rectangle{Min: vg.Point{X: 0.12 * width, Y: 13}, Max: vg.Point{X: 0.44 * width, Y: 20}}, "Value")
			errors.drawBar(c, vg.Rectangle{Min: vg.Point{X: 0.56 * width, Y: 13}, Max: vg.Point{X: 0.88 * width, Y: 20}}, "Error over the bound")
		}})
	}
	return figures
}
