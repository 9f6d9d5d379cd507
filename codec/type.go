package codec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/base/element"
	"github.com/gosz/gosz/internal/base/missing"
)

// Float is the element types that a codec sees. Arrays of the others reach it as floats.
type Float interface{ ~float32 | ~float64 }

// Element is the set of all element types.
type Element interface {
	Float | ~complex64 | ~complex128 | ~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32
}

type (
	// F16 holds the bits of an IEEE 754 half-precision float. [Array.At] and [Array.Set] convert it.
	F16 uint16
	// BF16 holds the bits of a bfloat16, which are the upper half of a float32's.
	BF16 uint16
)

// A Type is an element type. Its value is the code that frames and archives store, and says nothing of its size.
type Type uint8

// The element types.
const (
	Float32    Type = 4
	Float64    Type = 8
	Float16    Type = 16
	BFloat16   Type = 17
	Complex64  Type = 18
	Complex128 Type = 19
	Int8       Type = 20
	Uint8      Type = 21
	Int16      Type = 22
	Uint16     Type = 23
	Int32      Type = 24
	Uint32     Type = 25
)

// types describes each type by its code. A code that no type has is left empty.
var types = [256]struct {
	name      string
	spellings []string
	size      int
	wide      Type
	format    element.Format // zero for a type that is made of float32 or float64
}{
	Float32:    {name: "f32", spellings: []string{"float32", "fp32", "single"}, size: 4, wide: Float32},
	Float64:    {name: "f64", spellings: []string{"float64", "fp64", "double"}, size: 8, wide: Float64},
	Complex64:  {name: "c64", spellings: []string{"complex64"}, size: 8, wide: Float32},
	Complex128: {name: "c128", spellings: []string{"complex128"}, size: 16, wide: Float64},
	Float16:    {"f16", []string{"float16", "fp16", "half"}, 2, Float32, element.Formats["f16"]},
	BFloat16:   {"bf16", []string{"bfloat16"}, 2, Float32, element.Formats["bf16"]},
	Int8:       {"i8", []string{"int8"}, 1, Float32, element.Formats["i8"]},
	Uint8:      {"u8", []string{"uint8"}, 1, Float32, element.Formats["u8"]},
	Int16:      {"i16", []string{"int16"}, 2, Float32, element.Formats["i16"]},
	Uint16:     {"u16", []string{"uint16"}, 2, Float32, element.Formats["u16"]},
	Int32:      {"i32", []string{"int32"}, 4, Float64, element.Formats["i32"]},
	Uint32:     {"u32", []string{"uint32"}, 4, Float64, element.Formats["u32"]},
}

// Types returns all the element types.
func Types() []Type {
	return []Type{Float32, Float64, Float16, BFloat16, Complex64, Complex128, Int8, Uint8, Int16, Uint16, Int32, Uint32}
}

var typeOfKind = [...]Type{
	reflect.Float32: Float32, reflect.Float64: Float64, reflect.Complex64: Complex64, reflect.Complex128: Complex128,
	reflect.Int8: Int8, reflect.Uint8: Uint8, reflect.Int16: Int16, reflect.Uint16: Uint16,
	reflect.Int32: Int32, reflect.Uint32: Uint32,
}

// TypeOf returns the Type that stands for T.
func TypeOf[T Element]() Type {
	switch any(T(0)).(type) {
	case F16:
		return Float16
	case BF16:
		return BFloat16
	}
	return typeOfKind[reflect.TypeFor[T]().Kind()]
}

const typeNames = "f32, f64, f16, bf16, c64, c128, i8, u8, i16, u16, i32 or u32"

// ParseType reads a name such as "f32", "bf16", "c64" or "u8", or a longer spelling such as "float32" or "double", in
// any letter case. The number in a name counts bits.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	for _, t := range Types() {
		if name == t.String() || slices.Contains(types[t].spellings, name) {
			return t, nil
		}
	}
	if slices.Contains([]string{"i64", "u64", "int64", "uint64"}, name) {
		return 0, fmt.Errorf("%s is an integer type of 64 bits, and the widest that can be compressed has 32", text)
	}
	return 0, fmt.Errorf("unknown element type %q: use %s", text, typeNames)
}

// Size returns the bytes in one element.
func (t Type) Size() int { return types[t].size }

// Wide returns the smaller of [Float32] and [Float64] that holds every value of t, or every part of a complex one.
func (t Type) Wide() Type { return types[t].wide }

// IsInteger reports whether t is a signed or an unsigned integer.
func (t Type) IsInteger() bool { return t.isNarrow() && types[t].format.Fraction == 0 }

// IsComplex reports whether each element is a real part and then an imaginary one.
func (t Type) IsComplex() bool { return t == Complex64 || t == Complex128 }

func (t Type) isNarrow() bool { return types[t].format.Size != 0 }

// Check returns an error unless t is one of the element types.
func (t Type) Check() error {
	if t.Size() == 0 {
		return fmt.Errorf("no element type has the code %d", uint8(t))
	}
	return nil
}

func (t Type) String() string { return cmp.Or(types[t].name, "no type") }

// MarshalText writes the type as [ParseType] reads it.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Round returns the value of the type that is nearest to x.
func (t Type) Round(x float64) float64 {
	if format := types[t].format; t.isNarrow() {
		return format.Value(format.Nearest(x))
	} else if t.Wide() == Float32 {
		return float64(float32(x))
	}
	return x
}

// IsMissingCode reports whether x is one of the codes that programs conventionally write for missing data, such as
// −999 or 9.96921e36. Every codec keeps those exactly, declared or not, and decodes no other value to one.
func (t Type) IsMissingCode(x float64) bool {
	_, found := slices.BinarySearch(t.MissingCodes(), x)
	return found
}

// MissingCodes returns the values for which [Type.IsMissingCode] holds, sorted. The caller must not modify them.
func (t Type) MissingCodes() []float64 {
	if t.isNarrow() {
		return narrowCodes[t]
	}
	return missing.Codes(t.Wide().Size())
}

// narrowCodes has the conventional codes that each narrow type holds exactly. Among so few values, −99 and 999 are
// far more often data.
var narrowCodes = func() (codes [len(types)][]float64) {
	for _, t := range Types() {
		for _, code := range missing.Codes(8) {
			if t.isNarrow() && t.Round(code) == code && code != -99 && code != 999 {
				codes[t] = append(codes[t], code)
			}
		}
		codes[t] = slices.Clip(codes[t])
	}
	return codes
}()
