package filter

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
)

// A decimal is digits times ten to the power of −places, which a user can type as two words.
type decimal struct {
	digits uint32
	places int32
}

// The digits that the parameters hold of an absolute bound or a floor, and of a point-wise bound.
const boundDigits, shareDigits = 9, 5

// Bound rounds a bound down to what the parameters hold. A program that encodes chunks itself must quantize as the
// filter will, or rewriting one would lose more.
func Bound(bound codec.Bound) codec.Bound {
	if !takes(bound) {
		return bound
	}
	return newRequest(0, bound).asBound()
}

// takes is true of the bounds that need no range.
func takes(b codec.Bound) bool { return b.Mode <= codec.Absolute || b.Mode == codec.Pointwise }

// decimalOf rounds down to so many digits.
func decimalOf(x float64, most int) decimal {
	text, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(power) // FormatFloat wrote it, and the digits too.
	// A whole number keeps its zeros, since a negative count of places is hard to type as an unsigned word.
	text = strings.Replace(text, ".", "", 1)
	text += strings.Repeat("0", max(exponent+1-len(text), 0))
	text = text[:min(len(text), most)]
	digits, _ := strconv.Atoi(text)
	return decimal{uint32(digits), int32(len(text) - 1 - exponent)}
}

// value rounds once, where arithmetic with a power of ten would round twice. It is infinite if it is too large.
func (d decimal) value() float64 {
	x, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", d.digits, -int64(d.places)), 64)
	return x
}
