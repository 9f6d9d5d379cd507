// Package quality measures how far a decoded array is from its original, on the CPU or on a GPU.
//
// NaN, infinities and fill values count only as violations. The two devices add in different orders,
// so their figures can differ in the last digits.
package quality

import (
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/survey"
)

// Bins is the number of equal parts into which a histogram cuts the errors from minus the bound to the bound.
const Bins = 64

// Quality is the figures for one decoded array. An error is the decoded value less the original.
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
	Histogram  [Bins]int // the outer bins also take what lies beyond
}

// A Reference is what errors are measured against: an absolute or point-wise bound, and a survey of the original.
type Reference struct {
	Bound codec.Bound
	survey.Report
}

// unit is half the range. Errors are summed in it, so that no square overflows or vanishes.
func (r Reference) unit() float64 {
	if half := r.Max/2 - r.Min/2; half > 0 {
		return half
	}
	return 1
}

// sums has the layout of Sums in quality.cu.
type sums struct {
	largest, overBound                                float64
	violations, count, sum, squares                   float64
	pairs, pairSum, pairProducts, windows, similarity float64
}

func (s *sums) merge(o sums) {
	*s = sums{
		max(s.largest, o.largest), max(s.overBound, o.overBound), s.violations + o.violations, s.count + o.count, s.sum + o.sum,
		s.squares + o.squares, s.pairs + o.pairs, s.pairSum + o.pairSum, s.pairProducts + o.pairProducts, s.windows + o.windows,
		s.similarity + o.similarity,
	}
}

// A Tally compares an array part by part. It leaves out SSIM, and the pairs that span two parts.
type Tally struct {
	Reference
	sums      sums
	histogram [Bins]int
}

// Compare measures decoded against original, using all cores.
func Compare(original, decoded codec.Array, r Reference) (Quality, error) {
	t := Tally{Reference: r}
	if err := t.Add(original, decoded); err != nil {
		return Quality{}, err
	}
	if original.Type == codec.Float32 {
		t.sums.merge(similarity(codec.Values[float32](original), codec.Values[float32](decoded), newWindows(original.Shape, r)))
	} else {
		t.sums.merge(similarity(codec.Values[float64](original), codec.Values[float64](decoded), newWindows(original.Shape, r)))
	}
	return t.Quality(), nil
}

// Add takes in a part of both arrays.
func (t *Tally) Add(original, decoded codec.Array) error {
	if original.Type != decoded.Type || len(original.Data) != len(decoded.Data) {
		return fmt.Errorf("%w: cannot compare %v %v with %v %v", codec.ErrMismatch, original.Shape, original.Type, decoded.Shape, decoded.Type)
	}
	const step = 1 << 18
	n := len(original.Data) / original.Type.Size()
	parts := slices.Repeat([]Tally{{Reference: t.Reference}}, parallel.Count(n, step))
	parallel.Each(n, step, func(start, end int) {
		if original.Type == codec.Float32 {
			compare(&parts[start/step], codec.Values[float32](original), codec.Values[float32](decoded), start, end)
		} else {
			compare(&parts[start/step], codec.Values[float64](original), codec.Values[float64](decoded), start, end)
		}
	})
	for _, part := range parts {
		t.sums.merge(part.sums)
		for bin, count := range part.histogram {
			t.histogram[bin] += count
		}
	}
	return nil
}

// Quality returns the figures so far.
func (t *Tally) Quality() Quality {
	s := t.sums
	q := Quality{
		MaxError: s.largest, MaxErrorOverBound: s.overBound, PSNR: math.Inf(1), Autocorrelation: math.NaN(),
		SSIM: s.similarity / s.windows, Violations: int(s.violations), Histogram: t.histogram,
	}
	if s.largest > 0 {
		mean := s.sum / s.count
		if q.Bias, q.NRMSE = mean*t.unit(), math.Sqrt(s.squares/s.count)/2; t.Min >= t.Max {
			q.NRMSE = math.Inf(1)
		}
		q.PSNR = -20 * math.Log10(q.NRMSE)
		q.Autocorrelation = ((s.pairProducts-mean*s.pairSum)/s.pairs + mean*mean) / (s.squares/s.count - mean*mean)
	}
	return q
}

// IsSpecial reports whether x must come back exactly, and stays out of the figures.
func (r *Reference) IsSpecial(x float64) bool { return x-x != 0 || slices.Contains(r.Fills, x) }

func compare[T codec.Float](t *Tally, original, decoded []T, start, end int) {
	s, unit, last := &t.sums, t.unit(), math.NaN()
	// The value ahead of the start only makes a pair.
	for i := max(start-1, 0); i < end; i++ {
		x, y := float64(original[i]), float64(decoded[i])
		miss, before := (y-x)/unit, last
		if last = miss; t.IsSpecial(x) || t.IsSpecial(y) {
			if last = math.NaN(); i >= start && raw.Bits(original[i]) != raw.Bits(decoded[i]) {
				s.violations++
			}
			continue
		} else if i < start {
			continue
		}
		s.count, s.sum, s.squares = s.count+1, s.sum+miss, s.squares+miss*miss
		if before == before {
			s.pairs, s.pairSum, s.pairProducts = s.pairs+1, s.pairSum+miss+before, s.pairProducts+miss*before
		}
		share, violates := judge(x, y, t.Bound)
		if distance := math.Abs(y - x); distance > s.largest {
			s.largest = distance
		}
		if math.Abs(share) > s.overBound {
			s.overBound = math.Abs(share)
		}
		if violates {
			s.violations++
		}
		t.histogram[int(min(max((share+1)*(Bins/2), 0), Bins-1))]++
	}
}

// judge returns the error as a share of the bound, and whether it is past the bound in real arithmetic.
func judge(x, y float64, bound codec.Bound) (share float64, violates bool) {
	miss := y - x
	if bound.Mode == codec.Pointwise {
		if miss != 0 {
			share = miss / math.Abs(x) / bound.Value
		}
		return share, math.Signbit(x) != math.Signbit(y) || math.Signbit(math.FMA(bound.Value, math.Abs(x), 0-math.Abs(miss)))
	}
	if miss == 0 {
		return 0, false
	}
	part := miss - y
	lost := (y - (miss - part)) - (x + part) // what rounding took from the difference
	return miss / bound.Value, math.Abs(miss) > bound.Value || math.Abs(miss) == bound.Value && lost != 0 && (lost > 0) == (miss > 0)
}
