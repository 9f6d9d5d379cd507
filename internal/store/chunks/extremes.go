package chunks

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/analysis"
)

// analyseForExtremes is [compression.analyse] for [Config.ExactExtremes]. It makes the extremes fill values, and keeps
// the zeros that pad the array out of its range.
func (c *compression) analyseForExtremes(a codec.Array, resident int) (analysis.Report, error) {
	declared := len(c.job.Fills)
	hasPadding := !slices.Contains(c.job.Fills, 0) && c.job.Valid.Contains(0) && isPadded(a)
	if hasPadding {
		c.job.Fills = append(slices.Clip(c.job.Fills), 0)
	}
	found, err := c.analyse(a, resident)
	// As a fill value, zero makes exceptions of all near it. So it stays one only where it stands apart anyway.
	gap := max(found.Min, -found.Max)
	if hasPadding && gap <= max(found.Max-found.Min, found.Resolve(c.job.Bound)) {
		found.Fills = slices.Delete(found.Fills, declared, declared+1)
		c.keepZeros()
		if gap > 0 {
			// Only the frames have this range. It puts the zeros aside, and clamps what would have decoded to zero.
			c.job.Valid = &codec.Interval{Min: found.Min, Max: found.Max}
		}
	}
	for _, extreme := range []float64{found.Min, found.Max} {
		if extreme == 0 {
			c.keepZeros()
		} else if !math.IsInf(extreme, 0) && !slices.Contains(found.Fills, extreme) {
			found.Fills = append(found.Fills, extreme)
		}
	}
	return found, err
}

func (c *compression) keepZeros() { c.job.ExactZeros, c.header.ExactZeros = true, true }

// isPadded reports whether an array has zeros, and only at the ends of its rows or as whole rows. A store leaves them
// so in a chunk that passes the array's edge, or is not yet all written. The zeros of a field such as rain lie
// anywhere, and setting them aside would cost much.
func isPadded(a codec.Array) (padded bool) {
	length := 1
	for _, extent := range a.Shape {
		if extent > 1 {
			length = extent
		}
	}
	isZero := func(i int) bool {
		return !slices.ContainsFunc(a.Data[i*a.Type.Size():][:a.Type.Size()], func(b byte) bool { return b != 0 })
	}
	for end := length; end <= a.Shape.Len() && !padded; end += length {
		padded = isZero(end - 1)
	}
	for start := 0; start < a.Shape.Len() && padded; start += length {
		hasEnded := false
		for i := start; i < start+length && padded; i++ {
			zero := isZero(i)
			padded, hasEnded = zero || !hasEnded, zero
		}
	}
	return padded
}
