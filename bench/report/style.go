package report

import (
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/printable"
)

func rgb(x uint32) color.Color { return color.RGBA{uint8(x >> 16), uint8(x >> 8), uint8(x), 255} }

// The colours start with those of Okabe and Ito, which readers who are colour-blind can tell apart.
var (
	colours = []color.Color{
		rgb(0x0072b2), rgb(0xe69f00), rgb(0x009e73), rgb(0xd55e00), rgb(0xcc79a7), rgb(0x56b4e9), rgb(0x332288), rgb(0x999933), rgb(0x882255), rgb(0x444444),
	}
	muted  = []color.Color{rgb(0x555555), rgb(0xa6761d), rgb(0x7570b3), rgb(0x5b9a8b), rgb(0xb56b7a)}
	solid  = []draw.GlyphDrawer{polygon{24, 0, true}, polygon{4, 0.5, true}, polygon{3, 0, true}, polygon{4, 0, true}, polygon{3, 0.5, true}, polygon{5, 0, true}, polygon{6, 0, true}}
	hollow = []draw.GlyphDrawer{polygon{24, 0, false}, polygon{4, 0.5, false}, polygon{3, 0, false}, polygon{4, 0, false}, polygon{3, 0.5, false}, polygon{5, 0, false}}
	faint  = rgb(0xe4e4e4)
	dashes = []vg.Length{3, 2}
)

// A polygon is a marker with a corner at the top, turned by a share of a side.
type polygon struct {
	sides  int
	turn   float64
	filled bool
}

func (p polygon) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	var path vg.Path
	radius := style.Radius * vg.Length(1+3/float64(p.sides*p.sides))
	for k := range p.sides {
		sin, cos := math.Sincos(2 * math.Pi * (float64(k) + p.turn) / float64(p.sides))
		if corner := at.Add(vg.Point{X: radius * vg.Length(sin), Y: radius * vg.Length(cos)}); k == 0 {
			path.Move(corner)
		} else {
			path.Line(corner)
		}
	}
	path.Close()
	if c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 0.8}); p.filled {
		c.Fill(path)
	} else {
		c.Stroke(path)
	}
}

// A look is how one series appears in every figure.
type look struct {
	label string
	glyph draw.GlyphStyle
	line  draw.LineStyle
}

// looksOf gives solid markers to what was measured here, and hollow ones and dashes to what was measured elsewhere.
func looksOf(rows []bench.Row) map[string]look {
	looks, counts := map[string]look{}, map[bool]int{}
	for _, r := range rows {
		if _, seen := looks[r.Series()]; seen {
			continue
		}
		n := counts[r.Source == ""]
		counts[r.Source == ""]++
		l := look{label: shorten(r.Codec, 40), glyph: draw.GlyphStyle{Color: colours[n%len(colours)], Radius: 2.8, Shape: solid[n%len(solid)]}}
		if r.Source != "" {
			l.label += " (elsewhere)"
			l.glyph.Color, l.glyph.Shape, l.line.Dashes = muted[n%len(muted)], hollow[n%len(hollow)], dashes
		} else if slices.ContainsFunc(rows, func(o bench.Row) bool { return o.Source == "" && o.Codec == r.Codec && o.Device != r.Device }) {
			l.label += ", " + strings.Fields(r.Device)[0]
		}
		l.line.Color, l.line.Width = l.glyph.Color, map[bool]vg.Length{true: 1.2, false: 0.6}[r.Source == ""]
		looks[r.Series()] = l
	}
	return looks
}

func shorten(name string, most int) string {
	if letters := []rune(printable.String(name)); len(letters) > most {
		return string(letters[:most/2-2]) + "..." + string(letters[len(letters)-most/2+1:])
	}
	return printable.String(name)
}

func typeface(size vg.Length) text.Style {
	return text.Style{Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.Title.TextStyle.Font, p.Title.Padding = typeface(9.5).Font, 5
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = typeface(9).Font, typeface(8).Font
		axis.Padding, axis.Tick.Length, axis.Label.Padding, axis.Tick.Marker = 0, 3, 3, roundTicks{}
	}
	return p
}

func addGrid(p *plot.Plot) {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid)
}

// roundTicks are about five multiples of 1, 2 or 5 times a power of ten.
type roundTicks struct{}

func (roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6 {
			step *= factor
		}
	}
	for k := math.Ceil(low / step); k*step <= high && len(ticks) < 10; k++ {
		ticks = append(ticks, plot.Tick{Value: k * step, Label: strconv.FormatFloat(k*step+0, 'g', 6, 64)})
	}
	return ticks
}

// logTicks label 1, 2 and 5 times the powers of ten, or fewer on a long axis and more on a short one.
type logTicks struct{}

func (logTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	decades := math.Log10(high / low)
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for digit := 1.0; digit < 10; digit++ {
			tick := plot.Tick{Value: digit * math.Pow(10, power)}
			if digit == 1 || decades < 2.5 && (digit == 2 || digit == 5) || decades < 0.7 {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 6, 64)
			}
			if tick.Value >= low && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// widen leaves a margin round the data, on a linear or a logarithmic axis.
func widen(axis *plot.Axis, logarithmic bool) {
	if logarithmic {
		margin := max(math.Pow(axis.Max/axis.Min, 0.06), 1.3)
		axis.Scale, axis.Tick.Marker, axis.Min, axis.Max = plot.LogScale{}, logTicks{}, axis.Min/margin, axis.Max*margin
		return
	}
	margin := max(0.06*(axis.Max-axis.Min), 0.01*math.Abs(axis.Max), 1e-9)
	axis.Min, axis.Max = axis.Min-margin, axis.Max+margin
}

// A key is an entry of a legend.
type key struct {
	label string
	marks []plot.Thumbnailer
}

// width is that of a figure: the text of a two-column paper.
const width, panelHeight, keyHeight = 7 * vg.Inch, 2.3 * vg.Inch, 11

// panels returns the figure that has plots in rows of up to three, above one legend.
func panels(name, caption string, plots []*plot.Plot, height vg.Length, keys []key) Figure {
	columns := min(len(plots), 3)
	if len(plots) == 4 {
		columns = 2
	}
	grid := make([][]*plot.Plot, (len(plots)+columns-1)/columns)
	for row := range grid {
		grid[row] = make([]*plot.Plot, columns)
		copy(grid[row], plots[row*columns:])
	}
	var keyWidth vg.Length = 1
	for _, k := range keys {
		keyWidth = max(keyWidth, typeface(8).Width(k.label)+32)
	}
	keyColumns := max(min(int((width-20)/keyWidth), len(keys)), 1)
	keyRows := (len(keys) + keyColumns - 1) / keyColumns
	legend := vg.Length(keyRows*keyHeight + 8)
	return Figure{name, caption, height*vg.Length(len(grid)) + legend, func(c draw.Canvas) {
		tiles := draw.Tiles{Rows: len(grid), Cols: columns, PadX: 14, PadY: 12, PadTop: 3, PadRight: 8, PadLeft: 2}
		for row, canvases := range plot.Align(grid, tiles, draw.Crop(c, 0, 0, legend, 0)) {
			for column, canvas := range canvases {
				if grid[row][column] != nil {
					grid[row][column].Draw(canvas)
				}
			}
		}
		style := typeface(8)
		style.YAlign = draw.YCenter
		left := (width - keyWidth*vg.Length((len(keys)+keyRows-1)/max(keyRows, 1))) / 2
		for i, k := range keys {
			at := vg.Point{X: left + keyWidth*vg.Length(i/keyRows), Y: vg.Length(keyRows-i%keyRows)*keyHeight - 3}
			for _, mark := range k.marks {
				mark.Thumbnail(&draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{Min: vg.Point{X: at.X, Y: at.Y - 4}, Max: vg.Point{X: at.X + 16, Y: at.Y + 4}}})
			}
			c.FillText(style, vg.Point{X: at.X + 20, Y: at.Y + 1}, k.label)
		}
	}}
}
