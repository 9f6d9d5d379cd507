package ans

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
)

// A Step is 32 symbols on their way into a stream or out of one. The predictor says which lanes are present, and sets
// their contexts and shifts.
type Step struct {
	simd.Step
	Present uint32 // a bit for each lane that has a symbol

	// Unusual has a bit for each lane that a decoder has found to be [Exact] or [Special], or a number past 32 bits.
	Unusual uint32
	Wide    [Lanes]uint64 // their bits

	GuessOf func(lane int) Guess // nil if the predictor has none
}

// Token returns what a decoder has found in a lane: [Exact], [Special], or else less than both for a number.
// It also returns the number, or the value's bits.
func (s *Step) Token(lane int) (Token, uint64) {
	if s.Unusual>>lane&1 == 0 {
		return 0, uint64(s.Numbers[lane])
	}
	return Token(s.Tokens[lane]), s.Wide[lane]
}

// A Source gives a predictor its symbols back, step by step.
type Source interface {
	Decode(s *Step)

	// IsDone reports whether the stream has ended just as a sound one does.
	IsDone() bool
}

// A Decoder reads one stream.
type Decoder struct {
	tables    *Tables
	valueBits uint32
	states    [Lanes]uint32
	last      [Lanes]uint64
	halves    []uint16
	at, words int
}

// padding is the zeros after a stream's halves, which stand for all that a damaged one lacks.
const padding = 2 * Lanes

// NewDecoder starts on a stream, which may be damaged.
func (t *Tables) NewDecoder(words []uint32, valueBits uint8) *Decoder {
	d := &Decoder{tables: t, valueBits: uint32(valueBits), words: len(words)}
	d.halves = slices.Concat(raw.View[uint16](words[copy(d.states[:], words):]), make([]uint16, padding))
	return d
}

// ahead returns the halves that come next.
func (d *Decoder) ahead() *[padding]uint16 {
	return (*[padding]uint16)(d.halves[min(d.at, len(d.halves)-padding):])
}

// Decode reads one step.
func (d *Decoder) Decode(s *Step) {
	if d.words == 0 {
		s.Numbers, s.Unusual = [Lanes]uint32{}, 0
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
		switch lane := bits.TrailingZeros32(set) % Lanes; Token(s.Tokens[lane]) {
		case Special:
			d.last[lane] = s.Wide[lane]
		case repeat:
			s.Tokens[lane], s.Wide[lane] = uint32(Special), d.last[lane]
		}
	}
}

func (d *Decoder) takeTokens(s *Step) {
	halves, taken := d.ahead(), uint32(0)
	for set := s.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set) % Lanes
		t, x := d.tables.take(s.Contexts[lane], d.states[lane])
		moves := flag(x < leastState)
		d.states[lane] = x<<(moves*roundBits&31) | uint32(halves[taken%padding])&-moves
		s.Tokens[lane], taken = uint32(t), taken+moves
	}
	d.at += int(taken)
}

// takeRawBits follows the tokens, and sets all else of the step.
func (d *Decoder) takeRawBits(s *Step) {
	var widest uint32
	s.RawBits, s.Wide, s.Unusual = [Lanes]uint32{}, [Lanes]uint64{}, 0
	for set := s.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set) % Lanes
		if t := Token(s.Tokens[lane] % tokens); t < AnyNumber {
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
func (d *Decoder) IsDone() bool {
	isAtStart := !slices.ContainsFunc(d.states[:], func(x uint32) bool { return x != leastState })
	return d.words == 0 || isAtStart && Lanes+(d.at+1)/2 == d.words
}
