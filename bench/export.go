package bench

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/base/timing"
)

// A cell is a string, an int, a float64, or nil for a figure that was not measured.
type cell struct {
	column string
	value  any
}

// onlyIf returns a figure, or nil if it is not known.
func onlyIf(known bool, value any) any {
	if !known {
		return nil
	}
	return value
}

// rounded keeps the six digits that a measurement can mean, and takes zero for one that was not made.
func rounded(x float64) any {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64) // It reads what it wrote.
	return onlyIf(x != 0, x)
}

// cells is a row as the CSV and the JSON have it.
func (r Row) cells() []cell {
	figures := r.figures()
	if r.Failure != "" {
		for i := range figures {
			figures[i].value = nil
		}
	}
	// A constant field's relative bound does come to zero, but in a baseline zero means that the column is missing.
	hasAbsBound := r.AbsBound > 0 || r.Bound.Mode == codec.Relative && r.Source == ""
	return slices.Concat(
		[]cell{
			{"codec", r.Codec},
			{"device", r.Device},
			{"field", r.Field},
			{"rel_bound", onlyIf(r.Bound.Mode == codec.Relative, r.Bound.Value)},
			{"abs_bound", onlyIf(hasAbsBound, r.AbsBound)},
		},
		figures,
		[]cell{
			{"pwrel_bound", onlyIf(r.Bound.Mode == codec.Pointwise, r.Bound.Value)},
			{"source", r.Source},
			{"failure", r.Failure},
			{"psnr_bound", onlyIf(r.Bound.Mode == codec.PeakSNR, r.Bound.Value)},
			{"resolved", r.Resolved},
		},
	)
}

func (r Row) figures() []cell {
	const gigabyte = 1e9
	c, d := r.Compress, r.Decompress
	return []cell{
		{"ratio", rounded(r.Ratio)},
		{"psnr_db", rounded(r.PSNR)},
		{"max_err_over_bound", r.MaxErrorOverBound},
		{"violations", onlyIf(!r.Unchecked, r.Violations)},
		{"compress_gbs", rounded(c.Median / gigabyte)},
		{"decompress_gbs", rounded(d.Median / gigabyte)},
		{"bits_per_value", rounded(r.BitsPerValue)},
		{"max_error", r.MaxError},
		{"nrmse", r.NRMSE},
		{"ssim", r.SSIM},
		{"error_bias", r.Bias},
		{"error_autocorrelation", r.Autocorrelation},
		{"compress_gbs_min", rounded(c.Min / gigabyte)},
		{"compress_gbs_max", rounded(c.Max / gigabyte)},
		{"decompress_gbs_min", rounded(d.Min / gigabyte)},
		{"decompress_gbs_max", rounded(d.Max / gigabyte)},
		{"host_compress_gbs", rounded(c.HostToHost / gigabyte)},
		{"host_decompress_gbs", rounded(d.HostToHost / gigabyte)},
		{"compress_copy_share", rounded(c.CopyShare)},
		{"decompress_copy_share", rounded(d.CopyShare)},
		{"peak_device_bytes", onlyIf(r.DeviceMemory > 0, r.DeviceMemory)},
		{"compress_stages_us", stageTimes(c.Stages)},
		{"decompress_stages_us", stageTimes(d.Stages)},
		{"plan", r.Plan()},
		{"compress_joules_per_gb", rounded(c.Energy * gigabyte)},
		{"decompress_joules_per_gb", rounded(d.Energy * gigabyte)},
	}
}

// stageTimes lists the stages in the order in which they first ran.
func stageTimes(spans []timing.Span) string {
	var parts []string
	times := microsecondsByStage(spans)
	for _, span := range spans {
		parts = appendNew(parts, fmt.Sprintf("%s=%.1f", span.Label, times[span.Label]))
	}
	return strings.Join(parts, " ")
}

func microsecondsByStage(spans []timing.Span) map[string]float64 {
	times := map[string]float64{}
	for _, span := range spans {
		times[span.Label] += span.Time.Seconds() * 1e6
	}
	return times
}

// Plan says how the stages ran on a GPU, as in "quantize, median (on the CPU), huffman".
// A "+" joins those that are fused.
func (r Row) Plan() string {
	var parts []string
	for _, step := range r.Steps {
		if step.OnHost {
			step.Stages += " (on the CPU)"
		}
		parts = append(parts, step.Stages)
	}
	return strings.Join(parts, ", ")
}

// WriteCSV writes the rows under a line of column names.
func (r Results) WriteCSV(w io.Writer) error {
	records := make([][]string, 1+len(r.Rows))
	for _, c := range (Row{}).cells() {
		records[0] = append(records[0], c.column)
	}
	for i, row := range r.Rows {
		for _, c := range row.cells() {
			records[1+i] = append(records[1+i], c.text())
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func (c cell) text() string {
	switch value := c.value.(type) {
	case nil:
		return ""
	case string:
		return printable.Cell(value)
	}
	return strings.NewReplacer("NaN", "", "+Inf", "inf").Replace(fmt.Sprint(c.value))
}

// WriteJSON writes the machine, the rows and the omissions. A row has the CSV's columns, with null for a figure that
// is not finite, objects for the times by stage, and the histogram of the errors.
func (r Results) WriteJSON(w io.Writer) error {
	rows := make([]map[string]any, len(r.Rows))
	for i, row := range r.Rows {
		rows[i] = row.object()
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	omissions := append([]string{}, r.Omissions...) // JSON shows a nil list as null.
	return encoder.Encode(map[string]any{"machine": r.Machine, "rows": rows, "omissions": omissions})
}

func (r Row) object() map[string]any {
	object := map[string]any{}
	for _, c := range r.cells() {
		if x, ok := c.value.(float64); ok && (math.IsNaN(x) || math.IsInf(x, 0)) {
			c.value = nil
		}
		object[c.column] = c.value
	}
	if r.Failure == "" && r.Source == "" {
		object["error_histogram"] = r.Histogram
		object["compress_stages_us"] = microsecondsByStage(r.Compress.Stages)
		object["decompress_stages_us"] = microsecondsByStage(r.Decompress.Stages)
	}
	return object
}
