package bench

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/gosz/gosz/codec"
)

// WriteCSV writes the rows under a line of column names. GB is 10⁹ bytes.
func WriteCSV(w io.Writer, rows []Row) error {
	records := [][]string{{
		"codec", "device", "field", "rel_bound", "abs_bound", "ratio", "psnr_db", "max_err_over_bound", "violations",
		"compress_gbs", "decompress_gbs", "failure",
	}}
	exact := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	rounded := func(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }
	for _, r := range rows {
		relative := ""
		if r.Bound.Mode == codec.Relative {
			relative = exact(r.Bound.Value)
		}
		figures := []string{
			rounded(r.Ratio), rounded(r.PSNR), exact(r.MaxErrorOverBound), strconv.Itoa(r.Violations), rounded(r.Compress / 1e9), rounded(r.Decompress / 1e9),
		}
		if r.Failure != "" {
			clear(figures)
		}
		start := []string{asText(r.Codec), asText(r.Device), asText(r.Field), relative, exact(r.AbsBound)}
		records = append(records, append(append(start, figures...), asText(r.Failure)))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// asText keeps a spreadsheet from reading a cell as a formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n") == 0 {
		return "'" + cell
	}
	return cell
}

// WriteTable writes the rows in aligned columns. With several fields, it adds each codec's geometric means.
func WriteTable(w io.Writer, rows []Row) error {
	var text strings.Builder
	text.WriteString("field\tbound\tcodec\tratio\tPSNR dB\terror/bound\tviolations\tcompress GB/s\tdecompress GB/s\tdevice\n")
	for _, r := range append(slices.Clip(rows), Means(rows)...) {
		if r.Failure != "" {
			fmt.Fprintf(&text, "%s\t%v\t%s\t-\t-\t-\t-\t-\t-\tfailed: %s\n", printable(r.Field), r.Bound, r.Codec, printable(r.Failure))
			continue
		}
		fmt.Fprintf(&text, "%s\t%v\t%s\t%.2f\t%.1f\t%.4f\t%d\t%.4g\t%.4g\t%s\n", printable(r.Field), r.Bound, r.Codec, r.Ratio,
			r.PSNR, r.MaxErrorOverBound, r.Violations, r.Compress/1e9, r.Decompress/1e9, r.Device)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// printable escapes what would break a line or steer a terminal.
func printable(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// Means returns a row for each codec and bound that has several fields, and no failure.
// Ratios and speeds are geometric means, PSNR is the arithmetic mean, the error is the largest, and violations are summed.
func Means(rows []Row) (means []Row) {
	for i, first := range rows {
		alike := func(r Row) bool { return r.Codec == first.Codec && r.Bound == first.Bound }
		group := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !alike(r) })
		if len(group) < 2 || slices.IndexFunc(rows, alike) < i || slices.ContainsFunc(group, func(r Row) bool { return r.Failure != "" }) {
			continue
		}
		m := Row{Codec: first.Codec, Device: first.Device, Field: "(mean)", Bound: first.Bound, Ratio: 1, Compress: 1, Decompress: 1}
		share := 1 / float64(len(group))
		for _, r := range group {
			m.Ratio *= math.Pow(r.Ratio, share)
			m.Compress *= math.Pow(r.Compress, share)
			m.Decompress *= math.Pow(r.Decompress, share)
			m.PSNR += r.PSNR * share
			m.MaxErrorOverBound = max(m.MaxErrorOverBound, r.MaxErrorOverBound)
			m.Violations += r.Violations
		}
		means = append(means, m)
	}
	return means
}
