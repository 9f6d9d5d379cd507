package codectest

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
)

// CheckValues returns an error for the first decoded value that breaks the rules on the bound and on special values.
// It shares no arithmetic with any codec, and allows no tolerance.
func CheckValues(original, decoded codec.Array, bound float64, fills []float64) error {
	if original.Type != decoded.Type || len(original.Data) != len(decoded.Data) {
		return fmt.Errorf("%v %v decoded to %v %v", original.Shape, original.Type, decoded.Shape, decoded.Type)
	}
	t := original.Type
	original, decoded = original.Widened(), decoded.Widened()
	isFill := func(x float64) bool { return slices.Contains(fills, x) || t.IsMissingCode(x) }
	var err error
	if original.Type == codec.Float32 {
		err = checkValues(codec.Values[float32](original), codec.Values[float32](decoded), bound, isFill)
	} else {
		err = checkValues(codec.Values[float64](original), codec.Values[float64](decoded), bound, isFill)
	}
	if err != nil || !t.IsComplex() {
		return err
	}
	return checkModuli(original, decoded, bound)
}

// checkModuli takes the parts of complex values, of which those that are not finite have kept their bits.
func checkModuli(original, decoded codec.Array, bound float64) error {
	square := func(x, y float64) *big.Float {
		miss := new(big.Float).SetPrec(2 * everyBit)
		if x-x != 0 {
			return miss
		}
		return miss.Mul(miss.Sub(big.NewFloat(x), big.NewFloat(y)), miss)
	}
	limit := square(bound, 0)
	for i := 0; i < original.Shape.Len(); i += 2 {
		sum := square(original.At(i), decoded.At(i))
		if sum.Add(sum, square(original.At(i+1), decoded.At(i+1))).Cmp(limit) > 0 {
			return fmt.Errorf("value %d must stay within %v, but %v decoded to %v", i/2, bound,
				complex(original.At(i), original.At(i+1)), complex(decoded.At(i), decoded.At(i+1)))
		}
	}
	return nil
}

func checkValues[T codec.Float](original, decoded []T, bound float64, isFill func(float64) bool) error {
	for i := range original {
		x, y := float64(original[i]), float64(decoded[i])
		var fault string
		switch {
		case raw.Bits(original[i]) == raw.Bits(decoded[i]):
			continue
		case math.IsNaN(x) || math.IsInf(x, 0) || isFill(x) || bound == 0:
			fault = "must keep its bits"
		case isFill(y):
			fault = "must not become a fill value"
		case !within(x, y, bound):
			fault = fmt.Sprint("must stay within ", bound)
		default:
			continue
		}
		return fmt.Errorf("value %d %s, but %v (%#x) decoded to %v (%#x)", i, fault, x, raw.Bits(original[i]), y,
			raw.Bits(decoded[i]))
	}
	return nil
}

// everyBit is the precision at which a difference of two float64 is exact.
const everyBit = 2200

// within relies on rounding being monotonic: only a difference that rounds to the bound itself is in doubt.
func within(x, y, bound float64) bool {
	if distance := math.Abs(x - y); distance != bound {
		return distance < bound
	}
	exact := new(big.Float).SetPrec(everyBit).Sub(big.NewFloat(x), big.NewFloat(y))
	return exact.Abs(exact).Cmp(big.NewFloat(bound)) <= 0
}

// CheckPointwise is [CheckValues] for a point-wise relative bound, under which zeros and signs are exact too.
func CheckPointwise(original, decoded codec.Array, bound float64, fills []float64) error {
	if err := CheckValues(original, decoded, math.MaxFloat64, fills); err != nil {
		return err
	}
	original, decoded = original.Widened(), decoded.Widened()
	for i := range len(original.Data) / original.Type.Size() {
		x, y := original.At(i), decoded.At(i)
		if x != x || math.IsInf(x, 0) {
			continue
		}
		exact := func(x float64) *big.Float { return new(big.Float).SetPrec(everyBit).SetFloat64(x) }
		miss, limit := exact(x), exact(math.Abs(x))
		if math.Signbit(x) != math.Signbit(y) ||
			miss.Abs(miss.Sub(miss, exact(y))).Cmp(limit.Mul(limit, exact(bound))) > 0 {
			return fmt.Errorf("value %d must keep its sign and stay within %v of itself, but %v decoded to %v", i,
				bound, x, y)
		}
	}
	return nil
}
