package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/files/chart"
)

var (
	muted = []color.Color{
		chart.RGB(0x555555), chart.RGB(0xa6761d), chart.RGB(0x7570b3), chart.RGB(0x5b9a8b), chart.RGB(0xb56b7a),
	}

	// The number of markers shares no factor with those of the colours, so that a pair is slow to come round again.
	markers = []polygon{
		{sides: 24}, {sides: 4, turn: 0.5}, {sides: 3}, {sides: 4}, {sides: 3, turn: 0.5}, {sides: 5}, {sides: 6},
	}
)

// A polygon is a marker with a corner at the top, turned by a share of a side.
type polygon struct {
	sides  int
	turn   float64
	filled bool
}

func (p polygon) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	var path vg.Path
	// The fewer its sides, the less of its circle a polygon covers.
	radius := style.Radius * vg.Length(1+3/float64(p.sides*p.sides))
	for k := range p.sides {
		sin, cos := math.Sincos(2 * math.Pi * (float64(k) + p.turn) / float64(p.sides))
		corner := at.Add(vg.Point{X: radius * vg.Length(sin), Y: radius * vg.Length(cos)})
		if k == 0 {
			path.Move(corner)
		} else {
			path.Line(corner)
		}
	}
	path.Close()
	c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 0.8})
	if p.filled {
		c.Fill(path)
	} else {
		c.Stroke(path)
	}
}

// A seriesStyle is how one series appears in every figure.
type seriesStyle struct {
	label string // whole, for a legend
	glyph draw.GlyphStyle
	line  draw.LineStyle
}

// A name past shortLabel may be cut, so it gets a number by which the legends tell it from others.
const shortLabel, longLabel = 20, 100

func (s seriesStyle) addCurve(p *plot.Plot, points plotter.XYs) {
	if len(points) > 0 {
		p.Add(&plotter.Line{XYs: points, LineStyle: s.line}, &plotter.Scatter{XYs: points, GlyphStyle: s.glyph})
	}
}

func (s seriesStyle) lineSample() plot.Thumbnailer   { return &plotter.Line{LineStyle: s.line} }
func (s seriesStyle) markerSample() plot.Thumbnailer { return &plotter.Scatter{GlyphStyle: s.glyph} }

// stylesOf gives solid markers to what was measured here, and hollow ones and dashes to what was measured elsewhere.
func stylesOf(rows []bench.Row) map[string]seriesStyle {
	styles := map[string]seriesStyle{}
	var own, elsewhere int
	for _, series := range groupBy(rows, bench.Row.Series) {
		r := series[0]
		label := chart.Shorten(r.Codec, longLabel)
		var marker polygon
		var line draw.LineStyle
		if isOwn(r) {
			onOtherDevice := func(o bench.Row) bool { return isOwn(o) && o.Codec == r.Codec && o.Device != r.Device }
			if slices.ContainsFunc(rows, onOtherDevice) {
				label += ", " + strings.Fields(r.Device)[0]
			}
			marker = markers[own%len(markers)]
			marker.filled = true
			line = draw.LineStyle{Color: chart.Colours[own%len(chart.Colours)], Width: 1.2}
			own++
		} else {
			label += " (elsewhere)"
			marker = markers[elsewhere%len(markers)]
			line = draw.LineStyle{Color: muted[elsewhere%len(muted)], Width: 0.6, Dashes: []vg.Length{3, 2}}
			elsewhere++
		}
		if len(label) > shortLabel && isOwn(r) {
			label = fmt.Sprintf("[%d] %s", own, label)
		}
		styles[r.Series()] = seriesStyle{label, draw.GlyphStyle{Color: line.Color, Radius: 2.8, Shape: marker}, line}
	}
	return styles
}
