// Package advise proposes an error bound for a field, from a sample of it. The bound adds no more error than the noise
// that the field already has. docs/repack.md gives the method.
package advise

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/gosz/gosz/codec"
)

// A Sample is some boxes of a field.
type Sample struct {
	Boxes    []Box
	IsSingle bool    // whether its values are float32
	Step     float64 // between the values that a field of integers can have; zero for floats
	IsPacked bool    // whether it has a scale or an offset, and so takes no point-wise bound
}

// A Box holds neighbouring values in C order, with NaN for those that are missing.
type Box struct {
	Shape  codec.Shape
	Values []float64
}

func (s Sample) format() format {
	if s.IsSingle {
		return single
	}
	return double
}

// valid yields the values that are not missing, each with whether it repeats the one before it.
func (s Sample) valid() iter.Seq2[float64, bool] {
	return func(yield func(float64, bool) bool) {
		for _, box := range s.Boxes {
			for i, x := range box.Values {
				if x == x && !yield(x, i > 0 && x == box.Values[i-1]) {
					return
				}
			}
		}
	}
}

// Advice is a bound and why it suits.
type Advice struct {
	Bound   codec.Bound `json:"bound,omitzero"`    // zero if the field should stay exact
	Reasons []string    `json:"reasons,omitempty"` // sentences
}

const (
	// mostOfDeviation limits the RMS error, as a share of the field's standard deviation, so that it adds at most 0.1%
	// to the variance. A rough field shares few bits between neighbours, and yet its roughness may be real.
	mostOfDeviation = 1.0 / 32

	// margin leaves room for a sample that misleads, and for errors that are not spread quite evenly.
	margin = 0.9

	// A field whose large values are so many times its small ones gets a point-wise bound.
	leastSpan = 100

	// Its floor takes over below its small values, and at the latest below this share of its large ones.
	lowestKnee = 1e-4
)

// For returns the advice for a field.
func For(s Sample) Advice {
	// Squares of very large or small numbers would leave the range of a float64, so all errors count in this unit.
	var unit float64
	for x := range s.valid() {
		unit = max(unit, math.Abs(x))
	}
	f := field{s, unit}
	deviation, mapDeviation := f.deviations()
	if !(deviation > 0) {
		return Advice{Reasons: []string{"The sample has no two values that differ."}}
	}
	small, large := f.magnitudes()
	isWide := large >= leastSpan*small && s.Step == 0 && !s.IsPacked
	if !isWide {
		// Much of a variable's spread may lie between its levels, as a pressure's does.
		deviation = mapDeviation
	}
	most, reasons := f.mostError(deviation)

	var bound codec.Bound
	if isWide {
		knee := max(small, lowestKnee*large)
		share := twoDigits(margin * most / f.errorUnder(codec.PwRel(1).WithFloor(knee)))
		bound = codec.PwRel(share).WithFloor(twoDigits(share * knee))
		orders := math.Log10(large) - math.Log10(small)
		reasons = append(reasons,
			fmt.Sprintf("Its values span %.0f orders of magnitude, so each gets a share.", orders))
	} else {
		// Integers move by whole steps, which err as much as a bound that is half a step wider.
		bound = codec.Abs(twoDigits(margin*most/f.errorUnder(codec.Abs(unit))*unit - s.Step/2))
	}
	switch {
	case s.Step > 0 && bound.Value < s.Step:
		return Advice{Reasons: append(reasons, "Its integers cannot move by so little.")}
	case bound.Check() != nil:
		return Advice{Reasons: reasons}
	}
	return Advice{bound, reasons}
}

// A field is a sample, with the unit in which its errors are counted.
type field struct {
	Sample
	unit float64
}

// rms returns the root mean square of a measure of the valid values, in the field's unit.
func (f field) rms(measure func(x float64, repeats bool) float64) float64 {
	var squares, n float64
	for x, repeats := range f.valid() {
		y := measure(x, repeats) / f.unit
		squares, n = squares+float64(y*y), n+1
	}
	return math.Sqrt(squares / n)
}

// mostError returns the RMS error that the field can bear, and why.
func (f field) mostError(deviation float64) (float64, []string) {
	ceiling, keep := mostOfDeviation*deviation, f.bitsToKeep()
	held := fmt.Sprintf("the RMS error is held to 3%% of its standard deviation of %.2g.", deviation*f.unit)
	if keep < 0 {
		return ceiling, []string{"Its bits do not tell signal from noise, so " + held}
	}
	noise := f.rms(func(x float64, _ bool) float64 { return round(x, keep) - x })
	reason := fmt.Sprintf("99%% of its information needs %d bit(s) of mantissa, and the rest is noise of RMS %.2g.",
		keep, noise*f.unit)
	if noise > ceiling {
		return ceiling, []string{reason, "That is much, so " + held}
	}
	return noise, []string{reason}
}

// errorUnder returns the RMS error to expect under an absolute or a point-wise bound. Errors spread evenly within it,
// but a run of one value errs as one, and so may all be off by the whole bound. Zeros stay.
func (f field) errorUnder(bound codec.Bound) float64 {
	return f.rms(func(x float64, repeats bool) float64 {
		most := bound.Value
		if bound.Mode == codec.Pointwise {
			most = max(most*math.Abs(x), bound.Floor)
		}
		switch {
		case x == 0 && f.Step == 0:
			return 0
		case repeats:
			return most
		}
		return most / math.Sqrt(3)
	})
}

// deviations returns the standard deviation of all the values, and the median of those of the maps that vary.
func (f field) deviations() (all, ofMaps float64) {
	var whole moments
	var each []float64
	for _, box := range f.Boxes {
		mapLen := 1
		for _, axis := range MapAxes(box.Shape) {
			mapLen *= box.Shape[axis]
		}
		for values := range slices.Chunk(box.Values, mapLen) {
			var m moments
			for _, x := range values {
				if x == x {
					m.add(x / f.unit)
					whole.add(x / f.unit)
				}
			}
			if m.deviation() > 0 {
				each = append(each, m.deviation())
			}
		}
	}
	if slices.Sort(each); len(each) == 0 {
		return whole.deviation(), whole.deviation()
	}
	return whole.deviation(), each[(len(each)-1)/2]
}

// moments are updated by Welford's method, which loses nothing to a large mean.
type moments struct{ count, mean, squares float64 }

func (m *moments) add(x float64) {
	away := x - m.mean
	m.count++
	m.mean += away / m.count
	m.squares += float64(away * (x - m.mean))
}

func (m *moments) deviation() float64 { return math.Sqrt(m.squares / m.count) }

// magnitudes returns the 10th and the 99th percentile of the magnitudes that are not zero. There must be one.
// They are 20 times apart in a normal distribution about zero, and 44 times in an exponential one.
func (f field) magnitudes() (small, large float64) {
	var all []float64
	for x := range f.valid() {
		if x != 0 {
			all = append(all, math.Abs(x))
		}
	}
	slices.Sort(all)
	return all[len(all)/10], all[len(all)*99/100]
}

// twoDigits rounds down to two significant digits, so that people can quote the bound.
func twoDigits(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 0) {
		return 0
	}
	text := strconv.FormatFloat(x, 'e', 16, 64)
	rounded, _ := strconv.ParseFloat(text[:len("0.0")]+text[len("0.")+16:], 64) // FormatFloat wrote both parts.
	return rounded
}
