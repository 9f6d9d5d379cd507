package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/base/printable"
)

// A Cell is a figure as a table shows it.
type Cell struct {
	Text     string
	IsMarked bool
}

// Headings are those of [Figures.Cells].
var Headings = []string{"drift", "worst slice", "zeros", "gradient error", "autocorrelation", "correlation", "SSIM"}

// Text returns the figure in some format, or a dash.
func (f Figure) Text(format string) string {
	if !f.IsKnown() {
		return "-"
	}
	return fmt.Sprintf(format, float64(f))
}

// Has reports whether there is a mark on a topic.
func (f *Figures) Has(about Topic) bool {
	return slices.ContainsFunc(f.Marks, func(m Mark) bool { return m.About == about })
}

// Topics lists what is marked.
func (f *Figures) Topics() string {
	var topics []string
	for _, m := range f.Marks {
		topics = append(topics, string(m.About))
	}
	return strings.Join(slices.Compact(topics), ", ")
}

// Cells returns the figures that compare the two files.
func (f *Figures) Cells() []Cell {
	slice := "-"
	if s := f.WorstSlice; s != nil {
		slice = s.Drift.Text("%+.3g%% at ") + printable.String(s.String())
	}
	return []Cell{
		{f.Drift.Text("%+.3g%%"), f.Has(OnDrift)},
		{slice, f.Has(OnSlice)},
		{f.Original.Zeros.Text("%.3g%% to ") + f.Copy.Zeros.Text("%.3g%%"), f.Has(OnZeros)},
		{f.GradientError.Text("%.3g%%"), f.Has(OnGradients)},
		{f.Autocorrelation.Text("%.2f"), f.Has(OnAutocorrelation)},
		{f.Correlation.Text("%.6f"), f.Has(OnCorrelation)},
		{f.SSIM.Text("%.4f"), f.Has(OnSSIM)},
	}
}

// DistributionHeadings are those of [Distribution.Numbers].
var DistributionHeadings = func() []string {
	headings := []string{"mean", "min"}
	for _, percent := range Percentiles {
		headings = append(headings, fmt.Sprint(percent, "%"))
	}
	return append(headings, "max")
}()

// Numbers returns the mean, and then the extremes and the quantiles in their order.
func (d Distribution) Numbers() []float64 {
	return slices.Concat([]float64{float64(d.Mean), d.Min}, d.Quantiles, []float64{d.Max})
}

// Cells returns those as a table shows them.
func (d Distribution) Cells() (cells []Cell) {
	for _, x := range d.Numbers() {
		cells = append(cells, Cell{Text: Figure(x).Text("%.6g")})
	}
	return cells
}

// Worst returns figures for [Figures.Cells] that are each the worst of a variable's in several files, with all of the
// marks.
func Worst(all []*Figures) *Figures {
	worst := *all[0]
	worst.Marks = slices.Clone(worst.Marks)
	size := func(f Figure) Figure { return max(f, -f) }
	// Any number counts before NaN.
	isGreater := func(f, than Figure) bool { return f > than || !than.IsKnown() }
	for _, f := range all[1:] {
		if isGreater(size(f.Drift), size(worst.Drift)) {
			worst.Drift = f.Drift
		}
		if s := f.WorstSlice; s != nil && (worst.WorstSlice == nil || size(s.Drift) > size(worst.WorstSlice.Drift)) {
			worst.WorstSlice = s
		}
		if f.ZerosLost+f.ZerosGained > worst.ZerosLost+worst.ZerosGained {
			worst.Original, worst.Copy = f.Original, f.Copy
			worst.ZerosLost, worst.ZerosGained = f.ZerosLost, f.ZerosGained
		}
		if isGreater(f.GradientError, worst.GradientError) {
			worst.GradientError = f.GradientError
		}
		if isGreater(size(f.Autocorrelation), size(worst.Autocorrelation)) {
			worst.Autocorrelation = f.Autocorrelation
		}
		if isGreater(-f.Correlation, -worst.Correlation) {
			worst.Correlation = f.Correlation
		}
		if isGreater(-f.SSIM, -worst.SSIM) {
			worst.SSIM = f.SSIM
		}
		worst.Marks = append(worst.Marks, f.Marks...)
	}
	return &worst
}
