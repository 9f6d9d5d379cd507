// Package quality measures how far a decoded array is from its original, on the CPU or on a GPU.
//
// Special values count only as violations. They are NaN, the infinities, fill values, and those outside a valid range.
// The two devices add in different orders, so their figures can differ in the last digits.
package quality

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/store/analysis"
)

// bins is the number of equal parts into which a histogram cuts the errors from minus the bound to the bound.
const bins = 64

// Quality is the figures for one decoded array. An error is the decoded value less the original.
// For complex values the largest error, the PSNR and the NRMSE are of the modulus, and the rest is of the parts.
type Quality struct {
	MaxError          float64
	MaxErrorOverBound float64
	PSNR              float64 // in dB, against the range; +Inf when there is no error
	NRMSE             float64 // the root mean square error over the range
	Bias              float64 // the mean error
	Autocorrelation   float64 // of each error with the next in C order; NaN when they are all equal

	// SSIM is the mean structural similarity of the windows that hold only ordinary values, as scikit-image has it by
	// default: 7 wide along each of up to three axes, or as wide as the axis. It is NaN when there is no such window.
	SSIM float64

	// Violations counts the values that are past the bound, the special values that changed,
	// and the ordinary values that became special. There is no tolerance.
	Violations int
	Histogram  [bins]int // the outer bins also take what lies beyond
}

// A Reference is what errors are measured against: an absolute or point-wise bound, and an analysis of the original.
type Reference struct {
	Bound codec.Bound
	analysis.Report
	Valid *codec.Interval // nil for no limit; only the CPU takes one
}

// IsSpecial reports whether x must come back exactly, and stays out of the figures.
func (r *Reference) IsSpecial(x float64) bool {
	return math.IsNaN(x) || math.IsInf(x, 0) || !r.Valid.Contains(x) || slices.Contains(r.Fills, x)
}

// unit is half the range. Errors are summed in it, so that no square overflows or vanishes.
func (r *Reference) unit() float64 {
	if half := r.Max/2 - r.Min/2; half > 0 {
		return half
	}
	return 1
}

// Compare measures decoded against original, using all cores.
func Compare(original, decoded codec.Array, r Reference) (Quality, error) {
	t := Tally{Reference: r}
	if err := t.Add(original, decoded); err != nil {
		return Quality{}, err
	}
	w := newWindows(original.Shape, r)
	xs, ys := planes(original), planes(decoded)
	for i := range xs {
		if xs[i].Type == codec.Float32 {
			t.sums.merge(similarity(codec.Values[float32](xs[i]), codec.Values[float32](ys[i]), w))
		} else {
			t.sums.merge(similarity(codec.Values[float64](xs[i]), codec.Values[float64](ys[i]), w))
		}
	}
	return t.Quality(), nil
}

// planes returns an array as floats: its values, or else its real parts and its imaginary parts.
func planes(a codec.Array) []codec.Array {
	if !a.Type.IsComplex() {
		return []codec.Array{a.Widened()}
	}
	parts, wide := make([]byte, len(a.Data)), a.Type.Wide()
	narrow.Split(parts, a.Data, wide.Size())
	return []codec.Array{{Type: wide, Data: parts[:len(parts)/2]}, {Type: wide, Data: parts[len(parts)/2:]}}
}
