package bench

import (
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/survey"
)

// Quality says how far a decoded array is from its original. NaN, infinities and fill values count only as violations.
type Quality struct {
	MaxError          float64
	MaxErrorOverBound float64
	PSNR              float64 // in dB, against the range of the ordinary values; +Inf when there is no error

	// Violations counts the values that are past the bound, the special values that changed,
	// and the ordinary values that became special. There is no tolerance.
	Violations int
}

// Compare measures decoded against original, for an absolute bound.
func Compare(original, decoded codec.Array, bound float64, fills []float64) (Quality, error) {
	if original.Type != decoded.Type || len(original.Data) != len(decoded.Data) {
		return Quality{}, fmt.Errorf("%w: cannot compare %v %v with %v %v",
			codec.ErrMismatch, original.Shape, original.Type, decoded.Shape, decoded.Type)
	}
	// Errors are summed in units of half the range, so that no square overflows or vanishes.
	found := survey.Of(original, fills, false)
	unit := found.Max/2 - found.Min/2
	var t tally
	if original.Type == codec.Float32 {
		t = compare(codec.Values[float32](original), codec.Values[float32](decoded), bound, unit, fills)
	} else {
		t = compare(codec.Values[float64](original), codec.Values[float64](decoded), bound, unit, fills)
	}
	q := Quality{MaxError: t.largest, PSNR: math.Inf(1), Violations: t.violations}
	if t.largest > 0 {
		q.MaxErrorOverBound = t.largest / bound
		q.PSNR = -10 * math.Log10(t.squares/float64(t.ordinary)/4)
	}
	return q, nil
}

type tally struct {
	largest, squares     float64
	ordinary, violations int
}

func compare[T codec.Float](original, decoded []T, bound, unit float64, fills []float64) (total tally) {
	const step = 1 << 18
	special := func(x float64) bool { return x-x != 0 || slices.Contains(fills, x) }
	parts := make([]tally, parallel.Count(len(original), step))
	parallel.Each(len(original), step, func(start, end int) {
		var t tally
		for i := start; i < end; i++ {
			x, y := float64(original[i]), float64(decoded[i])
			if special(x) || special(y) {
				if raw.Bits(original[i]) != raw.Bits(decoded[i]) {
					t.violations++
				}
				continue
			}
			t.ordinary++
			if distance := math.Abs(x - y); distance > 0 {
				t.largest = max(t.largest, distance)
				t.squares += (distance / unit) * (distance / unit)
				if distance > bound || distance == bound && roundedDown(max(x, y), min(x, y)) {
					t.violations++
				}
			}
		}
		parts[start/step] = t
	})
	for _, t := range parts {
		total = tally{max(total.largest, t.largest), total.squares + t.squares, total.ordinary + t.ordinary, total.violations + t.violations}
	}
	return total
}

// roundedDown reports whether high − low exceeds its rounded value.
func roundedDown(high, low float64) bool {
	difference := high - low
	part := difference - high
	return (high-(difference-part))-(low+part) > 0
}
