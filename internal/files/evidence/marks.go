package evidence

import (
	"fmt"
	"math"
)

// A Mark is something that a reviewer would question. It does not fail a copy.
type Mark struct {
	About Topic  `json:"about"`
	Text  string `json:"text"`
}

// A Topic is the figure that a mark is about.
type Topic string

// The topics.
const (
	OnDrift           Topic = "drift"
	OnSlice           Topic = "slice"
	OnSign            Topic = "sign"
	OnZeros           Topic = "zeros"
	OnGradients       Topic = "gradients"
	OnAutocorrelation Topic = "autocorrelation"
	OnCorrelation     Topic = "correlation"
	OnSSIM            Topic = "ssim"
)

// The limits past which a figure is marked.
const (
	MostDrift = 0.02 // percent, which is what repack keeps by default

	mostSliceDrift      = 1   // percent
	mostZerosLost       = 0.1 // percent of all values
	mostZerosGained     = 1   // likewise; rounding takes a few of any field of both signs to zero
	mostGradientError   = 25  // percent
	mostAutocorrelation = 0.5

	// These two are defaults of ldcpy's check_metrics, though some of its versions ask an SSIM of 0.99995.
	leastCorrelation = 0.99999
	LeastSSIM        = 0.995
)

// marks has none for a figure that is NaN.
func (f *Figures) marks() []Mark {
	marks := []Mark{}
	add := func(applies bool, about Topic, format string, figures ...any) {
		if applies {
			marks = append(marks, Mark{about, fmt.Sprintf(format, figures...)})
		}
	}
	add(math.Abs(float64(f.Drift)) > MostDrift, OnDrift, "the mean moved by %+.3g%% of the mean magnitude", f.Drift)
	if s := f.WorstSlice; s != nil {
		add(math.Abs(float64(s.Drift)) > mostSliceDrift, OnSlice,
			"the mean at %v moved by %+.3g%% of the mean magnitude there", s, s.Drift)
	}
	add(f.Original.Min >= 0 && f.Copy.Min < 0, OnSign, "no value was negative, and the least is now %.3g", f.Copy.Min)
	add(f.Original.Max <= 0 && f.Copy.Max > 0, OnSign, "no value was positive, and the greatest is now %.3g",
		f.Copy.Max)
	add(f.ZerosLost > mostZerosLost, OnZeros, "%.3g%% of the zeros are no longer zero",
		100*f.ZerosLost/f.Original.Zeros)
	add(f.ZerosGained > mostZerosGained, OnZeros, "%.3g%% of the values became zero", f.ZerosGained)
	add(f.GradientError > mostGradientError, OnGradients, "the gradients are off by %.3g%%", f.GradientError)
	add(math.Abs(float64(f.Autocorrelation)) > mostAutocorrelation, OnAutocorrelation,
		"the error has a pattern: its autocorrelation is %.2f", f.Autocorrelation)
	add(f.Correlation < leastCorrelation, OnCorrelation, "the correlation with the original is %.6f, which is under %v",
		f.Correlation, leastCorrelation)
	add(f.SSIM < LeastSSIM, OnSSIM, "the SSIM is %.4f, which is under %v", f.SSIM, LeastSSIM)
	return marks
}

// String gives a slice as NumPy would index it.
func (s *Slice) String() string {
	if s.End > s.Start+1 {
		return fmt.Sprintf("%s[%d:%d]", s.Axis, s.Start, s.End)
	}
	return fmt.Sprintf("%s[%d]", s.Axis, s.Start)
}
