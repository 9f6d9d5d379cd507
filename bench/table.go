package bench

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/gosz/gosz/internal/base/printable"
)

var headings = []string{
	"field", "bound", "codec", "ratio", "bits", "PSNR dB", "SSIM", "error/bound", "violations",
	"compress GB/s", "decompress GB/s", "host GB/s", "of copy", "J/GB", "resolved to", "device",
}

// dash stands for a figure that is not known.
const dash = "-"

// Table returns a line of headings, and then each row's main figures as a reader wants them, with a dash for those that
// are missing.
func Table(rows []Row) [][]string {
	lines := [][]string{slices.Clone(headings)}
	for _, row := range rows {
		lines = append(lines, row.summary())
	}
	return lines
}

func (r Row) summary() []string {
	c, d := r.Compress, r.Decompress
	violations, hostToHost, copyShare, energy := dash, dash, dash, dash
	if !r.Unchecked {
		violations = strconv.Itoa(r.Violations)
	}
	if c.HostToHost > 0 {
		hostToHost = formatRate(c.HostToHost) + " / " + formatRate(d.HostToHost)
	}
	if c.CopyShare > 0 {
		copyShare = fmt.Sprintf("%.0f%% / %.0f%%", 100*c.CopyShare, 100*d.CopyShare)
	}
	if c.Energy > 0 {
		energy = formatFigure(c.Energy*1e9, 2) + " / " + formatFigure(d.Energy*1e9, 2)
	}
	figures := []string{
		formatFigure(r.Ratio, 2), formatFigure(r.BitsPerValue, 3), formatFigure(r.PSNR, 1), formatFigure(r.SSIM, 5),
		formatFigure(r.MaxErrorOverBound, 4), violations, formatSpeed(c), formatSpeed(d),
		hostToHost, copyShare, energy, printable.String(cmp.Or(r.Resolved, dash)),
	}
	if r.Failure != "" {
		figures = slices.Repeat([]string{dash}, len(figures))
	}
	names := []string{printable.String(r.Field), r.Bound.String(), printable.String(r.Codec)}
	return slices.Concat(names, figures, []string{printable.String(r.place())})
}

// place says where a row ran, or why it did not.
func (r Row) place() string {
	text := r.Device
	for _, step := range r.Steps {
		if step.OnHost {
			text += ", with " + step.Stages + " on the CPU"
		}
	}
	if r.Failure != "" {
		text = "failed: " + r.Failure
	}
	if r.Source != "" {
		text = "measured elsewhere (" + r.Source + ") " + text
	}
	return strings.TrimSpace(text)
}

func formatFigure(x float64, decimals int) string {
	return strings.NewReplacer("NaN", dash, "+Inf", "inf").Replace(strconv.FormatFloat(x, 'f', decimals, 64))
}

// formatRate gives GB/s to three digits.
func formatRate(bytesPerSecond float64) string {
	if bytesPerSecond == 0 {
		return dash
	}
	rate := bytesPerSecond / 1e9
	decimals := 2 - int(math.Floor(math.Log10(rate)))
	return formatFigure(rate, min(max(decimals, 0), 6))
}

// formatSpeed adds half the distance from the slowest call to the fastest, as a share of the median.
func formatSpeed(s Direction) string {
	if s.Max == s.Min {
		return formatRate(s.Median)
	}
	return fmt.Sprintf("%s ±%.0f%%", formatRate(s.Median), 100*(s.Max-s.Min)/2/s.Median)
}

// WriteTable writes the rows in aligned columns, and then their means.
func (r Results) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, cells := range Table(slices.Concat(r.Rows, r.Means())) {
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}
