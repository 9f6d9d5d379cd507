package chunks

import (
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
)

// Zeros are common from one ordinary value in so many on. Fewer are mostly chance, as in heights in whole metres.
const commonZeros = 1000

// keepsZeros reports whether a chunk's job should keep its zeros exactly. That costs a codec that predicts from decoded
// values a mask, so to keep the mean asks for it only where zeros are common. One chunk of several cannot tell.
func (c *compression) keepsZeros(job codec.Job, chunk codec.Array) bool {
	if job.Codec.Info().Repeatable() || !job.ExactZeros && !job.KeepMean {
		return job.ExactZeros
	}
	anyWillDo := job.ExactZeros || c.header.Series || c.header.Chunks() > 1
	if chunk = chunk.Widened(); chunk.Type == codec.Float32 {
		return hasZeros(codec.Values[float32](chunk), job, anyWillDo)
	}
	return hasZeros(codec.Values[float64](chunk), job, anyWillDo)
}

func hasZeros[T codec.Float](values []T, job codec.Job, anyWillDo bool) bool {
	if hasAny := hasAnyZero(values); !hasAny || anyWillDo {
		return hasAny
	}
	fills, zeros, ordinary := missing.NewFills[T](job.Fills), 0, 0
	for _, x := range values {
		if x == 0 {
			if zeros++; zeros*commonZeros >= len(values) {
				return true
			}
		}
		if x-x == 0 && !fills.Has(x) && job.Valid.Contains(float64(x)) {
			ordinary++
		}
	}
	return zeros*commonZeros >= ordinary
}

// hasAnyZero uses all cores, since the chunks take this step in turn, and most have none.
func hasAnyZero[T codec.Float](values []T) bool {
	var found atomic.Bool
	parallel.Each(len(values), 1<<18, func(start, end int) {
		if !found.Load() && missing.Contains(values[start:end], 0) {
			found.Store(true)
		}
	})
	return found.Load()
}
