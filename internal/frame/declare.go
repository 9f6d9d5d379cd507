package frame

import (
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
)

// DeclareFills rounds fill values as a user wrote them to the element type. It drops repeats, and NaN and the
// infinities, which are always kept exactly.
func DeclareFills(t codec.Type, values []float64) ([]float64, error) {
	var fills []float64
	for _, value := range values {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		fill := t.Round(value)
		if t.IsInteger() && fill != value {
			return nil, fmt.Errorf("fill value %v is not a value of %v", value, t)
		}
		if math.IsInf(fill, 0) {
			return nil, fmt.Errorf("fill value %v is too large for %v", value, t)
		}
		if !slices.Contains(fills, fill) {
			fills = append(fills, fill)
		}
		if len(fills) > wire.MaxDeclaredFills {
			return nil, fmt.Errorf("at most %d fill values can be declared", wire.MaxDeclaredFills)
		}
	}
	return fills, nil
}

// DeclareValid rounds a valid range as a user wrote it to the element type. It returns nil if that sets no limit.
func DeclareValid(t codec.Type, v codec.Interval) (*codec.Interval, error) {
	if !(v.Min <= v.Max) {
		return nil, fmt.Errorf("the valid range must go from a minimum to a maximum, not from %v to %v", v.Min, v.Max)
	}
	if t.IsInteger() {
		v = codec.Interval{Min: math.Ceil(v.Min), Max: math.Floor(v.Max)}
	} else {
		v = codec.Interval{Min: t.Round(v.Min), Max: t.Round(v.Max)}
	}
	if math.IsInf(v.Min, -1) && math.IsInf(v.Max, 1) {
		return nil, nil
	}
	return &v, nil
}
