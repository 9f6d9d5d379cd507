// Package element converts the narrow element types, which are the integers and the floats of 16 bits.
package element

import (
	"math"

	"github.com/gosz/gosz/internal/base/raw"
)

// A Format is a type of integer, or of float with 16 bits.
type Format struct {
	Size     int  // in bytes
	Signed   bool // for an integer
	Fraction int  // the bits of a float's fraction, and zero for an integer
}

// The formats of floats.
var (
	Half   = Format{Size: 2, Fraction: 10}
	BFloat = Format{Size: 2, Fraction: 7}
)

// Formats has each narrow type, by its name.
var Formats = map[string]Format{
	"f16": Half, "bf16": BFloat, "i8": {Size: 1, Signed: true}, "u8": {Size: 1},
	"i16": {Size: 2, Signed: true}, "u16": {Size: 2}, "i32": {Size: 4, Signed: true}, "u32": {Size: 4},
}

// SignBit is that of a float.
const SignBit = 0x8000

// WideSize returns the bytes in the smallest float that holds each of the format's values.
func (f Format) WideSize() int { return max(4, 2*f.Size) }

// Infinity returns the bits of a float's infinity.
func (f Format) Infinity() uint32 { return (SignBit - 1) >> f.Fraction << f.Fraction }

// Ordinals returns the least and the greatest ordinal. An integer is its own ordinal, and a finite float's is how many
// steps it lies from zero.
func (f Format) Ordinals() (least, greatest int64) {
	switch {
	case f.Fraction != 0:
		return 1 - int64(f.Infinity()), int64(f.Infinity()) - 1
	case f.Signed:
		return -1 << (8*f.Size - 1), 1<<(8*f.Size-1) - 1
	}
	return 0, 1<<(8*f.Size) - 1
}

// BitsAt returns the bits of the value that has an ordinal, in the low part of a word.
func (f Format) BitsAt(ordinal int64) uint32 {
	if f.Fraction == 0 {
		return uint32(ordinal)
	}
	sign := ordinal >> 63
	return uint32((ordinal^sign)-sign) | uint32(sign&SignBit)
}

// OrdinalOf is the inverse of BitsAt.
func (f Format) OrdinalOf(bits uint32) int64 {
	switch spare := 64 - 8*f.Size; {
	case f.Fraction != 0 && bits&SignBit != 0:
		return -int64(bits % SignBit)
	case f.Signed:
		return int64(bits) << spare >> spare
	default:
		return int64(uint64(bits) << spare >> spare)
	}
}

// Value returns the value that has the given bits.
func (f Format) Value(bits uint32) float64 {
	switch f.Fraction {
	case Half.Fraction:
		return float64(widenHalf(uint16(bits)))
	case BFloat.Fraction:
		return float64(widenBFloat(uint16(bits)))
	}
	return float64(f.OrdinalOf(bits))
}

// Nearest returns the bits of the value nearest to x, with ties to even. Integers saturate, and take NaN for zero.
func (f Format) Nearest(x float64) uint32 {
	if f.Fraction == 0 {
		if math.IsNaN(x) {
			return 0
		}
		least, greatest := f.Ordinals()
		return f.BitsAt(int64(math.RoundToEven(min(max(x, float64(least)), float64(greatest)))))
	}
	sign, size := uint32(math.Float64bits(x)>>48)&SignBit, math.Abs(x)
	if math.IsNaN(x) {
		return sign | f.Infinity() | 1<<(f.Fraction-1)
	}
	// Rounding to odd first keeps the second rounding from meeting a false tie.
	bits := math.Float32bits(float32(size))
	if near := float64(math.Float32frombits(bits)); near > size {
		bits = (bits - 1) | 1
	} else if near < size {
		bits |= 1
	}
	return sign | min(f.Round(math.Float32frombits(bits)), f.Infinity())
}

// A float32's exponent has this much more bias than a half's.
const halfBias = 112 << 23

// Round returns the bits of the float nearest to x, which must not be negative. They go on past infinity's.
func (f Format) Round(x float32) uint32 {
	bits := math.Float32bits(x)
	if f.Fraction == BFloat.Fraction {
		return (bits + 0x7fff + bits>>16&1) >> 16
	}
	if x < 0x1p-14 {
		// The last place of a half's subnormal is that of 0.5 in a float32.
		return math.Float32bits(x+0.5) - math.Float32bits(0.5)
	}
	return (bits - halfBias + 0xfff + bits>>13&1) >> 13
}

func widenBFloat(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

func widenHalf(bits uint16) float32 {
	magnitude := uint32(bits % SignBit)
	wide := magnitude<<13 + halfBias
	if magnitude < 0x400 {
		wide = math.Float32bits(float32(magnitude) * 0x1p-24)
	} else if magnitude >= 0x7c00 {
		wide += halfBias
	}
	return math.Float32frombits(wide | uint32(bits&SignBit)<<16)
}

// Widen sets the start of dst to the values of src, as floats of [Format.WideSize]. A NaN keeps its payload.
func (f Format) Widen(dst, src []byte) {
	singles := raw.View[float32](dst)
	switch f {
	case Half:
		for i, bits := range raw.View[uint16](src) {
			singles[i] = widenHalf(bits)
		}
	case BFloat:
		for i, bits := range raw.View[uint16](src) {
			singles[i] = widenBFloat(bits)
		}
	case Format{Size: 1, Signed: true}:
		convert(singles, raw.View[int8](src))
	case Format{Size: 1}:
		convert(singles, src)
	case Format{Size: 2, Signed: true}:
		convert(singles, raw.View[int16](src))
	case Format{Size: 2}:
		convert(singles, raw.View[uint16](src))
	case Format{Size: 4, Signed: true}:
		convert(raw.View[float64](dst), raw.View[int32](src))
	default:
		convert(raw.View[float64](dst), raw.View[uint32](src))
	}
}

func convert[T float32 | float64, I int8 | uint8 | int16 | uint16 | int32 | uint32](dst []T, src []I) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = T(x)
	}
}
