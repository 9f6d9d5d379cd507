package ans

import (
	"slices"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// A state lies from leastState up to 2^32, and moves 16 bits at a time. A stream is the 32 states, and then those
// halves of words in the order in which a decoder takes them: in each step, those for the tokens by lane, and then
// those for each round of up to 16 raw bits. A stream that has no words gives only zeros.
const leastState, roundBits = 1 << 16, 16

var halvesPool reuse.Pool[uint16]

// An encoder takes the last symbol first, since a decoder undoes its work in reverse. So it writes halves backwards.
type encoder struct {
	states [Lanes]uint32
	halves []uint16
	at     int
}

// Encode appends the stream of symbols that have been counted.
func (t *Tables) Encode(dst []uint32, s *Symbols) []uint32 {
	isZero := func(own Symbol) bool { return own == Absent || own.token() == 0 && own.width() == 0 }
	if !slices.ContainsFunc(s.List, func(own Symbol) bool { return !isZero(own) }) {
		return dst
	}
	e := encoder{halves: halvesPool.Get(len(s.List)*(1+int(s.ValueBits)/roundBits) + 2*Lanes)}
	defer halvesPool.Put(e.halves)
	// The last half is padding.
	e.at = len(e.halves) - 1
	e.halves[e.at] = 0
	for lane := range e.states {
		e.states[lane] = leastState
	}
	list, shares := raw.View[uint32](s.List), raw.View[uint32](t.shares)
	for first := len(list) - Lanes; first >= 0; first -= Lanes {
		step := (*[Lanes]uint32)(list[first:])
		written, isDone := simd.PutRawBits(e.halves, e.at, &e.states, step)
		if e.at -= written; !isDone {
			e.putRawBits((*[Lanes]Symbol)(s.List[first:]), s.Wide[first:])
		}
		written, isDone = simd.PutTokens(e.halves, e.at, &e.states, step, shares)
		if e.at -= written; !isDone {
			e.putTokens((*[Lanes]Symbol)(s.List[first:]), t)
		}
	}
	count := len(e.halves) - 1 - e.at
	return append(append(dst, e.states[:]...), raw.View[uint32](e.halves[e.at:][:count+count%2])...)
}

func (s Symbol) rawBits() uint8 {
	if s == Absent {
		return 0
	}
	return s.width()
}

func (e *encoder) putRawBits(step *[Lanes]Symbol, wide []uint64) {
	var widest uint8
	for _, own := range step {
		widest = max(widest, own.rawBits())
	}
	for round := (int(widest) + roundBits - 1) / roundBits; round > 0; round-- {
		e.putRound(step, wide, uint8(round-1)*roundBits)
	}
}

// putRound encodes up to 16 raw bits of each symbol, from bit number `from`.
func (e *encoder) putRound(step *[Lanes]Symbol, wide []uint64, from uint8) {
	at, halves := e.at, e.halves
	for lane := Lanes - 1; lane >= 0; lane-- {
		own, x := step[lane], e.states[lane]
		width := min(max(own.rawBits(), from)-from, roundBits) & 31
		bits := uint32(own)
		if own.rawBits() > inlineBits {
			bits = uint32(wide[lane] >> from)
		}
		// Whether a half moves is close to a coin toss, so it is written in any case and no branch decides.
		halves[at-1] = uint16(x)
		moves := flag(uint64(x)<<width>>32 != 0)
		at -= int(moves)
		e.states[lane] = x>>(moves*roundBits&31)<<width | bits&(1<<width-1)
	}
	e.at = at
}

func (e *encoder) putTokens(step *[Lanes]Symbol, t *Tables) {
	at, halves := e.at, e.halves
	for lane := Lanes - 1; lane >= 0; lane-- {
		if step[lane] == Absent {
			continue
		}
		s, x := t.shares[step[lane].entry()], e.states[lane]
		halves[at-1] = uint16(x)
		moves := flag(x>>(32-scaleBits) >= s.frequency())
		at -= int(moves)
		e.states[lane] = s.put(x >> (moves * roundBits & 31))
	}
	e.at = at
}

func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
