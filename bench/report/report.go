// Package report draws the results of package bench: as figures in SVG or PDF, and as one self-contained page.
package report

import (
	"io"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/internal/files/chart"
)

// WritePlots calls save with the name and the writer of each file: every figure that the results have the data for, as
// SVG and as PDF, and the table of the rows that they show.
func WritePlots(r bench.Results, save func(name string, write func(io.Writer) error)) {
	for _, f := range figuresOf(r) {
		save(f.Name+".svg", f.WriteSVG)
		save(f.Name+".pdf", f.WritePDF)
	}
	save("table.txt", r.WriteTable)
}

// A figure is one picture, as wide as the text of a two-column paper.
type figure struct {
	Name    string // of letters, digits and "-_.", and so fit for a file
	Caption string
	chart.Figure
}
