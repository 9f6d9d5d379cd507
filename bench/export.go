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
	"github.com/gosz/gosz/gpu"
)

// A cell is a string, an int, a float64, or nil for a figure that was not measured.
type cell struct {
	column string
	value  any
}

// measured takes zero for a figure that was not.
func measured[N int | float64](x N) any {
	if x == 0 {
		return nil
	}
	return x
}

// cells is a row as the CSV and the JSON have it. GB is 10⁹ bytes.
func (r Row) cells() []cell {
	asked := func(mode codec.Mode) any { return map[codec.Mode]any{r.Bound.Mode: r.Bound.Value}[mode] }
	rounded := func(x float64) any {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64) // It reads what it wrote.
		return measured(x)
	}
	c, d := r.Compress, r.Decompress
	figures := []cell{
		{"ratio", rounded(r.Ratio)}, {"psnr_db", rounded(r.PSNR)}, {"max_err_over_bound", r.MaxErrorOverBound}, {"violations", r.Violations},
		{"compress_gbs", rounded(c.Median / 1e9)}, {"decompress_gbs", rounded(d.Median / 1e9)},
		{"bits_per_value", rounded(r.BitsPerValue)}, {"max_error", r.MaxError}, {"nrmse", r.NRMSE}, {"ssim", r.SSIM},
		{"error_bias", r.Bias}, {"error_autocorrelation", r.Autocorrelation},
		{"compress_gbs_min", rounded(c.Min / 1e9)}, {"compress_gbs_max", rounded(c.Max / 1e9)},
		{"decompress_gbs_min", rounded(d.Min / 1e9)}, {"decompress_gbs_max", rounded(d.Max / 1e9)},
		{"host_compress_gbs", rounded(c.HostToHost / 1e9)}, {"host_decompress_gbs", rounded(d.HostToHost / 1e9)},
		{"compress_copy_share", rounded(c.CopyShare)}, {"decompress_copy_share", rounded(d.CopyShare)},
		{"peak_device_bytes", measured(r.DeviceMemory)},
		{"compress_stages_us", stageTimes(c.Stages)}, {"decompress_stages_us", stageTimes(d.Stages)}, {"plan", r.Plan()},
	}
	for i := 0; i < len(figures) && r.Failure != ""; i++ {
		figures[i].value = nil
	}
	absolute := any(r.AbsBound)
	if r.Bound.Mode == codec.Pointwise {
		absolute = nil
	}
	return slices.Concat(
		[]cell{{"codec", r.Codec}, {"device", r.Device}, {"field", r.Field}, {"rel_bound", asked(codec.Relative)}, {"abs_bound", absolute}},
		figures, []cell{{"pwrel_bound", asked(codec.Pointwise)}, {"source", r.Source}, {"failure", r.Failure}},
	)
}

// Merged adds up the spans that have one label and one place, in the order of their first.
func Merged(spans []gpu.Span) (merged []gpu.Span) {
	for _, span := range spans {
		if at := slices.IndexFunc(merged, func(s gpu.Span) bool { return s.Label == span.Label && s.OnHost == span.OnHost }); at >= 0 {
			merged[at].Time += span.Time
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

func stageTimes(spans []gpu.Span) string {
	var parts []string
	for _, span := range Merged(spans) {
		parts = append(parts, fmt.Sprintf("%s=%.1f", span.Label, span.Time.Seconds()*1e6))
	}
	return strings.Join(parts, " ")
}

// Plan says how the stages ran on a GPU, as in "quantize, median (on the CPU), huffman". A "+" joins those that are fused.
func (r Row) Plan() string {
	var parts []string
	for _, step := range r.Steps {
		parts = append(parts, step.Stages+map[bool]string{true: " (on the CPU)"}[step.OnHost])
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
			text := ""
			if name, ok := c.value.(string); ok {
				text = asText(name)
			} else if c.value != nil && c.value == c.value { //nolint:staticcheck // NaN is not itself.
				text = strings.Replace(fmt.Sprint(c.value), "+Inf", "inf", 1)
			}
			records[1+i] = append(records[1+i], text)
		}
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

// WriteJSON writes the machine and the rows. A row has the CSV's columns, with null for a figure that is not finite,
// objects for the times by stage, and the histogram of the errors.
func (r Results) WriteJSON(w io.Writer) error {
	rows := make([]map[string]any, len(r.Rows))
	for i, row := range r.Rows {
		rows[i] = map[string]any{}
		for _, c := range row.cells() {
			if x, ok := c.value.(float64); ok && (math.IsNaN(x) || math.IsInf(x, 0)) {
				c.value = nil
			}
			rows[i][c.column] = c.value
		}
		if row.Failure != "" || row.Source != "" {
			continue
		}
		rows[i]["error_histogram"] = row.Histogram
		for column, spans := range map[string][]gpu.Span{"compress_stages_us": row.Compress.Stages, "decompress_stages_us": row.Decompress.Stages} {
			times := map[string]float64{}
			for _, span := range spans {
				times[span.Label] += span.Time.Seconds() * 1e6
			}
			rows[i][column] = times
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"machine": r.Machine, "rows": rows})
}
