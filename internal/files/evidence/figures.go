package evidence

import (
	"encoding/json"
	"math"
	"strconv"
)

// A Figure is a number, or NaN where it has no meaning. JSON then has null.
type Figure float64

// IsKnown reports whether it is a number.
func (f Figure) IsKnown() bool { return f-f == 0 }

// MarshalJSON writes a number or null.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.IsKnown() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// rounded keeps the digits that do not depend on the order in which boxes were summed.
func rounded(x float64) Figure {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 8, 64), 64) // It reads what it wrote.
	return Figure(x + 0)
}

// Figures are the evidence on one variable, from the values that are valid in both files.
type Figures struct {
	Count    int          `json:"values"`
	Original Distribution `json:"original"`
	Copy     Distribution `json:"copy"`

	Drift      Figure `json:"drift_percent"`         // of the mean, over the mean magnitude
	WorstSlice *Slice `json:"worst_slice,omitempty"` // nil for a single map
	RMSError   Figure `json:"rms_error"`

	ZerosLost   Figure `json:"zeros_lost_percent"`   // of all values: those that were zero and are not
	ZerosGained Figure `json:"zeros_gained_percent"` // and the reverse

	GradientError   Figure `json:"gradient_error_percent"`
	Autocorrelation Figure `json:"error_autocorrelation"`
	Correlation     Figure `json:"correlation"`
	SSIM            Figure `json:"ssim"`       // the mean of the maps'
	LeastSSIM       Figure `json:"least_ssim"` // of any map

	Marks []Mark `json:"marks"`

	Drawing *Drawing `json:"-"` // nil without plots
}

// A Distribution describes the values of one file.
type Distribution struct {
	Mean      Figure    `json:"mean"`
	Min       float64   `json:"min"`
	Quantiles []float64 `json:"quantiles"` // at [Percentiles]
	Max       float64   `json:"max"`
	Zeros     Figure    `json:"zeros_percent"`
}

// A Slice is the values at some indices of one outer axis, such as a level or a step.
type Slice struct {
	Axis  string `json:"axis"`
	Start int    `json:"start"`
	End   int    `json:"end"` // past its last index; the next after its first, unless the axis is very long
	Drift Figure `json:"drift_percent"`
}

// Finish ends the second pass.
func (s *Study) Finish() (*Figures, error) {
	whole, known := s.tallies.idle[0], s.known()
	for _, share := range s.tallies.idle[1:] {
		whole.merge(share)
	}
	s.tallies.idle = s.tallies.idle[:1]

	n := float64(whole.total.count)
	percent := func(count int) Figure { return rounded(100 * float64(count) / n) }
	distribution := func(file int, sum float64) Distribution {
		r := known.ranges[file]
		d := Distribution{rounded(sum / n * known.unit), r.low + 0, nil, r.high + 0, percent(whole.zeros[file])}
		for _, quantile := range whole.fine[file].quantiles(known.ranks[file]) {
			d.Quantiles = append(d.Quantiles, min(max(quantile, d.Min), d.Max)) // A float64 has lost its last bits.
		}
		return d
	}
	meanError, meanOffset := whole.total.meanError(), whole.offsets/n
	variance, errorVariance := whole.offsetSquares/n-meanOffset*meanOffset, whole.errorSquares/n-meanError*meanError
	covariance := whole.offsetsByErrors/n - meanOffset*meanError
	lagged := (whole.pairProducts-meanError*whole.pairSums)/float64(whole.pairs) + meanError*meanError
	f := &Figures{
		Count:    whole.total.count,
		Original: distribution(0, whole.total.values), Copy: distribution(1, whole.total.values+whole.total.errors),

		Drift: rounded(whole.total.drift()), WorstSlice: s.worstSlice(whole.profiles),
		RMSError:  rounded(math.Sqrt(whole.errorSquares/n) * known.unit),
		ZerosLost: percent(whole.zeros[0] - whole.zerosKept), ZerosGained: percent(whole.zeros[1] - whole.zerosKept),

		GradientError:   rounded(100 * math.Sqrt(whole.slopeErrorSquares/whole.slopeSquares)),
		Autocorrelation: rounded(lagged / errorVariance),
		Correlation:     rounded((variance + covariance) / math.Sqrt(variance*(variance+2*covariance+errorVariance))),
		SSIM:            rounded(whole.ssim.sum / float64(whole.ssim.maps)), LeastSSIM: rounded(whole.ssim.least),
	}
	// Where all are equal, what is left of a variance is the rounding of its sums.
	if errorVariance <= 1e-12*meanError*meanError {
		f.Autocorrelation = Figure(math.NaN())
	}
	if f.Original.Min == f.Original.Max || f.Copy.Min == f.Copy.Max {
		f.Correlation = Figure(math.NaN())
	}
	f.Marks = f.marks()
	if !s.withPlots || known.largestError == 0 {
		return f, nil
	}
	var err error
	f.Drawing, err = s.draw(whole, variance)
	return f, err
}

// worstSlice returns the one whose mean has drifted most.
func (s *Study) worstSlice(profiles []profile) (worst *Slice) {
	for k, p := range profiles {
		axis := s.outerAxes[k]
		for i, t := range p.totals {
			drift := rounded(t.drift())
			if drift.IsKnown() && (worst == nil || math.Abs(float64(drift)) > math.Abs(float64(worst.Drift))) {
				worst = &Slice{s.Axes[axis].Name, i * p.stride, min((i+1)*p.stride, s.Shape[axis]), drift}
			}
		}
	}
	return worst
}
