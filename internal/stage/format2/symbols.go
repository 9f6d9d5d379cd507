package format2

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/simd"
)

// laneCount is how many symbols a stream takes in one step.
const laneCount = 32

// A Token says what kind of value a symbol is. Those under exact stand for numbers.
type Token uint8

// The tokens that are not a range of numbers, and how many there are in all.
const (
	anyNumber Token = 28 + iota // all of its bits follow
	exact                       // an ordinary value that has no number; its bits follow
	repeat                      // the lane's last special value again
	special                     // NaN, an infinity or a fill value; its bits follow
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

// Each token's least number and raw bits.
var firsts, widths = func() (firsts [tokens]uint32, widths [tokens]uint8) {
	for t := range anyNumber {
		widths[t] = tokenBits(t)
		firsts[t+1] = firsts[t] + 1<<widths[t]
	}
	return firsts, widths
}()

// classOfSize returns the half octave of a mean residual size, given in 32nds of a step and under 2^16. It is under 31.
func classOfSize(size uint32) uint32 {
	n := size>>1 + 1
	octave := uint32(bits.Len32(n)) - 1
	return 2*octave + 2*n>>octave&1
}

// A Guess tells which code a number stands for: Code, plus Direction times the number's residual.
// Where low bits go raw, that is only a rough hint.
type Guess struct{ Code, Direction int32 }

// A Step is 32 symbols on their way out of a stream. The predictor says which lanes are present, and sets
// their contexts and shifts.
type Step struct {
	simd.Step
	Present uint32 // a bit for each lane that has a symbol

	// Unusual has a bit for each lane that a decoder has found to be exact or special, or a number past 32 bits.
	Unusual uint32
	Wide    [laneCount]uint64 // their bits

	GuessOf func(lane int) Guess // nil if the predictor has none
}

// Token returns what a decoder has found in a lane: exact, special, or else less than both for a number.
// It also returns the number, or the value's bits.
func (s *Step) Token(lane int) (Token, uint64) {
	if s.Unusual>>lane&1 == 0 {
		return 0, uint64(s.Numbers[lane])
	}
	return Token(s.Tokens[lane]), s.Wide[lane]
}

// A source gives a predictor its symbols back, step by step.
type source interface {
	Decode(s *Step)

	// IsDone reports whether the stream has ended just as a sound one does.
	IsDone() bool
}

// sizes describe a predictor's streams. They depend on the shape alone.
type sizes struct {
	streams, streamLen int // the length is in symbols
	contexts           int // a multiple of contextsInRecord
	modelRecords       int
}
