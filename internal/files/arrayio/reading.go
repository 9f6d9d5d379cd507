package arrayio

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/gosz/gosz/codec"
)

// A reading sums the bits that it takes to describe the values of one byte order, as floats and as integers.
// The costs are those of a rough model of measured and simulated data. They need only tell it from noise.
type reading struct {
	width, precision       int        // of the type, in bits
	narrow                 codec.Type // zero for float32 and float64; floatCost is then that of this type
	floatCost, integerCost float64
	largeIntegers          int // those that are neither subnormals nor NaNs as floats

	lastInteger  int64
	lastFloat    uint64 // that was finite and not zero
	lastExponent int
}

func (r *reading) add(word uint64) {
	if r.narrow != 0 {
		r.addNarrow(word)
		return
	}
	x, integer := math.Float64frombits(word), int64(word)
	if r.width == 32 {
		x, integer = float64(math.Float32frombits(uint32(word))), int64(int32(word))
	}
	r.addInteger(integer)

	const specialCost, signCost = 5, 1
	isPlainNaN := math.IsNaN(x) && bits.TrailingZeros64(word) == r.precision-2
	switch {
	case x == 0 || math.IsInf(x, 0) || isPlainNaN:
		r.floatCost += specialCost
	case math.IsNaN(x):
		r.floatCost += float64(r.width + specialCost) // A NaN with a payload is rarer than any number.
	default:
		_, exponent := math.Frexp(x)
		r.floatCost += signCost + r.exponentCost(exponent) + r.significandCost(x, word)
		r.lastFloat, r.lastExponent = word, exponent
	}
}

// addNarrow charges for the digits of the step from the last integer, or from the last magnitude of a 16-bit float.
func (r *reading) addNarrow(word uint64) {
	unused := 64 - r.width
	if !r.narrow.IsInteger() {
		word &^= 1 << 15
		// The swapped form of a round number is tiny, and its steps are small too.
		if word < 1<<8 {
			r.floatCost += float64(r.width)
		}
	}
	step := int64(word-r.lastFloat) << unused >> unused
	r.floatCost += float64(bits.Len64(magnitude(step)))
	r.lastFloat = word
}

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

// addInteger charges for a length, and then for the digits of the integer or of its step from the last one.
func (r *reading) addInteger(integer int64) {
	const lengthCost, stepCost, limitCost = 4, 2, 8
	if magnitude(integer) >= 1<<(r.width-1)-2 {
		r.integerCost += limitCost // The limits of the type serve as fill values.
		return
	}
	length := bits.Len64(magnitude(integer))
	if length < r.precision {
		length = min(length, stepCost+bits.Len64(magnitude(integer-r.lastInteger)))
	} else {
		r.largeIntegers++ // Its steps prove nothing, since a smooth field of floats has small ones too.
	}
	r.integerCost += float64(lengthCost + length)
	r.lastInteger = integer
}

// exponentCost is low for an exponent that is near the last one, or else near zero.
func (r *reading) exponentCost(exponent int) float64 {
	size, step := math.Abs(float64(exponent)), math.Abs(float64(exponent-r.lastExponent))
	chance := 8 / ((16 + size) * (16 + size))
	if r.lastFloat == 0 {
		return -math.Log2(chance)
	}
	chance = 0.2*chance + 0.35/((1+step)*(1+step))
	// An extreme exponent stays suspect however steady it is, since that is what a constant low byte turns into.
	return -math.Log2(chance) + min(size/32, 4)
}

// significandCost is low for a number that has few binary digits, as whole numbers do, or few decimal ones.
func (r *reading) significandCost(x float64, word uint64) float64 {
	const choiceCost, countCost = 1, 4 // to say which form is used, and how many digits it has

	// One power of two holds about 0.27 × 10ⁿ numbers of n decimal digits.
	digits, _, _ := bytes.Cut(strconv.AppendFloat(nil, math.Abs(x), 'e', -1, r.width), []byte("e"))
	decimal := float64(max(len(digits)-1, 1))*math.Log2(10) + math.Log2(0.27)

	stored := r.precision - 1
	if unsigned := word &^ (1 << (r.width - 1)); unsigned < 1<<stored {
		// A subnormal has fewer bits. Zeros at their end are no merit, since a swapped integer has those too.
		return min(float64(bits.Len64(unsigned)), choiceCost+countCost+decimal)
	}

	// Bit grooming fills the low bits with ones as often as with zeros.
	binary := stored - min(max(bits.TrailingZeros64(word), bits.TrailingZeros64(^word)), stored)

	// Values unpacked from GRIB share their low byte as well as their high one, so either end could be the exponent.
	// Then only the bytes between tell the order, by how few of their bits change from one value to the next.
	if changed := word ^ r.lastFloat; changed&0xff == 0 && changed>>(r.width-8) == 0 {
		step := magnitude(int64(word - r.lastFloat))
		binary = min(binary, bits.Len64(step)-bits.TrailingZeros64(step))
	}

	return choiceCost + min(float64(stored), countCost+float64(binary), countCost+decimal)
}
