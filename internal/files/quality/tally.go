package quality

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// A Tally compares an array piece by piece. It leaves out SSIM, and the pairs that span two pieces.
type Tally struct {
	Reference

	// Forbids, unless it is nil, finds more violations. It is called from many goroutines.
	Forbids func(original, decoded float64) bool
	// First is the first violation so far, or nil.
	First *Violation

	added     int // values, or parts of complex ones
	isComplex bool
	sums      sums
	histogram [bins]int
}

// A Violation is a value that did not come back as it had to.
type Violation struct {
	Index             int
	Original, Decoded float64
}

// sums has the layout of Sums in quality.cu. Errors are in the reference's unit, except for the largest.
type sums struct {
	largest, overBound           float64
	violations                   float64
	count, sum, squares          float64 // of the errors
	pairs, pairSum, pairProducts float64 // of each error and the one before it
	windows, similarity          float64
}

func (s *sums) merge(other sums) {
	s.largest = max(s.largest, other.largest)
	s.overBound = max(s.overBound, other.overBound)
	s.violations += other.violations
	s.count += other.count
	s.sum += other.sum
	s.squares += other.squares
	s.pairs += other.pairs
	s.pairSum += other.pairSum
	s.pairProducts += other.pairProducts
	s.windows += other.windows
	s.similarity += other.similarity
}

// Add takes in the next piece of both arrays.
func (t *Tally) Add(original, decoded codec.Array) error {
	if original.Type != decoded.Type || len(original.Data) != len(decoded.Data) {
		return fmt.Errorf("%w: cannot compare %v %v with %v %v",
			codec.ErrMismatch, original.Shape, original.Type, decoded.Shape, decoded.Type)
	}
	t.isComplex = original.Type.IsComplex()
	original, decoded = original.Widened(), decoded.Widened()
	// The pieces have a fixed length and merge in order, so that the sums do not depend on the number of cores.
	const step = 1 << 18
	n := len(original.Data) / original.Type.Size()
	pieces := make([]Tally, parallel.Count(n, step))
	parallel.Each(n, step, func(start, end int) {
		piece := Tally{Reference: t.Reference, Forbids: t.Forbids, added: t.added, isComplex: t.isComplex}
		if original.Type == codec.Float32 {
			compare(&piece, codec.Values[float32](original), codec.Values[float32](decoded), start, end)
		} else {
			compare(&piece, codec.Values[float64](original), codec.Values[float64](decoded), start, end)
		}
		pieces[start/step] = piece
	})
	for _, piece := range pieces {
		t.First = cmp.Or(t.First, piece.First)
		t.sums.merge(piece.sums)
		for bin, count := range piece.histogram {
			t.histogram[bin] += count
		}
	}
	t.added += n
	return nil
}

// parts returns how many numbers make an element.
func (t *Tally) parts() int {
	if t.isComplex {
		return 2
	}
	return 1
}

// Quality returns the figures so far.
func (t *Tally) Quality() Quality {
	s := t.sums
	q := Quality{
		MaxError: s.largest, MaxErrorOverBound: s.overBound, PSNR: math.Inf(1), Autocorrelation: math.NaN(),
		SSIM: s.similarity / s.windows, Violations: int(s.violations), Histogram: t.histogram,
	}
	if s.largest == 0 {
		return q
	}
	mean, meanSquare := s.sum/s.count, s.squares/s.count
	q.Bias = mean * t.unit()
	q.NRMSE = math.Inf(1)
	if t.Min < t.Max {
		q.NRMSE = math.Sqrt(meanSquare*float64(t.parts())) / 2 // The range is two units.
	}
	q.PSNR = -20 * math.Log10(q.NRMSE)
	covariance := (s.pairProducts-mean*s.pairSum)/s.pairs + mean*mean
	q.Autocorrelation = covariance / (meanSquare - mean*mean)
	return q
}

func compare[T codec.Float](t *Tally, original, decoded []T, start, end int) {
	unit := t.unit()
	// errorAt is NaN where either value is special.
	errorAt := func(i int) float64 {
		x, y := float64(original[i]), float64(decoded[i])
		if t.IsSpecial(x) || t.IsSpecial(y) {
			return math.NaN()
		}
		return (y - x) / unit
	}
	previous := math.NaN()
	if start > 0 {
		previous = errorAt(start - 1)
	}
	violator := -1 // the last element that was counted
	for i := start; i < end; i++ {
		x, y, current := float64(original[i]), float64(decoded[i]), errorAt(i)
		var violates bool
		if math.IsNaN(current) {
			violates = raw.Bits(original[i]) != raw.Bits(decoded[i])
		} else {
			violates = exceeds(x, y, t.Bound)
			t.addError(x, y, current, previous)
		}
		if t.isComplex && i%2 == 1 && !math.IsNaN(current+previous) {
			passes := t.addModulus(float64(decoded[i-1])-float64(original[i-1]), y-x)
			violates = violates || passes
		}
		violates = violates || t.Forbids != nil && t.Forbids(x, y)
		if violates && (t.added+i)/t.parts() != violator {
			violator = (t.added + i) / t.parts()
			t.sums.violations++
			if t.First == nil {
				t.First = &Violation{Index: violator, Original: x, Decoded: y}
			}
		}
		previous = current
	}
}

// addError takes in two ordinary values, their error in the reference's unit, and the error before it or NaN.
func (t *Tally) addError(x, y, current, previous float64) {
	s := &t.sums
	s.count++
	s.sum += current
	s.squares += current * current
	if !math.IsNaN(previous) {
		s.pairs++
		s.pairSum += current + previous
		s.pairProducts += current * previous
	}
	share := ShareOfBound(x, y, t.Bound)
	s.largest = max(s.largest, math.Abs(y-x))
	s.overBound = max(s.overBound, math.Abs(share))
	t.histogram[int(min(max((share+1)*(bins/2), 0), bins-1))]++
}

// addModulus takes in the errors of both parts of a complex value, and reports whether together they pass the bound.
// A point-wise bound holds for each part, and so for the modulus.
func (t *Tally) addModulus(realError, imaginaryError float64) bool {
	modulus := math.Hypot(realError, imaginaryError)
	t.sums.largest = max(t.sums.largest, modulus)
	if t.Bound.Mode == codec.Pointwise || modulus == 0 {
		return false
	}
	t.sums.overBound = max(t.sums.overBound, modulus/t.Bound.Value)
	return modulus > t.Bound.Value
}

// ShareOfBound returns the error of x decoded as y, over the most that the bound allows.
func ShareOfBound(x, y float64, bound codec.Bound) float64 {
	switch {
	case y == x:
		return 0 // even where the bound is zero
	case bound.Floor > bound.Value*math.Abs(x):
		return (y - x) / bound.Floor
	case bound.Mode == codec.Pointwise:
		return (y - x) / math.Abs(x) / bound.Value
	}
	return (y - x) / bound.Value
}

// exceeds reports whether y is past the bound from x in real arithmetic.
func exceeds(x, y float64, bound codec.Bound) bool {
	difference := y - x
	size := math.Abs(difference)
	if bound.Mode == codec.Pointwise {
		// A fused multiply-add rounds once, so its sign is exact. 0-size is +0 where -size would be −0.
		slack := math.FMA(bound.Value, math.Abs(x), 0-size)
		exceedsShare := math.Signbit(x) != math.Signbit(y) || math.Signbit(slack)
		return exceedsShare && (bound.Floor == 0 || exceeds(x, y, codec.Abs(bound.Floor)))
	}
	if size != bound.Value {
		return size > bound.Value
	}
	// The difference may have been rounded onto the bound. Knuth's two-sum gives what the rounding took from it.
	part := difference - y
	lost := (y - (difference - part)) - (x + part)
	return lost != 0 && (lost > 0) == (difference > 0)
}
