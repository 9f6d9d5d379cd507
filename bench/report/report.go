// Package report draws the results of package bench: as figures in SVG or PDF, and as one self-contained page.
package report

import (
	"bytes"
	"image/color"
	"io"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/gosz/gosz/bench"
)

// WritePlots calls save with the name and the writer of each file: every figure that the results have the data for, as
// SVG and as PDF, and the table of the rows that they show.
func WritePlots(r bench.Results, save func(name string, write func(io.Writer) error)) {
	for _, f := range figuresOf(r) {
		save(f.Name+".svg", f.writeSVG)
		save(f.Name+".pdf", f.writePDF)
	}
	save("table.txt", r.WriteTable)
}

// A figure is one picture, as wide as the text of a two-column paper.
type figure struct {
	Name    string // of letters, digits and "-_.", and so fit for a file
	Caption string

	height vg.Length
	draw   func(draw.Canvas)
}

// writeSVG writes the figure as an SVG document.
func (f figure) writeSVG(w io.Writer) error {
	canvas := vgsvg.New(width, f.height)
	f.paint(canvas)
	var text bytes.Buffer
	if _, err := canvas.WriteTo(&text); err != nil {
		return err
	}
	// A viewer may lack the font. Arial has the same widths.
	const family = `"font-family:Liberation Sans`
	_, err := w.Write(bytes.ReplaceAll(text.Bytes(), []byte(family), []byte(family+",Arial,sans-serif")))
	return err
}

// writePDF writes the figure as a PDF page, with its font.
func (f figure) writePDF(w io.Writer) error {
	canvas := vgpdf.New(width, f.height)
	f.paint(canvas)
	_, err := canvas.WriteTo(w)
	return err
}

func (f figure) paint(canvas vg.CanvasSizer) {
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	f.draw(c)
}
