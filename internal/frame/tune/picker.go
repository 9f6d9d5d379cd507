package tune

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/stage/survey"
)

// A Picker finds a chooser's codec for each chunk of an array, in order. A race takes longer than a GPU does to
// compress the chunk, so its winner also serves the chunks that follow, for as long as they look alike.
// The zero value is ready.
type Picker struct {
	winner codec.Codec
	bits   float64 // the estimate for the chunk that it won on
	served int
}

// Two chunks are alike if their estimates are within a share and a few bits of one another. That is wider than the
// noise of an estimate, and the bits keep nearly blank chunks together. A winner serves only so many, since data can
// change in ways that an estimate does not see.
const alikeShare, alikeBits, mostServed = 0.3, 0.05, 64

// Pick returns the job for the next chunk, with the codec that its chooser stands for.
// The bound must not need the range.
func (p *Picker) Pick(job codec.Job, chunk codec.Array) (codec.Job, error) {
	bits := math.NaN()
	// Any other chooser may have reasons of its own.
	if _, goesBySize := job.Codec.(frame.DeviceChooser); goesBySize {
		if s := survey.New(job, chunk); s != nil {
			bits = s.UsualBits()
		}
	}
	isAlike := math.Abs(bits-p.bits) <= alikeBits+float64(alikeShare*p.bits)
	if p.served++; p.winner != nil && p.served < mostServed && isAlike {
		job.Codec, job.Options = p.winner, nil
		return job, nil
	}
	chosen, err := frame.Chosen(job, chunk)
	*p = Picker{winner: chosen.Codec, bits: bits}
	return chosen, err
}
