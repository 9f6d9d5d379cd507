package repack

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"image"
	"image/png"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/heatmap"
)

var headings = []string{"variable", "type", "shape", "ratio", "bound", "largest error", "bias", "mask", "result"}

// BoundText says what the variable is held to.
func (f *Finding) BoundText() string {
	switch b := f.Bound; {
	case b == nil:
		return "exact"
	case f.LevelShare > 0:
		return fmt.Sprintf("levelrel %.4g", f.LevelShare)
	case f.PlusShare > 0:
		return fmt.Sprintf("abs %.4g + pwrel %.4g", b.Value, f.PlusShare)
	case b.Floor > 0:
		return fmt.Sprintf("pwrel %.4g or abs %.4g", b.Value, b.Floor)
	default:
		return fmt.Sprintf("%v %.4g", b.Mode, b.Value)
	}
}

// Cells returns a finding's row of the table.
func (f *Finding) Cells() []string {
	ratio, bound, mask, result := "-", f.BoundText(), "same", "ok"
	if f.Ratio != nil {
		ratio = fmt.Sprintf("%.2f", *f.Ratio)
	}
	switch {
	case f.MaskChanges > 0:
		mask = fmt.Sprintf("%d changed", f.MaskChanges)
	case f.Missing > 0:
		mask = fmt.Sprintf("same, %d missing", f.Missing)
	}
	maxError, bias := fmt.Sprintf("%.4g", f.MaxError), fmt.Sprintf("%.2g", f.Bias)
	if f.Failure != "" && !f.isComplete {
		bound, maxError, bias, mask = "-", "-", "-", "-" // It failed before all its values were compared.
	}
	if f.Failure != "" {
		result = "FAILED: " + f.Failure
	}
	return []string{
		printable.String(f.Name), f.Type, codec.Shape(f.Shape).String(), ratio, bound, maxError, bias, mask,
		printable.String(result),
	}
}

// WriteTable writes a line for each variable, for each other difference, and for the files.
func (c Comparison) WriteTable(w io.Writer) error {
	lines := []string{strings.Join(headings, "\t")}
	for _, f := range c.Variables {
		lines = append(lines, strings.Join(f.Cells(), "\t"))
	}
	for _, d := range c.Differences {
		lines = append(lines, "FAILED: "+printable.String(d.String()))
	}
	lines = append(lines, fmt.Sprintf("%d bytes from %d, ratio %.2f\n", c.CopySize, c.OriginalSize, c.Ratio()))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, strings.Join(lines, "\n"))
	return errors.Join(err, table.Flush())
}

//go:embed report.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"printable": printable.String, "png": dataURL, "panels": panels,
}).Parse(pageText))

// WriteHTML writes one page that has the table and the maps, and needs no other file.
func (c Comparison) WriteHTML(w io.Writer) error {
	return page.Execute(w, map[string]any{"Comparison": c, "Headings": headings, "Version": gosz.Version})
}

// A panel is one map with its scale.
type panel struct {
	Title      string
	Image, Bar image.Image
	Low, High  float64
	Aspect     float64 // its width over its height
}

func panels(f *Finding) (all []panel) {
	m := f.Maps
	add := func(title string, scale heatmap.Scale, values []float32) {
		all = append(all, panel{
			title, scale.Paint(m.Width, m.Height, values), scale.Bar(), scale.Low, scale.High,
			min(max(float64(m.nx)/float64(m.ny), 0.75), 4),
		})
	}
	low, high, _ := heatmap.CentralRange(m.Means)
	add("Mean of the original", heatmap.Values(low, high), m.Means)
	add("Largest error", heatmap.Errors(f.MaxError), m.Worst)
	return all
}

func dataURL(picture image.Image) (template.URL, error) {
	var data bytes.Buffer
	err := png.Encode(&data, picture)
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(data.Bytes())), err
}
