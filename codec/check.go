package codec

import (
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// CheckFrame decodes a frame that the job made of src, and returns an error for the first value that breaks the
// contract. It does nothing for a codec that has opted out, by [Info.Unchecked].
func (j Job) CheckFrame(data []byte, src Array) error {
	info := j.Codec.Info()
	if info.Unchecked {
		return nil
	}
	decoded := NewArray(src.Type, src.Shape)
	err := DecodeFrame(decoded, data, func(string) (Codec, error) { return j.Codec, nil })
	if err != nil {
		// The cause is the codec, so the error must not read as damaged data.
		return fmt.Errorf("codec %s is faulty: it cannot decode what it encoded: %s", info.Name, err.Error())
	}
	fills := slices.Concat(src.Type.MissingCodes(), j.Fills)
	if src.Type.IsComplex() {
		j.Bound = j.ofParts().Bound
	}
	src, decoded = src.Widened(), decoded.Widened()
	if src.Type == Float32 {
		err = checkValues(Values[float32](src), Values[float32](decoded), j.Bound, missing.NewFills[float32](fills))
	} else {
		err = checkValues(Values[float64](src), Values[float64](decoded), j.Bound, missing.NewFills[float64](fills))
	}
	if err != nil {
		return fmt.Errorf("codec %s is faulty: %w", info.Name, err)
	}
	return nil
}

func checkValues[T Float](original, decoded []T, bound Bound, fills missing.Fills[T]) error {
	return parallel.Ranges(len(original), 1<<12, func(start, end int) error {
		low, high := missing.Extremes(decoded[start:end])
		near := slices.Concat(fills.Near(original[start:end], 0), fills.Between(low, high))
		slices.Sort(near)
		for i := start; i < end; i++ {
			x, y := original[i], decoded[i]
			if raw.Bits(x) == raw.Bits(y) {
				continue
			}
			if !near.IsOrdinary(x) || !near.IsOrdinary(y) {
				return fmt.Errorf("value %d decodes from %v to %v, but NaN, infinities and fill values must "+
					"keep their bits, and no other value may become one", i, x, y)
			}
			if !bound.Holds(float64(x), float64(y)) {
				return fmt.Errorf("value %d decodes from %v to %v, an error of %.3g at the bound %v",
					i, x, y, math.Abs(float64(x)-float64(y)), bound)
			}
		}
		return nil
	})
}
