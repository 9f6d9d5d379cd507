package ans

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/reuse"
)

// A state lies from leastState up to 2^32, and moves 16 bits at a time. A stream is the 32 states, and then those
// halves of words in the order in which a decoder takes them: in each step, those for the tokens by lane, and then
// those for each round of up to 16 raw bits. A stream that has no words gives only zeros.
const leastState, roundBits = 1 << 16, 16

var halvesPool reuse.Pool[uint16]

// Encode appends the stream of symbols that have been counted.
func (t *Tables) Encode(dst []uint32, s *Symbols) []uint32 {
	isZero := func(own Symbol) bool { return own == Absent || own.token() == 0 && own.width() == 0 }
	if !slices.ContainsFunc(s.List, func(own Symbol) bool { return !isZero(own) }) {
		return dst
	}
	// The last to be decoded is encoded first, so the halves are written backwards. The first is padding.
	halves := halvesPool.Get(len(s.List)*(1+int(s.ValueBits)/roundBits) + 2)
	defer halvesPool.Put(halves)
	at := len(halves) - 1
	halves[at] = 0
	var states [Lanes]uint32
	for lane := range states {
		states[lane] = leastState
	}
	for first := len(s.List) - Lanes; first >= 0; first -= Lanes {
		step := (*[Lanes]Symbol)(s.List[first:])
		var widest uint8
		for _, own := range step {
			widest = max(widest, own.rawBits())
		}
		for round := (int(widest) + roundBits - 1) / roundBits; round > 0; round-- {
			at = putRaw(&states, halves, at, step, s.Wide[first:], uint8(round-1)*roundBits)
		}
		at = t.putTokens(&states, halves, at, step)
	}
	count := len(halves) - 1 - at
	return append(append(dst, states[:]...), raw.View[uint32](halves[at:][:count+count%2])...)
}

func (s Symbol) rawBits() uint8 {
	if s == Absent {
		return 0
	}
	return s.width()
}

// putRaw encodes one round of raw bits, from bit number `from` of each symbol's.
func putRaw(states *[Lanes]uint32, halves []uint16, at int, step *[Lanes]Symbol, wide []uint64, from uint8) int {
	for lane := Lanes - 1; lane >= 0; lane-- {
		own, x := step[lane], states[lane]
		width := min(max(own.rawBits(), from)-from, roundBits) & 31
		bits := uint32(own)
		if own.rawBits() > inlineBits {
			bits = uint32(wide[lane] >> from)
		}
		// Whether a half moves is close to a coin toss, so it is written in any case and no branch decides.
		halves[at-1] = uint16(x)
		moves := flag(uint64(x)<<width>>32 != 0)
		at -= int(moves)
		states[lane] = x>>(moves*roundBits&31)<<width | bits&(1<<width-1)
	}
	return at
}

func (t *Tables) putTokens(states *[Lanes]uint32, halves []uint16, at int, step *[Lanes]Symbol) int {
	for lane := Lanes - 1; lane >= 0; lane-- {
		if step[lane] == Absent {
			continue
		}
		s, x := t.shares[step[lane].entry()], states[lane]
		frequency := uint32(s.frequency)
		halves[at-1] = uint16(x)
		moves := flag(x>>(32-scaleBits) >= frequency)
		at -= int(moves)
		x >>= moves * roundBits & 31
		states[lane] = x/frequency<<scaleBits + x%frequency + uint32(s.start)
	}
	return at
}

func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// A Step is 32 symbols on their way out of a stream. The caller sets the first three fields.
type Step struct {
	Present  uint32 // a bit for each lane that has a symbol
	Contexts [Lanes]uint32
	Shifts   [Lanes]uint8

	Tokens [Lanes]Token  // [Exact], [Special], or else less than both
	Values [Lanes]uint64 // a number, or a value's bits
}

// A Decoder reads one stream.
type Decoder struct {
	tables    *Tables
	valueBits uint8
	states    [Lanes]uint32
	last      [Lanes]uint64
	halves    []uint16
	at, words int
}

// NewDecoder starts on a stream, which may be damaged.
func (t *Tables) NewDecoder(words []uint32, valueBits uint8) *Decoder {
	d := &Decoder{tables: t, valueBits: valueBits, words: len(words)}
	// The half at the end stands for all that a damaged stream lacks.
	d.halves = append(slices.Clone(raw.View[uint16](words[copy(d.states[:], words):])), 0)
	return d
}

// Decode reads one step.
func (d *Decoder) Decode(s *Step) {
	if d.words == 0 {
		s.Tokens, s.Values = [Lanes]Token{}, [Lanes]uint64{}
		return
	}
	var left [Lanes]uint8 // raw bits
	var widest uint8
	var highest Token
	at, halves, end := d.at, d.halves, len(d.halves)-1
	for set := s.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set) % Lanes
		x, context := d.states[lane], s.Contexts[lane]
		t := d.tables.slots[context][x%(1<<scaleBits)] % tokens
		own := d.tables.shares[context*tokens+uint32(t)]
		x = uint32(own.frequency)*(x>>scaleBits) + x%(1<<scaleBits) - uint32(own.start)
		moves := flag(x < leastState)
		d.states[lane] = x<<(moves*roundBits&31) | uint32(halves[min(at, end)])&-moves
		at += int(moves)
		s.Tokens[lane], s.Values[lane] = t, uint64(firsts[t])<<(s.Shifts[lane]&63)
		left[lane] = widths[t] + s.Shifts[lane]
		if t >= anyNumber {
			s.Values[lane], left[lane] = 0, d.valueBits*uint8(flag(t != repeat))
		}
		widest, highest = max(widest, left[lane]), max(highest, t)
	}
	for from := uint8(0); from < widest; from += roundBits {
		for lane, x := range &d.states {
			width := min(max(left[lane], from)-from, roundBits) & 31
			s.Values[lane] += uint64(x&(1<<width-1)) << (from & 63)
			x >>= width
			moves := flag(x < leastState) & flag(width > 0)
			d.states[lane] = x<<(moves*roundBits&31) | uint32(halves[min(at, end)])&-moves
			at += int(moves)
		}
	}
	d.at = at
	if highest >= repeat {
		d.resolveRepeats(s)
	}
}

func (d *Decoder) resolveRepeats(s *Step) {
	for lane, t := range &s.Tokens {
		if s.Present>>lane&1 == 0 {
			continue
		} else if t == Special {
			d.last[lane] = s.Values[lane]
		} else if t == repeat {
			s.Tokens[lane], s.Values[lane] = Special, d.last[lane]
		}
	}
}

// IsDone reports whether the stream has ended just as a sound one does.
func (d *Decoder) IsDone() bool {
	isAtStart := !slices.ContainsFunc(d.states[:], func(x uint32) bool { return x != leastState })
	return d.words == 0 || isAtStart && Lanes+(d.at+1)/2 == d.words
}
