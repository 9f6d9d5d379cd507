package format2

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/records"
)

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

// A symbol is what a lane asks the adaptive coder for, and then what it gets.
type symbol struct {
	Context uint32
	Shift   uint8
	Guess   Guess
	Token   Token
	Number  uint64
}

// An adaptive is a stream of coder=adaptive, which learns its chances as it goes.
type adaptive struct {
	arithmetic
	chances   *[2 * maxLogOdds << entryBits]uint16
	valueBits int

	byContext, byGroup [][questions]weight
	byQuestion         [questions]weight
	byCode             [codeSlots][2]weight // for the first question, and for the others
	lastSpecial        uint64
}

func newAdaptive(data []byte, contexts int, valueBits uint8) *adaptive {
	s := &adaptive{
		arithmetic: newArithmetic(data), chances: logistic(), valueBits: int(valueBits),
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

// ask reads the answer to a question about a symbol.
func (s *adaptive) ask(question int, own *symbol) bool {
	var none weight
	weights := [features]*weight{
		&s.byContext[own.Context][question], &s.byGroup[own.Context/groupLen][question], &s.byQuestion[question], &none,
	}
	if guess := own.Guess; question < unaryLimit && guess.Direction != 0 {
		code := guess.Code + guess.Direction*records.Unzigzag(uint32(question))
		weights[features-1] = &s.byCode[uint32(code)%codeSlots][min(question, 1)]
	}
	return s.learn(&weights)
}

// code sets a symbol's token and its number.
func (s *adaptive) code(own *symbol) {
	var high uint64
	if !s.ask(0, own) {
		if s.ask(isUnusual, own) {
			s.codeUnusual(own)
			return
		}
		for high = 1; high < unaryLimit && !s.ask(int(high), own); {
			high++
		}
	}
	if high == unaryLimit {
		length := 2
		for length < 32 && s.ask(isLonger, own) {
			length++
		}
		high += 1<<length + s.rawBits(length) - 4
	}
	own.Token, own.Number = 0, high<<own.Shift|s.rawBits(int(own.Shift))
}

func (s *adaptive) codeUnusual(own *symbol) {
	switch {
	case s.ask(isSpecial, own):
		if !s.ask(isRepeat, own) {
			s.lastSpecial = s.rawBits(s.valueBits)
		}
		own.Token, own.Number = special, s.lastSpecial
		return
	case s.ask(isExact, own):
		own.Token = exact
	default:
		own.Token = anyNumber
	}
	own.Number = s.rawBits(s.valueBits)
}

func (s *adaptive) Decode(step *Step) {
	step.Numbers, step.Unusual = [laneCount]uint32{}, 0
	for set := step.Present; set != 0; set &= set - 1 {
		lane := bits.TrailingZeros32(set)
		own := symbol{Context: step.Contexts[lane], Shift: uint8(step.Shifts[lane])}
		if step.GuessOf != nil {
			own.Guess = step.GuessOf(lane)
		}
		s.code(&own)
		step.Numbers[lane] = uint32(own.Number)
		if own.Token >= anyNumber || own.Number>>32 != 0 {
			step.Tokens[lane], step.Wide[lane], step.Unusual = uint32(own.Token), own.Number, step.Unusual|1<<lane
		}
	}
}

func (s *adaptive) IsDone() bool { return len(s.data) == 0 }
