// Package adaptive codes the symbols of a small array by arithmetic coding, with chances that it learns as it goes.
//
// Interleaved rANS stores 32 states and a table for each context, which is a fifth of a kilobyte. This coder stores
// neither, but it is serial and several times slower, so it has no kernels.
package adaptive

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/arithmetic"
	"github.com/gosz/gosz/internal/base/records"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

const chanceBits = arithmetic.ChanceBits

// A symbol is coded as the answers to questions. They are whether the high part of its number is 0, whether it is
// unusual, and then whether that part is 1, 2 and so on. From unaryLimit on, they are about the part's length.
const (
	unaryLimit = 12

	isUnusual = unaryLimit + iota - 1
	isLonger
	isSpecial
	isExact
	isRepeat
	questions
)

// An answer's features are the question in its context, in a group of like contexts, and alone; and the code that the
// answer would give, since a field may often rest at one value, or never pass it.
const features, groupLen, codeSlots = 4, 4, 1 << 9

type stream struct {
	arithmetic.Coder
	chances   *[2 * maxLogOdds << entryBits]uint16
	valueBits int

	byContext, byGroup [][questions]weight
	byQuestion         [questions]weight
	byCode             [codeSlots][2]weight // for the first question, and for the others
	lastSpecial        uint64
}

func newStream(b arithmetic.Coder, contexts int, valueBits uint8) *stream {
	s := &stream{
		Coder: b, chances: logistic(), valueBits: int(valueBits),
		byContext: make([][questions]weight, contexts), byGroup: make([][questions]weight, contexts/groupLen),
	}
	doubt := func(weights []weight, variance int32) {
		for i := range weights {
			weights[i].variance = variance
		}
	}
	for i := range contexts {
		doubt(s.byContext[i][:], unit/2)
		doubt(s.byGroup[i/groupLen][:], unit/2)
	}
	doubt(s.byQuestion[:], 2*unit)
	for i := range s.byCode {
		doubt(s.byCode[i][:], unit/4)
	}
	return s
}

// ask codes the answer to a question about a symbol, and returns it.
func (s *stream) ask(question int, answer bool, own *ans.Parts) bool {
	var none weight
	weights := [features]*weight{
		&s.byContext[own.Context][question], &s.byGroup[own.Context/groupLen][question], &s.byQuestion[question], &none,
	}
	if guess := own.Guess; question < unaryLimit && guess.Direction != 0 {
		code := guess.Code + guess.Direction*records.Unzigzag(uint32(question))
		weights[features-1] = &s.byCode[uint32(code)%codeSlots][min(question, 1)]
	}
	return s.learn(answer, &weights)
}

// code codes a symbol. A decoder sets its token and its number.
func (s *stream) code(own *ans.Parts) {
	given, isNumber := own.Number>>own.Shift, own.Token < ans.AnyNumber
	var high uint64
	if !s.ask(0, isNumber && given == 0, own) {
		if s.ask(isUnusual, !isNumber, own) {
			s.codeUnusual(own)
			return
		}
		for high = 1; high < unaryLimit && !s.ask(int(high), given == high, own); {
			high++
		}
	}
	if high == unaryLimit {
		rest, length := given-unaryLimit+4, 2
		for length < 32 && s.ask(isLonger, bits.Len64(rest) > length+1, own) {
			length++
		}
		high += 1<<length + s.RawBits(rest, length) - 4
	}
	own.Token, own.Number = 0, high<<own.Shift|s.RawBits(own.Number, int(own.Shift))
}

func (s *stream) codeUnusual(own *ans.Parts) {
	switch {
	case s.ask(isSpecial, own.Token == ans.Special, own):
		if !s.ask(isRepeat, own.Number == s.lastSpecial, own) {
			s.lastSpecial = s.RawBits(own.Number, s.valueBits)
		}
		own.Token, own.Number = ans.Special, s.lastSpecial
		return
	case s.ask(isExact, own.Token == ans.Exact, own):
		own.Token = ans.Exact
	default:
		own.Token = ans.AnyNumber
	}
	own.Number = s.RawBits(own.Number, s.valueBits)
}

// Encode returns the stream of some symbols, which have not been counted. Their contexts are under the given limit.
func Encode(symbols *ans.Symbols, contexts int) []byte {
	s := newStream(arithmetic.NewEncoder(), contexts, symbols.ValueBits)
	for own := range symbols.All() {
		s.code(&own)
	}
	return s.Finish()
}

// NewSource starts to decode a stream, which may be damaged.
func NewSource(data []byte, contexts int, valueBits uint8) ans.Source {
	return newStream(arithmetic.NewDecoder(data), contexts, valueBits)
}

func (s *stream) Decode(step *ans.Step) {
	step.Numbers, step.Unusual = [ans.Lanes]uint32{}, 0
	for set := step.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set)
		own := ans.Parts{Context: step.Contexts[lane], Shift: uint8(step.Shifts[lane])}
		if step.GuessOf != nil {
			own.Guess = step.GuessOf(lane)
		}
		s.code(&own)
		step.Numbers[lane] = uint32(own.Number)
		if own.Token >= ans.AnyNumber || own.Number>>32 != 0 {
			step.Tokens[lane], step.Wide[lane], step.Unusual = uint32(own.Token), own.Number, step.Unusual|1<<lane
		}
	}
}

func (s *stream) IsDone() bool { return s.Unread() == 0 }
