package codec

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// ErrNoBound means that a lossy codec was given the zero [Bound].
var ErrNoBound = errors.New("the error bound is missing")

// A Mode says how a bound's value is meant.
type Mode uint8

// The modes of a bound.
const (
	Absolute Mode = iota + 1 // in the data's units
	Relative                 // as a fraction of the range of the ordinary values
)

// MarshalText writes "abs" or "rel".
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Mode) String() string {
	if m == Relative {
		return "rel"
	}
	return "abs"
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

// Check returns an error unless the bound is positive and finite.
func (b Bound) Check() error {
	switch {
	case b.Mode != Absolute && b.Mode != Relative:
		return ErrNoBound
	case !(b.Value > 0) || math.IsInf(b.Value, 0):
		return fmt.Errorf("the error bound must be positive and finite, not %v", b.Value)
	}
	return nil
}

func (b Bound) String() string { return fmt.Sprintf("%v %v", b.Mode, b.Value) }

// The most fill values of one array. Detection adds at most a minimum and a maximum to those declared.
const (
	MaxDeclaredFills = 6
	MaxFills         = MaxDeclaredFills + 2
)

// DeclareFills rounds fill values as a user wrote them to the element type. It drops repeats, and NaN and the
// infinities, which are always kept exactly.
func DeclareFills(t Type, values []float64) ([]float64, error) {
	var fills []float64
	for _, value := range values {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		fill := value
		if t == Float32 {
			fill = float64(float32(value))
		}
		if math.IsInf(fill, 0) {
			return nil, fmt.Errorf("fill value %v is too large for %v", value, t)
		}
		if !slices.Contains(fills, fill) {
			fills = append(fills, fill)
		}
		if len(fills) > MaxDeclaredFills {
			return nil, fmt.Errorf("at most %d fill values can be declared", MaxDeclaredFills)
		}
	}
	return fills, nil
}
