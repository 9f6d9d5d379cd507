// Package ans is interleaved rANS coding, with a table for each context that is fitted to the array. ans.cuh is its
// twin.
//
// A stream has 32 lanes, each with a state of its own, which take their words from one sequence in turn. A number is
// a token and raw bits, so there is no radius. Its context also says how many low bits are noise, and go raw in any
// case.
package ans

import (
	"iter"
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
)

// Lanes is how many symbols a stream takes in one step.
const Lanes = 32

// A Token says what kind of value a symbol is. Those under [Exact] stand for numbers.
type Token uint8

// The tokens that are not a range of numbers, and how many there are in all.
const (
	AnyNumber Token = 28 + iota // all of its bits follow
	Exact                       // an ordinary value that has no number; its bits follow
	repeat                      // the lane's last special value again
	Special                     // NaN, an infinity or a fill value; its bits follow
	tokens    = 32
)

// tokenBits returns how many raw bits pick a number from a token's range. The ranges follow one another from zero.
func tokenBits(t Token) uint8 {
	switch {
	case t < 12:
		return 0
	case t < 14:
		return 1
	case t < 18:
		return uint8(t/2 - 4)
	}
	return uint8(t - 12)
}

// Each token's least number and raw bits, and the token of each small number.
var firsts, widths, smallTokens = func() (firsts [tokens]uint32, widths [tokens]uint8, small [64]Token) {
	for t := range AnyNumber {
		widths[t] = tokenBits(t)
		firsts[t+1] = firsts[t] + 1<<widths[t]
		for n := firsts[t]; n < min(firsts[t+1], 64); n++ {
			small[n] = t
		}
	}
	return firsts, widths, small
}()

// SizeClass returns the half octave of a mean residual size, given in 32nds of a step and under 2^16. It is under 31.
func SizeClass(size uint32) uint32 {
	n := size>>1 + 1
	octave := uint32(bits.Len32(n)) - 1
	return 2*octave + 2*n>>octave&1
}

// A Symbol is a context, a token, a count of raw bits, and those bits if they are few.
type Symbol uint32

// Absent fills a lane that has nothing to code in a step.
const Absent Symbol = 0xffffffff

// MaxContexts is the most contexts. All symbols of one step must share the quotient of their context by 64.
const MaxContexts = 1 << 10

const inlineBits = 10

func symbol(context uint32, t Token, width uint8) Symbol {
	return Symbol(context<<22 | uint32(t)<<17 | uint32(width)<<inlineBits)
}

// entry numbers the pair of context and token.
func (s Symbol) entry() uint32 { return uint32(s >> 17) }
func (s Symbol) token() Token  { return Token(s.entry() % tokens) }
func (s Symbol) width() uint8  { return uint8(s >> inlineBits & 127) }

// Symbols are what one stream is to code, step by step.
type Symbols struct {
	List      []Symbol
	Wide      []uint64 // the raw bits of each symbol that has many
	ValueBits uint8    // 32 or 64
	Guesses   []Guess  // nil unless the coder wants them; a predictor may leave them zero
}

// A Guess tells which code a number stands for: Code, plus Direction times the number's residual.
// Where low bits go raw, that is only a rough hint.
type Guess struct{ Code, Direction int32 }

// Parts are a symbol taken apart. The token and the number are as [Step.Token] gives them.
type Parts struct {
	Token   Token
	Shift   uint8 // of a token under AnyNumber
	Context uint32
	Number  uint64
	Guess   Guess
}

// SetNumber sets a symbol to a number, whose low `shift` bits go raw.
func (s *Symbols) SetNumber(i int, context uint32, number uint64, shift uint8) {
	high := number >> (shift & 63)
	if high < 12 && shift <= inlineBits {
		s.List[i] = symbol(context, Token(high), shift) | Symbol(number-high<<(shift&63))
		return
	}
	t := smallTokens[high%64]
	if high >= 64 {
		t = Token(min(bits.Len64(high)+11, int(AnyNumber)))
	}
	if t == AnyNumber {
		s.SetBits(i, context, t, number)
		return
	}
	rest := number - uint64(firsts[t])<<shift
	s.List[i] = symbol(context, t, shift+widths[t])
	if shift+widths[t] <= inlineBits {
		s.List[i] |= Symbol(rest)
	} else {
		s.Wide[i] = rest
	}
}

// SetNumbers sets the symbols from `first` on to the numbers of some lanes of a step, and the others to [Absent].
func (s *Symbols) SetNumbers(first int, step *Step, lanes uint32) {
	list := (*[Lanes]uint32)(raw.View[uint32](s.List[first:]))
	for set := simd.SetSymbols(list, &step.Step, lanes); set != 0; set &= set - 1 {
		i := bits.TrailingZeros32(set) % Lanes
		s.SetNumber(first+i, step.Contexts[i], uint64(step.Numbers[i]), uint8(step.Shifts[i]))
	}
}

// SetBits sets a symbol to a value's own bits, as [Exact] or [Special].
func (s *Symbols) SetBits(i int, context uint32, t Token, bits uint64) {
	s.List[i], s.Wide[i] = symbol(context, t, s.ValueBits), bits
}

// All yields the symbols that are present. They must not have been counted.
func (s *Symbols) All() iter.Seq[Parts] {
	return func(yield func(Parts) bool) {
		for i, own := range s.List {
			if own == Absent {
				continue
			}
			p := Parts{Token: own.token(), Context: own.entry() / tokens, Number: uint64(own) % (1 << inlineBits)}
			if own.width() > inlineBits {
				p.Number = s.Wide[i]
			}
			if p.Token < AnyNumber {
				p.Shift = own.width() - widths[p.Token]
				p.Number += uint64(firsts[p.Token]) << p.Shift
			}
			if s.Guesses != nil {
				p.Guess = s.Guesses[i]
			}
			if !yield(p) {
				return
			}
		}
	}
}

// Count adds the symbols to counts, which has 32 entries for each context. It also shortens each special value that
// repeats its lane's last.
func (s *Symbols) Count(counts []uint32) {
	var last [Lanes]uint64
	for i, own := range s.List {
		if own == Absent {
			continue
		}
		if own.token() == Special {
			if s.Wide[i] == last[i%Lanes] {
				own = symbol(own.entry()/tokens, repeat, 0)
			}
			s.List[i], last[i%Lanes] = own, s.Wide[i]
		}
		counts[own.entry()]++
	}
}

// Sizes describe the streams of a predictor that gives contexts. They depend on the shape alone.
type Sizes struct {
	Streams, StreamLen int // the length is in symbols, and a multiple of Lanes
	Contexts           int // a multiple of ContextsInRecord
	ModelRecords       int
}

// TableRecords returns how many records the tables of the contexts take.
func (s Sizes) TableRecords() int { return s.Contexts / ContextsInRecord }
