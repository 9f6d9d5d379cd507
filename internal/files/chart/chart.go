// Package chart draws the figures of the reports: plots in panels, in one style, as SVG or PDF.
package chart

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"io"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Figure is one picture.
type Figure struct {
	Width, Height vg.Length
	Draw          func(draw.Canvas)
}

// WriteSVG writes the figure as an SVG document.
func (f Figure) WriteSVG(w io.Writer) error {
	canvas := vgsvg.New(f.Width, f.Height)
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

// Inline returns the figure as an element of a page.
func (f Figure) Inline() (template.HTML, error) {
	var text strings.Builder
	err := f.WriteSVG(&text)
	// The canvas has escaped the text that it drew.
	return template.HTML(text.String()[max(strings.Index(text.String(), "<svg"), 0):]), err
}

// DataURL returns a picture as the source of a page's image.
func DataURL(picture image.Image) (template.URL, error) {
	var data bytes.Buffer
	err := png.Encode(&data, picture)
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(data.Bytes())), err
}

// WritePDF writes the figure as a PDF page, with its font.
func (f Figure) WritePDF(w io.Writer) error {
	canvas := vgpdf.New(f.Width, f.Height)
	f.paint(canvas)
	_, err := canvas.WriteTo(w)
	return err
}

func (f Figure) paint(canvas vg.CanvasSizer) {
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	f.Draw(c)
}
