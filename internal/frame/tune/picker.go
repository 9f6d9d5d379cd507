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

// Two chunks are alike if their estimates are within a share and a few bits of one another.
// A winner serves only so many.
const alikeShare, alikeBits, mostServed = 0.3, 0.05, 64

// Pick returns the codec for the next chunk. The bound must not need the range.
func (p *Picker) Pick(job codec.Job, chunk codec.Array) (codec.Codec, error) {
	bits := math.NaN()
	// Any other chooser may have reasons of its own.
	if _, goesBySize := job.Codec.(frame.DeviceChooser); goesBySize {
		if s := survey.New(job, chunk); s != nil {
			bits = s.UsualBits()
		}
	}
	isAlike := math.Abs(bits-p.bits) <= alikeBits+float64(alikeShare*p.bits)
	if p.served++; p.winner != nil && p.served < mostServed && isAlike {
		return p.winner, nil
	}
	chosen, err := frame.Chosen(job, chunk)
	*p = Picker{winner: chosen.Codec, bits: bits}
	return chosen.Codec, err
}
