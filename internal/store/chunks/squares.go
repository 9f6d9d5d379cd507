package chunks

import (
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/stage/strips"
)

// A decoding returns what some of an array's floats decode to, at most a strip of them. It may use the scratch.
type decoding func(first, end int, scratch *scratch) []byte

type scratch [strips.Len]float64

func partsOf(decoded codec.Array) decoding {
	size := decoded.Type.Size()
	return func(first, end int, _ *scratch) []byte { return decoded.Data[first*size : end*size] }
}

func roundedTo(job codec.Job, src codec.Array, bound float64) decoding {
	if src.Type == codec.Float32 {
		return rounding(dual.New[float32](bound, job.Params().Fills), codec.Values[float32](src))
	}
	return rounding(dual.New[float64](bound, job.Params().Fills), codec.Values[float64](src))
}

func rounding[T codec.Float](q *dual.Quantizer[T], xs []T) decoding {
	return func(first, end int, s *scratch) []byte {
		values := raw.View[T](s[:])[:end-first]
		q.SettleAll(values, xs[first:end])
		return raw.View[byte](values)
	}
}

// shareOfError returns the mean square error of the ordinary values, over the square of rms.
func shareOfError(job codec.Job, original codec.Array, rms float64, decoded decoding) float64 {
	if original.Type.IsComplex() {
		rms = narrow.PartBound(rms)
	}
	if original = original.Widened(); original.Type == codec.Float32 {
		return shareOf(job, codec.Values[float32](original), rms, decoded)
	}
	return shareOf(job, codec.Values[float64](original), rms, decoded)
}

// shareOf rounds each strip's sum up to a whole number of units, so the result does not depend on the strips' order.
func shareOf[T codec.Float](job codec.Job, xs []T, rms float64, decoded decoding) float64 {
	const units = 1 << 20
	fills := missing.NewFills[T](job.Fills)
	var total, ordinary atomic.Int64
	parallel.Each(len(xs), 256*strips.Len, func(start, stop int) {
		var own scratch
		var sum, count int64
		for first := start; first < stop; first += strips.Len {
			end := min(first+strips.Len, stop)
			squares, n := squaredErrors(xs[first:end], raw.View[T](decoded(first, end, &own)), rms, fills, job.Valid)
			// One unit more covers the rounding within the strip.
			sum, count = sum+int64(squares*(units+1))+1, count+int64(n)
		}
		total.Add(sum)
		ordinary.Add(count)
	})
	if ordinary.Load() == 0 {
		return 0
	}
	return float64(total.Load()) / float64(ordinary.Load()) / units
}

// squaredErrors returns the sum over the ordinary values, in squares of rms, and their number.
func squaredErrors[T codec.Float](
	xs, ys []T, rms float64, fills missing.Fills[T], valid *codec.Interval,
) (sum float64, count int) {
	ys = ys[:len(xs)]
	low, high := missing.Extremes(xs)
	if near := fills.Between(low, high); len(near) == 0 && valid == nil && len(xs)%2 == 0 {
		var even, odd float64
		for i := 1; i < len(xs); i += 2 {
			a, b := float64(xs[i-1]-ys[i-1]), float64(xs[i]-ys[i])
			even, odd = even+float64(a*a), odd+float64(b*b)
		}
		// A NaN, an infinity or a square out of range needs the care below.
		if sum := (even + odd) / float64(rms*rms); sum-sum == 0 && rms > 0x1p-400 && rms < 0x1p400 {
			return sum, len(xs)
		}
	}
	for i, x := range xs {
		if fills.IsOrdinary(x) && valid.Contains(float64(x)) {
			miss := (float64(x) - float64(ys[i])) / rms
			sum, count = sum+float64(miss*miss), count+1
		}
	}
	return sum, count
}
