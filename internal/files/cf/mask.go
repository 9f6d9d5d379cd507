package cf

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/files/cdm"
)

// The attributes that say which points are missing.
var (
	fillAttributes  = []string{"_FillValue", "missing_value"}
	LimitAttributes = []string{"valid_range", "valid_min", "valid_max"}
)

var everything = codec.Interval{Min: math.Inf(-1), Max: math.Inf(1)}

// A mask is the stored numbers that netCDF4-python takes for missing.
type mask struct {
	readAs cdm.Type // the stored type, or its twin for a variable that says _Unsigned
	fills  []float64
	valid  codec.Interval

	// ignored names the attributes that it passes over, since the stored type cannot hold their values.
	// Other readers round them to that type, and mask more.
	ignored []string
}

// ReadAs returns the type of a variable's stored numbers, which is unsigned if it says _Unsigned.
func ReadAs(v cdm.Variable) cdm.Type {
	if strings.EqualFold(v.Attributes.Get("_Unsigned").Text(), "true") {
		return v.Type.Unsigned()
	}
	return v.Type
}

// ValidRange returns the limits that netCDF4-python heeds.
func ValidRange(v cdm.Variable) codec.Interval { return maskOf(v).valid }

func maskOf(v cdm.Variable) mask {
	m := mask{readAs: ReadAs(v), valid: everything}
	used := map[string][]float64{}
	for _, name := range slices.Concat(fillAttributes, LimitAttributes) {
		used[name] = m.numbers(v.Attributes.Get(name).Cast(v.Type))
		if len(used[name]) == 0 {
			m.ignored = append(m.ignored, name)
		}
	}
	m.fills = slices.Concat(used["_FillValue"], used["missing_value"])
	// Bytes have no number to spare, so theirs counts only where the file says that it was written.
	// The default of a signed type is negative, and never equals what is read as unsigned.
	if len(used["_FillValue"]) == 0 && (v.Type.Size() > 1 || !v.NoFill) && m.readAs == v.Type {
		m.fills = append(m.fills, v.Type.DefaultFill().Numbers()...)
	}
	if len(used["valid_range"]) == 2 {
		m.valid = narrowed(m.valid, used["valid_range"], nil, nil)
	} else {
		m.valid = narrowed(m.valid, nil, used["valid_min"], used["valid_max"])
	}
	return m
}

// numbers reads a value of the stored type as the variable's elements are read.
func (m mask) numbers(v cdm.Value) []float64 {
	v.Type = m.readAs
	return v.Numbers()
}

// narrowed applies the values of valid_range, valid_min and valid_max to an interval. A NaN limits nothing.
func narrowed(valid codec.Interval, both, least, most []float64) codec.Interval {
	if len(both) == 2 {
		valid = narrowed(valid, nil, both[:1], both[1:])
	}
	if len(least) == 1 && least[0] > valid.Min {
		valid.Min = least[0]
	}
	if len(most) == 1 && most[0] < valid.Max {
		valid.Max = most[0]
	}
	return valid
}

// otherFills returns the numbers that only other readers take for missing: the attributes that netCDF4-python
// ignores, and an HDF5 dataset's own fill value. Keeping them exact leaves every reader's mask alone.
func (m mask) otherFills(v cdm.Variable) (fills []float64) {
	for _, name := range fillAttributes {
		if slices.Contains(m.ignored, name) {
			fills = append(fills, v.Attributes.Get(name).Numbers()...)
		}
	}
	if v.Fill != nil {
		fills = append(fills, m.numbers(*v.Fill)...)
	}
	if v.Type == cdm.Float {
		return cdm.Float.Of(fills...).Numbers()
	}
	return fills
}

// Keep returns the fill values and the valid range that leave the mask of a variable's stored numbers as it is.
func Keep(v cdm.Variable) ([]float64, *codec.Interval) {
	m := maskOf(v)
	// Whatever lies outside the range is exact. So the narrowest range serves every reader, whichever limits it heeds.
	limit := func(name string) []float64 { return v.Attributes.Get(name).Numbers() }
	stated := narrowed(everything, limit("valid_range"), limit("valid_min"), limit("valid_max"))
	valid := narrowed(m.valid, []float64{stated.Min, stated.Max}, nil, nil)
	if valid.Min > valid.Max {
		valid = m.valid
	}
	if isSignDisputed(v) {
		valid = withOneReading(v.Type, valid, stated)
	}
	return declare(append(m.fills, m.otherFills(v)...), valid)
}

// isSignDisputed reports whether some readers take a variable's integers as signed, and others as unsigned.
// xarray heeds only "true" and "false", netCDF4-python "true" and "True", and the Java library "true" in any case.
func isSignDisputed(v cdm.Variable) bool {
	word := v.Attributes.Get("_Unsigned")
	switch {
	case word.Len() == 0 || !v.Type.IsInteger():
		return false
	case v.Type == v.Type.Unsigned():
		return strings.EqualFold(word.Text(), "false")
	}
	return word.Text() != "true" && !strings.EqualFold(word.Text(), "false")
}

// withOneReading returns the integers of a type that read the same as signed and as unsigned, and lie within each of
// some ranges that is in order. Numbers inside it then stay inside, and the rest are exact.
func withOneReading(t cdm.Type, ranges ...codec.Interval) codec.Interval {
	valid := codec.Interval{Min: 0, Max: math.Ldexp(1, 8*t.Size()-1) - 1}
	for _, l := range ranges {
		if l.Min <= l.Max {
			valid = narrowed(valid, []float64{l.Min, l.Max}, nil, nil)
		}
	}
	if valid.Min > valid.Max {
		return codec.Interval{}
	}
	return valid
}

// KeepAsStored is [Keep] for a codec that sees the variable's own type, and knows nothing of _Unsigned.
func KeepAsStored(v cdm.Variable) ([]float64, *codec.Interval) {
	fills, valid := Keep(v)
	if ReadAs(v) != v.Type {
		valid = new(withOneReading(v.Type, *cmp.Or(valid, &everything)))
	}
	if valid != nil && v.Type.IsInteger() {
		valid = &codec.Interval{Min: math.Ceil(valid.Min), Max: math.Floor(valid.Max)}
	}
	return HeldBy(v.Type, fills), valid
}

// HeldBy returns the numbers that a type can hold. An attribute may name others.
func HeldBy(t cdm.Type, numbers []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(numbers), func(x float64) bool {
		return t.IsInteger() && cdm.Double.Of(x).Cast(t).Len() == 0
	})
}

// declare leaves out what the codecs need not be told.
func declare(all []float64, valid codec.Interval) (fills []float64, _ *codec.Interval) {
	for _, fill := range all {
		if !math.IsNaN(fill) && !math.IsInf(fill, 0) && !slices.Contains(fills, fill) {
			fills = append(fills, fill)
		}
	}
	// With limits in the wrong order, every point reads as missing whatever its value, and none need be exact.
	if valid == everything || valid.Min > valid.Max {
		return fills, nil
	}
	if len(fills) >= wire.MaxDeclaredFills {
		fills = slices.DeleteFunc(fills, func(fill float64) bool { return !valid.Contains(fill) })
	}
	return fills, &valid
}
