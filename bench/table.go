package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// MeanField is the field of the rows that [Results.Means] returns.
const MeanField = "(mean)"

// Headings are those of [Row.Summary].
var Headings = []string{
	"field", "bound", "codec", "ratio", "bits", "PSNR dB", "SSIM", "error/bound", "violations",
	"compress GB/s", "decompress GB/s", "host GB/s", "of copy", "device",
}

// Summary returns the row's main figures as a reader wants them, with a dash for those that are missing.
func (r Row) Summary() []string {
	figure := func(format string, x float64) string {
		if x != x {
			return "-"
		}
		return strings.Replace(fmt.Sprintf(format, x), "+Inf", "inf", 1)
	}
	rate := func(x float64) string {
		if x == 0 {
			return "-"
		}
		return strconv.FormatFloat(x/1e9, 'f', min(max(2-int(math.Floor(math.Log10(x/1e9))), 0), 6), 64)
	}
	speed := func(s Speed) string {
		if s.Max == s.Min {
			return rate(s.Median)
		}
		return fmt.Sprintf("%s ±%.0f%%", rate(s.Median), 100*s.Spread())
	}
	c, d, device := r.Compress, r.Decompress, r.Device
	figures := []string{
		figure("%.2f", r.Ratio), figure("%.3f", r.BitsPerValue), figure("%.1f", r.PSNR), figure("%.5f", r.SSIM), figure("%.4f", r.MaxErrorOverBound),
		strconv.Itoa(r.Violations), speed(c.Speed), speed(d.Speed), "-", "-",
	}
	if c.HostToHost > 0 {
		figures[8] = rate(c.HostToHost) + " / " + rate(d.HostToHost)
	}
	if c.CopyShare > 0 {
		figures[9] = fmt.Sprintf("%.0f%% / %.0f%%", 100*c.CopyShare, 100*d.CopyShare)
	}
	for _, step := range r.Steps {
		if step.OnHost {
			device += ", with " + step.Stages + " on the CPU"
		}
	}
	if r.Failure != "" {
		figures, device = slices.Repeat([]string{"-"}, len(figures)), "failed: "+r.Failure
	}
	if r.Source != "" {
		device = "measured elsewhere (" + r.Source + ") " + device
	}
	return slices.Concat([]string{Printable(r.Field), r.Bound.String(), Printable(r.Codec)}, figures, []string{Printable(strings.TrimSpace(device))})
}

// WriteTable writes the rows in aligned columns, and then their means.
func (r Results) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	lines := []string{strings.Join(Headings, "\t")}
	for _, row := range slices.Concat(r.Rows, r.Means()) {
		lines = append(lines, strings.Join(row.Summary(), "\t"))
	}
	if _, err := io.WriteString(table, strings.Join(lines, "\n")+"\n"); err != nil {
		return err
	}
	return table.Flush()
}

// Printable escapes what would break a line or steer a terminal.
func Printable(name string) string {
	quoted := strconv.Quote(name)
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
}

// Fields returns the names of the fields, in order.
func (r Results) Fields() (names []string) {
	for _, row := range r.Rows {
		if !slices.Contains(names, row.Field) {
			names = append(names, row.Field)
		}
	}
	return names
}

// Series names what a row has in common with those of other fields and bounds.
func (r Row) Series() [3]string {
	if r.Source != "" && !strings.HasPrefix(r.Device, "gpu:") && !strings.HasPrefix(r.Device, "cpu (") {
		return [3]string{r.Codec, "", r.Source}
	}
	return [3]string{r.Codec, r.Device, r.Source}
}

// Means returns a row for each series and bound that has a result on every field, if there are several.
// Ratios and speeds are geometric means, PSNR and SSIM arithmetic ones, the error is the largest, and violations are summed.
func (r Results) Means() (means []Row) {
	fields := len(r.Fields())
	for i, first := range r.Rows {
		alike := func(r Row) bool { return r.Series() == first.Series() && r.Bound == first.Bound && r.Failure == "" }
		if fields < 2 || slices.IndexFunc(r.Rows, alike) != i {
			continue
		}
		group := slices.DeleteFunc(slices.Clone(r.Rows), func(r Row) bool { return !alike(r) })
		if len(group) != fields {
			continue
		}
		m := Row{Codec: first.Codec, Device: first.Device, Source: first.Source, Steps: first.Steps, Field: MeanField, Bound: first.Bound}
		geometric := func(r *Row) []*float64 {
			c, d := &r.Compress, &r.Decompress
			return []*float64{&r.Ratio, &r.BitsPerValue, &c.Median, &d.Median, &c.HostToHost, &d.HostToHost, &c.CopyShare, &d.CopyShare}
		}
		for k, mean := range geometric(&m) {
			*mean = 1
			for _, r := range group {
				*mean *= math.Pow(*geometric(&r)[k], 1/float64(fields))
			}
		}
		for _, r := range group {
			m.PSNR, m.SSIM = m.PSNR+r.PSNR/float64(fields), m.SSIM+r.SSIM/float64(fields)
			m.MaxErrorOverBound, m.Violations = max(m.MaxErrorOverBound, r.MaxErrorOverBound), m.Violations+r.Violations
		}
		means = append(means, m)
	}
	return means
}
