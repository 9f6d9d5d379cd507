package format2

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
)

// A state lies from leastState up to 2^32, and moves 16 bits at a time. A stream that has no words gives only zeros.
const leastState, roundBits = 1 << 16, 16

// A decoder reads one stream.
type decoder struct {
	tables    *tables
	valueBits uint32
	states    [laneCount]uint32
	last      [laneCount]uint64
	halves    []uint16
	at, words int
}

// padding is the zeros after a stream's halves, which stand for all that a damaged one lacks.
const padding = 2 * laneCount

// newDecoder starts on a stream, which may be damaged.
func (t *tables) newDecoder(words []uint32, valueBits uint8) *decoder {
	d := &decoder{tables: t, valueBits: uint32(valueBits), words: len(words)}
	d.halves = slices.Concat(raw.View[uint16](words[copy(d.states[:], words):]), make([]uint16, padding))
	return d
}

// ahead returns the halves that come next.
func (d *decoder) ahead() *[padding]uint16 {
	return (*[padding]uint16)(d.halves[min(d.at, len(d.halves)-padding):])
}

// Decode reads one step.
func (d *decoder) Decode(s *Step) {
	if d.words == 0 {
		s.Numbers, s.Unusual = [laneCount]uint32{}, 0
		return
	}
	isFinished := false
	if simd.Enabled {
		var taken int
		shares := raw.View[uint32](d.tables.shares)
		taken, s.Unusual, isFinished = simd.DecodeStep(&s.Step, s.Present, &d.states, d.ahead(), d.tables.slots, shares)
		d.at += taken
	} else {
		d.takeTokens(s)
	}
	if !isFinished {
		d.takeRawBits(s)
	}
	for set := s.Unusual; set != 0; set &= set - 1 {
		switch lane := bits.TrailingZeros32(set) % laneCount; Token(s.Tokens[lane]) {
		case special:
			d.last[lane] = s.Wide[lane]
		case repeat:
			s.Tokens[lane], s.Wide[lane] = uint32(special), d.last[lane]
		}
	}
}

func (d *decoder) takeTokens(s *Step) {
	halves, taken := d.ahead(), uint32(0)
	for set := s.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set) % laneCount
		t, x := d.tables.take(s.Contexts[lane], d.states[lane])
		moves := flag(x < leastState)
		d.states[lane] = x<<(moves*roundBits&31) | uint32(halves[taken%padding])&-moves
		s.Tokens[lane], taken = uint32(t), taken+moves
	}
	d.at += int(taken)
}

// takeRawBits follows the tokens, and sets all else of the step.
func (d *decoder) takeRawBits(s *Step) {
	var widest uint32
	s.RawBits, s.Wide, s.Unusual = [laneCount]uint32{}, [laneCount]uint64{}, 0
	for set := s.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set) % laneCount
		if t := Token(s.Tokens[lane] % tokens); t < anyNumber {
			s.Wide[lane], s.RawBits[lane] = uint64(firsts[t])<<(s.Shifts[lane]&63), uint32(widths[t])+s.Shifts[lane]
		} else {
			s.RawBits[lane], s.Unusual = d.valueBits*flag(t != repeat), s.Unusual|1<<lane
		}
		widest = max(widest, s.RawBits[lane])
	}
	for from := uint32(0); from < widest; from += roundBits {
		halves, taken := d.ahead(), uint32(0)
		for lane, x := range &d.states {
			width := min(max(s.RawBits[lane], from)-from, roundBits) & 31
			s.Wide[lane] += uint64(x&(1<<width-1)) << (from & 63)
			x >>= width
			moves := flag(x < leastState) & flag(width > 0)
			d.states[lane] = x<<(moves*roundBits&31) | uint32(halves[taken%padding])&-moves
			taken += moves
		}
		d.at += int(taken)
	}
	for lane, number := range &s.Wide {
		s.Numbers[lane], s.Unusual = uint32(number), s.Unusual|flag(number>>32 != 0)<<lane
	}
}

// IsDone reports whether the stream has ended just as a sound one does.
func (d *decoder) IsDone() bool {
	isAtStart := !slices.ContainsFunc(d.states[:], func(x uint32) bool { return x != leastState })
	return d.words == 0 || isAtStart && laneCount+(d.at+1)/2 == d.words
}

func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
