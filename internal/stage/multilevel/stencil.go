package multilevel

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/records"
)

const (
	filters = 7  // of a level. One is for each class and parity of x, but for the places of the level above.
	maxTaps = 17 // of a filter
	reach   = 5  // the greatest step of a tap along any axis

	weightOne = 1 << 14 // a weight of 1, as it is stored
)

// A tap is all the places at (±dz, ±dy, ±dx), which have one weight.
type tap struct{ dz, dy, dx int }

func (t tap) places() int { return (1 + min(t.dz, 1)) * (1 + min(t.dy, 1)) * (1 + min(t.dx, 1)) }

// A stencil is the taps of a filter. The first is a nearest pair.
type stencil []tap

// in adds taps that lie in the same rows.
func (s stencil) in(dz, dy int, along ...int) stencil {
	for _, dx := range along {
		s = append(s, tap{dz, dy, dx})
	}
	return s
}

// The stencils, by filter. Of other planes, an even plane reads only the level above and an odd one only the even
// planes, so that a GPU takes a level in two launches.
var (
	volumeStencils = [filters]stencil{
		stencil{}.in(0, 0, 1, 3, 5).in(0, 2, 1, 3).in(2, 0, 1, 3).in(2, 2, 1),
		stencil{}.in(0, 1, 0, 1, 2).in(0, 3, 0, 1, 2).in(2, 1, 0, 2).in(2, 3, 0).in(0, 5, 0),
		stencil{}.in(0, 0, 1, 3).in(0, 1, 0, 1, 2, 3).in(0, 3, 0, 1, 2, 3).in(2, 1, 1).in(2, 3, 1).in(0, 5, 0),
		stencil{}.in(1, 0, 0, 1, 2).in(3, 0, 0, 1, 2).in(1, 2, 0, 1).in(3, 2, 0).in(5, 0, 0),
		stencil{}.in(0, 0, 1, 3).in(1, 0, 0, 1, 2, 3).in(3, 0, 0, 1, 2, 3).in(1, 2, 0, 1).in(3, 2, 0).in(5, 0, 0),
		stencil{}.in(0, 1, 0, 1, 2).in(1, 0, 0, 1, 2).in(1, 1, 0, 1).in(0, 3, 0, 1).in(3, 0, 0, 1).in(1, 2, 0),
		stencil{}.in(0, 0, 1, 3).in(0, 1, 0, 1, 2, 3).in(1, 0, 0, 1, 2, 3).in(1, 1, 0, 1).in(0, 3, 0, 1).
			in(3, 0, 0, 1).in(1, 2, 0),
	}
	flatStencils = [filters]stencil{
		stencil{}.in(0, 0, 1, 3, 5).in(0, 2, 1, 3).in(0, 4, 1),
		stencil{}.in(0, 1, 0, 1, 2).in(0, 3, 0, 1, 2).in(0, 5, 0, 1),
		stencil{}.in(0, 0, 1, 3, 5).in(0, 1, 0, 1, 2, 3).in(0, 3, 0, 1, 2, 3).in(0, 5, 0, 1),
	}
	lineStencils = [filters]stencil{stencil{}.in(0, 0, 1, 3, 5)}
)

// stencil returns the taps of a filter, or nil if the level has no places for it. The filter's number plus one is the
// parity of its places, with x in the lowest bit.
func (l *level) stencil(filter int) stencil {
	switch {
	case l.rowsOf((filter+1)>>1&1) == 0:
		return nil
	case l.isLine():
		return lineStencils[filter]
	case l.isFlat():
		return flatStencils[filter]
	}
	return volumeStencils[filter]
}

// Weights are those of each place of a filter's taps, in units of 1/weightOne. The first is not stored, and is zero
// here: it takes what the others leave.
type weights [maxTaps]int32

const (
	maxDrop     = 7 // the most low bits that a filter's weights leave out
	weightOrder = 9 // of the code of a weight that leaves out none
	maxWeight   = 1<<15 - 1
)

// first returns the weight of the first tap.
func (w *weights) first(s stencil) int32 {
	rest := int32(weightOne)
	for k, t := range s {
		rest -= w[k] * int32(t.places())
	}
	return rest / 2
}

func (w *weights) write(out *records.Writer, s stencil) {
	var all int32
	for _, weight := range w {
		all |= weight
	}
	if !out.PutFlag(all != 0) {
		return
	}
	drop := min(bits.TrailingZeros32(uint32(all)), maxDrop)
	out.Put(uint32(drop), 3)
	for _, weight := range w[1:len(s)] {
		if out.PutFlag(weight != 0) {
			out.PutSigned(weight>>drop, weightOrder-drop)
		}
	}
}

func (w *weights) read(in *records.Reader, s stencil) {
	if in.Take(1) == 0 {
		return
	}
	drop := int(in.Take(3))
	for k := 1; k < len(s); k++ {
		if in.Take(1) == 1 {
			w[k] = min(max(in.TakeSigned(weightOrder-drop)<<drop, -maxWeight), maxWeight)
		}
	}
}
