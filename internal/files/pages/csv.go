package pages

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/evidence"
	"github.com/gosz/gosz/internal/files/repack"
)

// WriteCSV writes a row for each variable. A failure that is no variable's gets a row too, so that the table cannot
// pass where the copy does not.
func (f Folder) WriteCSV(w io.Writer) error {
	var columns []string
	blank := evidence.Distribution{Quantiles: make([]float64, len(evidence.Percentiles))}
	full := &repack.Finding{IsComplete: true, Evidence: &evidence.Figures{Original: blank, Copy: blank}}
	for _, c := range cellsOf("", full) {
		columns = append(columns, c.column)
	}
	records := [][]string{columns}
	add := func(cells []cell) {
		record := make([]string, len(columns))
		for i, c := range cells {
			record[i] = c.text
		}
		records = append(records, record)
	}
	for _, failure := range f.Errors {
		add(verdictOf("", "", failure))
	}
	for _, c := range f.Files {
		for _, d := range c.Differences {
			add(verdictOf(c.Copy, "", d.String()))
		}
		for _, finding := range c.Variables {
			add(cellsOf(c.Copy, finding))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

type cell struct{ column, text string }

func text(column, value string) cell { return cell{column, printable.Cell(printable.String(value))} }

func count(column string, n int) cell { return cell{column, strconv.Itoa(n)} }

func number[T float64 | evidence.Figure](column string, x T) cell {
	if !evidence.Figure(x).IsKnown() {
		return cell{column: column}
	}
	return cell{column, fmt.Sprint(x)}
}

// verdictOf returns the start of any row.
func verdictOf(file, variable, failure string) []cell {
	return []cell{
		text("file", file), text("variable", variable),
		text("passed", strconv.FormatBool(failure == "")), text("failure", failure),
	}
}

// cellsOf ends the row early for a variable that has no evidence.
func cellsOf(file string, f *repack.Finding) []cell {
	cells := append(verdictOf(file, f.Name, f.Failure),
		text("type", f.Type), text("shape", codec.Shape(f.Shape).String()), text("units", f.Units),
		count("raw_bytes", f.RawSize), count("copy_bytes", f.CopySize), text("bound", f.BoundText()))
	if !f.IsComplete {
		return cells
	}
	cells = append(cells, number("max_error", f.MaxError), number("bias", f.Bias),
		count("missing", f.Missing), count("mask_changes", f.MaskChanges), count("violations", f.Violations))
	e := f.Evidence
	if e == nil {
		return cells
	}
	slice, sliceDrift := text("worst_slice", ""), text("worst_slice_drift_percent", "")
	if s := e.WorstSlice; s != nil {
		slice, sliceDrift = text(slice.column, s.String()), number(sliceDrift.column, s.Drift)
	}
	cells = append(cells, text("marks", e.Topics()), number("rms_error", e.RMSError),
		number("drift_percent", e.Drift), slice, sliceDrift,
		number("zeros_lost_percent", e.ZerosLost), number("zeros_gained_percent", e.ZerosGained),
		number("gradient_error_percent", e.GradientError), number("error_autocorrelation", e.Autocorrelation),
		number("correlation", e.Correlation), number("ssim", e.SSIM), number("least_ssim", e.LeastSSIM))
	return append(append(cells, distributionOf("original_", e.Original)...), distributionOf("copy_", e.Copy)...)
}

func distributionOf(prefix string, d evidence.Distribution) (cells []cell) {
	for i, x := range d.Numbers() {
		cells = append(cells, number(prefix+evidence.DistributionHeadings[i], x))
	}
	return append(cells, number(prefix+"zeros_percent", d.Zeros))
}
