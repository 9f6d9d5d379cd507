package chunks

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/narrow"
	"github.com/gosz/gosz/internal/parallel"
)

// psnrBounds returns the absolute bounds to try for a root mean square error, loosest first. The last is that error
// itself, and cannot fail. Errors spread evenly over a bound allow √3 times it, and interpolation often allows far
// more.
func psnrBounds(job codec.Job, rms float64) []float64 {
	bounds := []float64{8, 6.5, 5.3, 4.3, 3.5, 3, 2.6, 2.3, 2.1, 1.9, 1.72, 1.55, 1.3, 1}
	if info := job.Codec.Info(); info.Lossless || rms == 0 || rms > math.MaxFloat64/16 {
		return []float64{rms}
	} else if info.DualQuantization {
		bounds = bounds[len(bounds)-evenRungs:]
	}
	for i := range bounds {
		bounds[i] *= rms
	}
	return bounds
}

// evenRungs is how many of those bounds are within √3 times the error.
const evenRungs = 4

// encodeToPSNR appends the frame at a loose bound whose mean square error is within the square of the last.
// When every chunk does that, so does the array. It tries √3 first, and then bisects.
func (w *worker) encodeToPSNR(dst []byte, job codec.Job, src codec.Array, bounds []float64) ([]byte, error) {
	rms, decoded := bounds[len(bounds)-1], codec.NewArray(src.Type, src.Shape)
	failed, met, encoded := -1, len(bounds)-1, -1
	out := dst
	encode := func(rung int) (err error) {
		job.Bound, encoded = codec.Abs(bounds[rung]), rung
		out, err = w.encode(out[:len(dst)], job, src)
		return err
	}
	for rung := len(bounds) - evenRungs; met-failed > 1; rung = (failed + met) / 2 {
		if err := encode(rung); err != nil {
			return dst, err
		}
		if err := w.decode(decoded, out[len(dst):]); err != nil {
			return dst, err
		}
		if src.Type.Wide() == codec.Float32 && meetsRMS[float32](src, decoded, rms, job) ||
			src.Type.Wide() == codec.Float64 && meetsRMS[float64](src, decoded, rms, job) {
			met = rung
		} else {
			failed = rung
		}
	}
	if encoded == met {
		return out, nil
	}
	err := encode(met)
	return out, err
}

// meetsRMS rounds each square up to a whole number of units, so the verdict does not depend on the order of the sum.
func meetsRMS[T codec.Float](original, decoded codec.Array, rms float64, job codec.Job) bool {
	const units = 1 << 20
	var excess atomic.Int64
	if original.Type.IsComplex() {
		rms = narrow.PartBound(rms)
	}
	xs, ys := codec.Values[T](original.Widened()), codec.Values[T](decoded.Widened())
	parallel.Each(len(xs), 1<<18, func(start, end int) {
		var sum int64
		for i := start; i < end; i++ {
			if x := float64(xs[i]); x-x == 0 && job.Valid.Contains(x) && !slices.Contains(job.Fills, x) {
				miss := (x - float64(ys[i])) / rms
				sum += int64(miss*miss*units) + 2 - units
			}
		}
		excess.Add(sum)
	})
	return excess.Load() <= 0
}
