package codectest

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
)

// CheckValues returns an error for the first decoded value that breaks the rules on the bound and on special values.
// It shares no arithmetic with any codec, and allows no tolerance.
func CheckValues(original, decoded codec.Array, bound float64, fills []float64) error {
	if original.Type != decoded.Type || len(original.Data) != len(decoded.Data) {
		return fmt.Errorf("%v %v decoded to %v %v", original.Shape, original.Type, decoded.Shape, decoded.Type)
	}
	if original.Type == codec.Float32 {
		return checkValues(codec.Values[float32](original), codec.Values[float32](decoded), bound, fills)
	}
	return checkValues(codec.Values[float64](original), codec.Values[float64](decoded), bound, fills)
}

func checkValues[T codec.Float](original, decoded []T, bound float64, fills []float64) error {
	for i := range original {
		x, y := float64(original[i]), float64(decoded[i])
		var fault string
		switch {
		case raw.Bits(original[i]) == raw.Bits(decoded[i]):
			continue
		case math.IsNaN(x) || math.IsInf(x, 0) || slices.Contains(fills, x) || bound == 0:
			fault = "must keep its bits"
		case slices.Contains(fills, y):
			fault = "must not become a fill value"
		case !within(x, y, bound):
			fault = fmt.Sprint("must stay within ", bound)
		default:
			continue
		}
		return fmt.Errorf("value %d %s, but %v (%#x) decoded to %v (%#x)", i, fault, x, raw.Bits(original[i]), y, raw.Bits(decoded[i]))
	}
	return nil
}

// within relies on rounding being monotonic: only a difference that rounds to the bound itself is in doubt.
func within(x, y, bound float64) bool {
	if distance := math.Abs(x - y); distance != bound {
		return distance < bound
	}
	const everyBit = 2200
	exact := new(big.Float).SetPrec(everyBit).Sub(big.NewFloat(x), big.NewFloat(y))
	return exact.Abs(exact).Cmp(big.NewFloat(bound)) <= 0
}
