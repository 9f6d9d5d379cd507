package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/gosz/gosz/internal/base/wire"
)

// ErrNoBound means that a lossy codec was given the zero [Bound].
var ErrNoBound = errors.New("the error bound is missing")

// A Mode says how a bound's value is meant.
type Mode uint8

// The modes of a bound.
const (
	Absolute      Mode = iota + 1 // in the data's units
	Relative                      // as a fraction of the range of the ordinary values
	Pointwise                     // as a fraction of each value's own magnitude
	PeakSNR                       // as the least peak signal-to-noise ratio, in decibels
	TargetRatio                   // as the least ratio of an archive; the error is the least that allows it
	TargetSize                    // as the most bytes in an archive, likewise
	LevelRelative                 // as a fraction of the range of each level; see [Bound.ByLevel]
)

// MarshalText writes "abs", "rel", "pwrel", "psnr", "ratio", "size" or "levelrel".
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Mode) String() string {
	if m > LevelRelative {
		m = 0
	}
	return [...]string{"none", "abs", "rel", "pwrel", "psnr", "ratio", "size", "levelrel"}[m]
}

// A Bound limits the error of every value.
type Bound struct {
	Mode  Mode    `json:"mode"`
	Value float64 `json:"value"`

	Floor     float64 `json:"floor,omitempty"`      // see [Bound.WithFloor]
	LevelRank int     `json:"level_rank,omitempty"` // see [Bound.ByLevel]; zero stands for 2
}

// Abs returns the bound |x − x'| ≤ e.
func Abs(e float64) Bound { return Bound{Mode: Absolute, Value: e} }

// Rel returns the bound |x − x'| ≤ e·(max − min). NaN, infinities and fill values stay out of the range.
func Rel(e float64) Bound { return Bound{Mode: Relative, Value: e} }

// PwRel returns the bound |x − x'| ≤ e·|x|. Zeros and signs are exact.
func PwRel(e float64) Bound { return Bound{Mode: Pointwise, Value: e} }

// WithFloor returns, for a point-wise bound, |x − x'| ≤ max(e·|x|, floor). Zeros are still exact, but a value within
// the floor of zero may become one.
func (b Bound) WithFloor(floor float64) Bound {
	b.Floor = floor
	return b
}

// ByLevel returns, for a relative bound, one that goes by the range of each level. A level is a slice that has all of
// the array's `rank` fastest axes, so 2 gives maps. It is for archives that are made from host memory.
func (b Bound) ByLevel(rank int) Bound {
	if b.Mode == Relative {
		b.Mode = LevelRelative
	}
	b.LevelRank = rank
	return b
}

// Level returns the shape of one level of an array, under a bound by level. An array of few axes is one level.
func (b Bound) Level(shape Shape) Shape { return shape[max(len(shape)-cmp.Or(b.LevelRank, 2), 0):] }

// NeedsRange reports whether the bound depends on the array's minimum and maximum.
func (b Bound) NeedsRange() bool { return b.Mode == Relative || b.Mode == PeakSNR || b.IsBudget() }

// Varies reports whether the error that the bound allows differs from value to value, so that it has no absolute one.
func (b Bound) Varies() bool { return b.Mode == Pointwise || b.Mode == LevelRelative }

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
	case b.Mode < Absolute || b.Mode > LevelRelative:
		return ErrNoBound
	case b.IsBudget() && (!(b.Value >= 1) || math.IsInf(b.Value, 0)):
		return fmt.Errorf("the %v must be finite and at least 1, not %v", b.Mode, b.Value)
	case !(b.Value > 0) || math.IsInf(b.Value, 0):
		return fmt.Errorf("the error bound must be positive and finite, not %v", b.Value)
	case b.Mode == PeakSNR && b.Value > maxDecibels:
		return fmt.Errorf("a PSNR of %v dB is past the limit of %d", b.Value, maxDecibels)
	case b.Floor != 0 && b.Mode != Pointwise:
		return fmt.Errorf("a floor is for a point-wise bound, and not for %v %v", b.Mode, b.Value)
	case !(b.Floor >= 0) || math.IsInf(b.Floor, 0):
		return fmt.Errorf("the floor of a point-wise bound must be positive and finite, not %v", b.Floor)
	case b.LevelRank != 0 && b.Mode != LevelRelative:
		return fmt.Errorf("only a relative bound can go by level, and not %v %v", b.Mode, b.Value)
	case b.LevelRank < 0 || b.LevelRank > wire.MaxRank:
		return fmt.Errorf("a level has from 1 to %d axes, not %d", wire.MaxRank, b.LevelRank)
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

func (b Bound) String() string {
	if b.Floor != 0 {
		return fmt.Sprintf("%v %v with a floor of %v", b.Mode, b.Value, b.Floor)
	}
	return fmt.Sprintf("%v %v", b.Mode, b.Value)
}

// Holds reports whether y may stand for the finite x, in real arithmetic. The bound must be absolute or point-wise.
func (b Bound) Holds(x, y float64) bool {
	miss := y - x
	if b.Mode == Pointwise {
		isInShare := math.Signbit(x) == math.Signbit(y) && math.FMA(b.Value, math.Abs(x), -math.Abs(miss)) >= 0
		return isInShare || b.Floor > 0 && Abs(b.Floor).Holds(x, y)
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
