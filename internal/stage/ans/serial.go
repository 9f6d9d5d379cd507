package ans

import "math/bits"

// A serial coding has one symbol after another, each followed by its rounds, whatever lanes that gives them.

// The tokens of a serial coding. Those under anyNumber are ranges: four to an octave up to 128, and then one.
const (
	firstOctave, anyNumber = 24, 29
	tokens                 = 32

	Exact  = 30 // a value's own bits
	Repeat = 31 // the last such bits again
)

// tokenAlphabet returns the alphabet of the tokens, for values of so many bits.
func tokenAlphabet(valueBits uint8) *Alphabet {
	widths := make([]uint8, tokens)
	for t := range uint32(anyNumber) {
		widths[t] = tokenWidth(t)
	}
	widths[anyNumber], widths[Exact] = 32, valueBits
	return Numbers(widths, anyNumber)
}

var narrowTokens, wideTokens = tokenAlphabet(32), tokenAlphabet(64)

func tokenWidth(t uint32) uint8 {
	if t < firstOctave {
		return uint8(max(t/4, 1) - 1)
	}
	return uint8(t - 17)
}

func tokenOf(number uint32) uint32 {
	length := uint32(bits.Len32(number))
	if width := max(length, 3) - 3; width <= StepBits {
		return 4*width + number>>width
	}
	return min(length+16, anyNumber)
}

// firstOf returns the least number of a token's range.
func firstOf(t uint32) uint32 {
	switch width := tokenWidth(t); {
	case t < firstOctave:
		return (t - 4*uint32(width)) << width
	case t < anyNumber:
		return 1 << width
	}
	return 0
}

// SerialKind returns the contexts of a serial coding of values of so many bytes.
func SerialKind(valueSize int, defaults []uint8) Kind {
	if valueSize == 8 {
		return Kind{Alphabet: wideTokens, Pitch: tokens, Defaults: defaults}
	}
	return Kind{Alphabet: narrowTokens, Pitch: tokens, Defaults: defaults}
}

// A Serial lists the steps of a serial coding, whose layout has one kind.
type Serial struct {
	Steps    []uint16
	widths   []uint8
	firstRaw uint16
}

// NewSerial appends to some steps.
func (l *Layout) NewSerial(steps []uint16) Serial {
	return Serial{steps, l.Kinds[0].Alphabet.widths, l.FirstRaw()}
}

// Put adds a token and its raw bits.
func (s *Serial) Put(context int, token uint32, bits uint64) {
	s.Steps = append(s.Steps, Step(uint16(context*tokens)+uint16(token), uint32(bits), s.widths[token]))
	for from := uint8(StepBits); from < s.widths[token]; from += RoundBits {
		s.Steps = append(s.Steps, RawStep(s.firstRaw, uint32(bits>>from), roundWidth(s.widths[token], from)))
	}
}

// PutNumber adds a number.
func (s *Serial) PutNumber(context int, number uint32) {
	s.Put(context, tokenOf(number), uint64(number))
}

// Run fills the last step with idle lanes, and returns the steps.
func (s *Serial) Run() Run {
	for len(s.Steps)%Lanes != 0 {
		s.Steps = append(s.Steps, s.firstRaw)
	}
	return Run{Steps: s.Steps}
}

// Next is the inverse of [Serial.Put]. For a token under [Exact] it returns the number.
func (d *Decoder) Next(k *Kind, context int) (token uint32, bits uint64) {
	var out, in [1]uint32
	if in[0] = uint32(context); d.replay != nil {
		d.replay.take(out[:], in[:])
	} else {
		d.take(out[:], in[:], d.lane)
	}
	token, bits = out[0]>>StepBits, uint64(out[0]%(1<<StepBits))
	d.lane++
	for from, width := uint8(StepBits), k.Alphabet.widths[token]; from < width; from += RoundBits {
		if in[0] = uint32(roundWidth(width, from)); d.replay != nil {
			d.replay.takeRound(out[:], in[:])
		} else {
			d.takeRound(out[:], in[:], d.lane)
		}
		bits |= uint64(out[0]) << from
		d.lane++
	}
	return token, bits + uint64(firstOf(token))
}
