package codec

import (
	"errors"
	"fmt"
	"math"
)

// ErrNoBound means that a lossy codec was given the zero [Bound].
var ErrNoBound = errors.New("the error bound is missing")

// A Mode says how a bound's value is meant.
type Mode uint8

// The modes of a bound.
const (
	Absolute    Mode = iota + 1 // in the data's units
	Relative                    // as a fraction of the range of the ordinary values
	Pointwise                   // as a fraction of each value's own magnitude
	PeakSNR                     // as the least peak signal-to-noise ratio, in decibels
	TargetRatio                 // as the least ratio of an archive; the error is the least that allows it
	TargetSize                  // as the most bytes in an archive, likewise
)

// MarshalText writes "abs", "rel", "pwrel", "psnr", "ratio" or "size".
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Mode) String() string {
	if m > TargetSize {
		m = 0
	}
	return [...]string{"none", "abs", "rel", "pwrel", "psnr", "ratio", "size"}[m]
}

// A Bound limits the error of every value.
type Bound struct {
	Mode  Mode    `json:"mode"`
	Value float64 `json:"value"`
}

// Abs returns the bound |x − x'| ≤ e.
func Abs(e float64) Bound { return Bound{Absolute, e} }

// Rel returns the bound |x − x'| ≤ e·(max − min). NaN, infinities and fill values stay out of the range.
func Rel(e float64) Bound { return Bound{Relative, e} }

// PwRel returns the bound |x − x'| ≤ e·|x|. Zeros and signs are exact.
func PwRel(e float64) Bound { return Bound{Pointwise, e} }

// NeedsRange reports whether the bound depends on the array's minimum and maximum.
func (b Bound) NeedsRange() bool { return b.Mode == Relative || b.Mode == PeakSNR || b.IsBudget() }

// IsBudget reports whether the bound limits an archive's size, and leaves the error to be found.
func (b Bound) IsBudget() bool { return b.Mode == TargetRatio || b.Mode == TargetSize }

// Bytes returns the size that a budget allows the archive of an array of so many bytes.
func (b Bound) Bytes(arraySize int) int {
	const unlimited = 1 << 60
	if b.Mode == TargetRatio {
		return int(min(float64(arraySize)/b.Value, unlimited))
	}
	return int(min(b.Value, unlimited))
}

// Fraction returns the error, as a share of the range, that meets such a bound even if every value has it.
func (b Bound) Fraction() float64 {
	if b.Mode != PeakSNR {
		return b.Value
	}
	// Cut to 20 bits, so that the last bits of a library's power neither matter nor count against the target.
	return max(math.Float64frombits((math.Float64bits(math.Pow(10, -b.Value/20))-1<<8)&^(1<<32-1)),
		math.SmallestNonzeroFloat64)
}

// maxDecibels is past what float64 can tell apart.
const maxDecibels = 1000

// Check returns an error unless the bound is positive and finite.
func (b Bound) Check() error {
	switch {
	case b.Mode < Absolute || b.Mode > TargetSize:
		return ErrNoBound
	case b.IsBudget() && (!(b.Value >= 1) || math.IsInf(b.Value, 0)):
		return fmt.Errorf("the %v must be finite and at least 1, not %v", b.Mode, b.Value)
	case !(b.Value > 0) || math.IsInf(b.Value, 0):
		return fmt.Errorf("the error bound must be positive and finite, not %v", b.Value)
	case b.Mode == PeakSNR && b.Value > maxDecibels:
		return fmt.Errorf("a PSNR of %v dB is past the limit of %d", b.Value, maxDecibels)
	}
	return nil
}

// CheckFor is [Bound.Check], and also refuses a bound that has no meaning for a type.
func (b Bound) CheckFor(t Type) error {
	if b.Mode == Pointwise && t.IsInteger() {
		return fmt.Errorf("a point-wise bound is for floats: give %v values an absolute or a relative one, or none", t)
	}
	return b.Check()
}

func (b Bound) String() string { return fmt.Sprintf("%v %v", b.Mode, b.Value) }

// Holds reports whether y may stand for the finite x, in real arithmetic. The bound must be absolute or point-wise.
func (b Bound) Holds(x, y float64) bool {
	miss := y - x
	if b.Mode == Pointwise {
		return math.Signbit(x) == math.Signbit(y) && math.FMA(b.Value, math.Abs(x), -math.Abs(miss)) >= 0
	}
	if math.Abs(miss) != b.Value {
		return math.Abs(miss) < b.Value
	}
	// The difference may have been rounded down to the bound. This is what rounding took from it.
	part := miss - y
	lost := (y - (miss - part)) - (x + part)
	return lost == 0 || (lost > 0) != (miss > 0)
}

// An Interval is the numbers from Min to Max, both included. It is empty if Min is the greater.
type Interval struct{ Min, Max float64 }

// Contains reports whether x lies in the interval. A nil interval sets no limit.
func (v *Interval) Contains(x float64) bool { return v == nil || v.Min <= x && x <= v.Max }
