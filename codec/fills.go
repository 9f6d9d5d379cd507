package codec

import (
	"fmt"
	"math"
	"slices"
)

// The most fill values of one array, besides the conventional codes. limits.cuh repeats the second.
// Between the two is room for those that an analysis detects, and for zero.
const (
	MaxDeclaredFills = 16
	MaxFills         = 96
)

// IsMissingCode reports whether x is one of the codes that programs conventionally write for missing data, such as
// −999 or 9.96921e36. Every codec keeps those exactly, declared or not, and decodes no other value to one.
func IsMissingCode(t Type, x float64) bool {
	_, found := slices.BinarySearch(t.MissingCodes(), x)
	return found
}

// DeclareFills rounds fill values as a user wrote them to the element type. It drops repeats, and NaN and the
// infinities, which are always kept exactly.
func DeclareFills(t Type, values []float64) ([]float64, error) {
	var fills []float64
	for _, value := range values {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		fill := t.round(value)
		if t.IsInteger() && fill != value {
			return nil, fmt.Errorf("fill value %v is not a value of %v", value, t)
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

// An Interval is the numbers from Min to Max, both included. It is empty if Min is the greater.
type Interval struct{ Min, Max float64 }

// Contains reports whether x lies in the interval. A nil interval sets no limit.
func (v *Interval) Contains(x float64) bool { return v == nil || v.Min <= x && x <= v.Max }

// DeclareValid rounds a valid range as a user wrote it to the element type. It returns nil if that sets no limit.
func DeclareValid(t Type, v Interval) (*Interval, error) {
	if !(v.Min <= v.Max) {
		return nil, fmt.Errorf("the valid range must go from a minimum to a maximum, not from %v to %v", v.Min, v.Max)
	}
	if t.IsInteger() {
		v = Interval{math.Ceil(v.Min), math.Floor(v.Max)}
	} else {
		v = Interval{t.round(v.Min), t.round(v.Max)}
	}
	if math.IsInf(v.Min, -1) && math.IsInf(v.Max, 1) {
		return nil, nil
	}
	return &v, nil
}
