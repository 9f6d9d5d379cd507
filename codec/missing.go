package codec

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/corrections"
	"github.com/gosz/gosz/internal/frame/pointwise"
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

var noRange = Interval{math.Inf(1), math.Inf(-1)}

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

// ownFills returns the fill values that a frame must list. The conventional codes go without saying, unless the
// payload holds numbers.
func (j Job) ownFills() []float64 {
	if j.numbering != nil {
		return j.Fills
	}
	return slices.DeleteFunc(slices.Clone(j.Fills), func(x float64) bool { return IsMissingCode(j.Type, x) })
}

// impliedFills returns the conventional codes, unless the payload holds numbers.
func (j Job) impliedFills() []float64 {
	if j.numbering != nil {
		return nil
	}
	return j.Type.MissingCodes()
}

// NeedsHost reports whether the job keeps more values than fill values can cover: all those outside a valid range, or
// over eight for a point-wise bound. Its frames then have corrections, which only the CPU makes.
func (j Job) NeedsHost() bool {
	return j.Valid != nil || j.Bound.Mode == Pointwise && len(j.ownFills()) > pointwise.MaxFills
}

// maxFlags is the most values outside a valid range that become fill values. Each costs time wherever it occurs.
const maxFlags = 12

// withFlagsAsFills replaces the valid range with the values of src that lie outside it, if they are few.
// Most often they are a handful of flags, such as for land and coast.
func (j Job) withFlagsAsFills(src Array) Job {
	if j.Valid == nil {
		return j
	}
	flags, ok := j.flagsIn(src)
	if ok && len(j.Fills)+len(flags) < MaxFills {
		j.Fills, j.Valid = slices.Concat(j.Fills, flags), nil
	}
	return j
}

func (j Job) flagsIn(src Array) ([]float64, bool) {
	src = src.Widened()
	if src.Type == Float32 {
		return missing.Outside(Values[float32](src), j.Valid.Min, j.Valid.Max, j.Fills, maxFlags)
	}
	return missing.Outside(Values[float64](src), j.Valid.Min, j.Valid.Max, j.Fills, maxFlags)
}

// hideMissing returns a job that has neither fill values nor a valid range, a copy of src with NaN in place of the
// values that those covered, and the corrections that bring them back.
func (j Job) hideMissing(src Array) (plain Job, hidden Array, list []byte, err error) {
	fills := missing.NewFills[float64](j.Fills)
	isMissing := func(i int) bool {
		x := src.At(i)
		return x-x == 0 && (!j.Valid.Contains(x) || fills.Has(x))
	}
	hidden = Array{src.Type, src.Shape, slices.Clone(src.Data)}
	for i := range src.Shape.Len() {
		if isMissing(i) {
			hidden.Set(i, math.NaN())
		}
	}
	list, err = corrections.Append(nil, src.Data, src.Type.Size(), isMissing)
	plain = j
	plain.Valid = nil
	if plain.NeedsHost() {
		plain.Fills = nil
	}
	return plain, hidden, list, err
}

// codesNear returns the conventional codes that some value of a could equal, or decode to within the bound.
func codesNear(a Array, bound float64) []float64 {
	var low, high float64
	if a.Type == Float32 {
		least, greatest := missing.Extremes(Values[float32](a))
		low, high = float64(least), float64(greatest)
	} else {
		low, high = missing.Extremes(Values[float64](a))
	}
	return missing.Fills[float64](missing.Codes(a.Type.Size())).Between(low-bound, high+bound)
}

// rangeVisitor widens *found to take in the ordinary values.
func rangeVisitor(t Type, found *Interval, fills []float64) *Visitor {
	if t == Float32 {
		return rangeVisitorOf(found, missing.NewFills[float32](fills))
	}
	return rangeVisitorOf(found, missing.NewFills[float64](fills))
}

func rangeVisitorOf[T Float](found *Interval, fills missing.Fills[T]) *Visitor {
	var mu sync.Mutex
	return NewVisitor(func() (func([]byte), func()) {
		mu.Lock()
		defer mu.Unlock()
		low, high := T(found.Min), T(found.Max)
		visit := func(data []byte) { low, high = fills.Widen(low, high, raw.View[T](data)) }
		return visit, func() {
			mu.Lock()
			defer mu.Unlock()
			*found = Interval{min(found.Min, float64(low)), max(found.Max, float64(high))}
		}
	})
}

// Clamp moves each ordinary value of a decoded array that the bound has taken outside the originals' range to the
// nearer end. A frame of format 2 does so by itself; in format 1 only the archive knows the range.
func Clamp(a Array, within Interval, bound Bound, fills []float64) {
	clampVisitor(a.Type, within, bound, fills).unlessTaken(a)
}

// clampVisitor returns the work of [Clamp], or nil if the range is empty. The bound is absolute or point-wise.
func clampVisitor(t Type, within Interval, bound Bound, fills []float64) *Visitor {
	if !(within.Min <= within.Max) {
		return nil
	}
	if t == Float32 {
		return clampVisitorOf(within, bound, missing.NewFills[float32](fills))
	}
	return clampVisitorOf(within, bound, missing.NewFills[float64](fills))
}

func clampVisitorOf[T Float](within Interval, bound Bound, fills missing.Fills[T]) *Visitor {
	lowError, highError := bound.Value, bound.Value
	if bound.Mode == Pointwise {
		share := min(bound.Value, 1)
		lowError, highError = share*math.Abs(within.Min), share*math.Abs(within.Max)
	}
	clamp := missing.NewClamp(within.Min, within.Max, lowError, highError, fills)
	visit := func(data []byte) { clamp.Apply(raw.View[T](data)) }
	return NewVisitor(func() (func([]byte), func()) { return visit, func() {} })
}
