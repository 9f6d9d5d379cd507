package chunks

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/reuse"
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
// When every chunk does that, so does the array.
func (w *worker) encodeToPSNR(dst []byte, job codec.Job, src codec.Array, bounds []float64) ([]byte, error) {
	rms := bounds[len(bounds)-1]
	encode := func(dst []byte, bound float64) ([]byte, error) {
		job.Bound = codec.Abs(bound)
		return w.encode(dst, job, src)
	}
	isRefined := job.KeepMean || job.KeepSigns
	if job.Codec.Info().DualQuantization && src.Type == src.Type.Wide() && job.Valid == nil && !isRefined {
		// The error is then the quantizer's alone, so no trial need encode.
		bound, _ := loosest(bounds, func(bound float64) (float64, error) {
			return shareOfError(job, src, rms, roundedTo(job, src, bound)), nil
		})
		return encode(dst, bound)
	}
	decoded := codec.Array{Type: src.Type, Shape: src.Shape, Data: trialsPool.Get(len(src.Data))}
	defer trialsPool.Put(decoded.Data)
	out, kept := dst, math.NaN()
	var trial []byte
	bound, err := loosest(bounds, func(bound float64) (share float64, err error) {
		if trial, err = encode(trial[:0], bound); err != nil {
			return 0, err
		}
		if err := w.decode(decoded, trial); err != nil {
			return 0, err
		}
		if share = shareOfError(job, src, rms, partsOf(decoded.Widened())); share <= 1 {
			out, kept = append(out[:len(dst)], trial...), bound
		}
		return share, nil
	})
	if err != nil {
		return dst, err
	} else if bound == kept {
		return out, nil
	}
	return encode(out[:len(dst)], bound)
}

var trialsPool reuse.Pool[byte]

// loosest returns a bound whose share of the allowed mean square error is at most one. That is the last to pass, or
// else the tightest.
//
// It starts at √3, and takes the error to grow in step with the bound's power of 1.5, which is usual for interpolation.
// It stops once it expects the next looser bound to fail.
func loosest(bounds []float64, shareAt func(bound float64) (float64, error)) (float64, error) {
	failed, met := -1, len(bounds)-1
	for rung := len(bounds) - evenRungs; rung > failed && rung < met; {
		share, err := shareAt(bounds[rung])
		if err != nil {
			return 0, err
		}
		if share <= 1 {
			met = rung
		} else {
			failed = rung
		}
		tried := bounds[rung]
		for rung = failed + 1; rung < met; rung++ {
			if growth := bounds[rung] / tried; share*growth*math.Sqrt(growth) <= 1 {
				break
			}
		}
	}
	return bounds[met], nil
}
