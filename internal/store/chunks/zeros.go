package chunks

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
)

// Zeros are common from one value in so many on. Fewer are mostly chance, as in heights that were rounded to metres.
const commonZeros = 1000

// keepsZeros reports whether a chunk's job should keep its zeros exactly. That costs a codec that predicts from decoded
// values a mask, so to keep the mean asks for it only where zeros are common. One chunk of several cannot tell.
func (c *compression) keepsZeros(job codec.Job, chunk codec.Array) bool {
	if job.Codec.Info().Repeatable() || !job.ExactZeros && !job.KeepMean {
		return job.ExactZeros
	}
	least := 1
	if !job.ExactZeros && !c.header.Series && c.header.Chunks() == 1 {
		least += chunk.Shape.Len() / commonZeros
	}
	if chunk = chunk.Widened(); chunk.Type == codec.Float32 {
		return hasZeros(codec.Values[float32](chunk), least)
	}
	return hasZeros(codec.Values[float64](chunk), least)
}

func hasZeros[T codec.Float](values []T, least int) bool {
	const runLen = 256 // short enough for most runs to have none, which vector code sees
	for start := 0; start < len(values) && least > 0; start += runLen {
		if run := values[start:min(start+runLen, len(values))]; missing.Contains(run, 0) {
			for _, x := range run {
				if x == 0 {
					least--
				}
			}
		}
	}
	return least <= 0
}
