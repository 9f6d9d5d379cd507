package frame

import (
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// Check decodes a frame that a job made of src, and returns an error for the first value that breaks the
// contract. It does nothing for a codec that has opted out, by [codec.Info.Unchecked].
func Check(job codec.Job, data []byte, src codec.Array) error {
	info := job.Codec.Info()
	if info.Unchecked {
		return nil
	}
	decoded := codec.NewArray(src.Type, src.Shape)
	err := Decode(decoded, data, Only(job.Codec))
	if err != nil {
		// The cause is the codec, so the error must not read as damaged data.
		return fmt.Errorf("codec %s is faulty: it cannot decode what it encoded: %s", info.Name, err.Error())
	}
	fills := slices.Concat(src.Type.MissingCodes(), job.Fills)
	if src.Type.IsComplex() {
		job.Bound = partBound(job.Bound)
	}
	src, decoded = src.Widened(), decoded.Widened()
	if src.Type == codec.Float32 {
		err = checkValues[float32](src, decoded, job.Bound, fills)
	} else {
		err = checkValues[float64](src, decoded, job.Bound, fills)
	}
	if err != nil {
		return fmt.Errorf("codec %s is faulty: %w", info.Name, err)
	}
	return nil
}

func checkValues[T codec.Float](src, dst codec.Array, bound codec.Bound, kept []float64) error {
	original, decoded, fills := codec.Values[T](src), codec.Values[T](dst), missing.NewFills[T](kept)
	const runLen = 1 << 12 // is short enough for its range to rule out nearly all fill values
	return parallel.Ranges(len(original), runLen, func(start, end int) error {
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
