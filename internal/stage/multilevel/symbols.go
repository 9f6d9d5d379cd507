package multilevel

import (
	"math/bits"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/ans"
)

// The contexts of a group, kind after kind, and the symbols of each kind.
const (
	quadContexts, quadSymbols   = 36, 81
	tokenContexts, tokenSymbols = 16, 32
	maskContexts, maskSymbols   = 18, 16

	firstTokenContext = quadContexts
	firstMaskContext  = firstTokenContext + tokenContexts
	idleContext       = firstMaskContext + maskContexts // of a lane that takes no part in a step

	firstTokenEntry = quadContexts * quadSymbols
	firstMaskEntry  = firstTokenEntry + tokenContexts*tokenSymbols
	idleEntry       = firstMaskEntry + maskContexts*maskSymbols
)

const (
	leastBig   = 2 // the least size that a quad's symbol leaves to a token
	exactToken = tokenSymbols - 1
	stepBits   = ans.StepBits
)

// tokenWidths has the raw bits of each token that stands for a range of sizes.
var tokenWidths = [exactToken]uint8{
	0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 3, 3, 4, 4, 5, 5, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 22, 24, 27, 30,
}

// tokenFirsts has the least size of each token, and then the end of the last range.
var tokenFirsts = func() (firsts [tokenSymbols]uint32) {
	firsts[0] = leastBig
	for token, width := range tokenWidths {
		firsts[token+1] = firsts[token] + 1<<width
	}
	return firsts
}()

// tokenOf returns the token of a big size.
func tokenOf(size uint32) int {
	n := size - leastBig
	length := bits.Len32(n)
	switch {
	case n < 8:
		return int(n)
	case n < 128:
		return 2*length + int(n>>(length-2)) - 2
	}
	token := min(length+8, 24)
	for size >= tokenFirsts[token+1] {
		token++
	}
	return token
}

func valueBits[T codec.Float]() uint8 { return uint8(8 * raw.Size[T]()) }

// kindsFor has the kinds of context for values of so many bytes.
var kindsFor = map[int][]ans.Kind{4: newKinds(32), 8: newKinds(64)}

var quadAlphabet = ans.Quads()

// maskAlphabet expects each of the four bits to be set with the same chance.
var maskAlphabet = ans.NewAlphabet(make([]uint8, maskSymbols), func(int) bool { return false },
	func(table, symbol int) float64 {
		set, chance := ans.Beyond(table, 1)/2, 1.0
		for bit := range 4 {
			chance *= [2]float64{1 - set, set}[symbol>>bit&1]
		}
		return chance
	})

func newKinds(valueBits uint8) []ans.Kind {
	quads, tokens, masks := make([]uint8, quadContexts), make([]uint8, tokenContexts), make([]uint8, maskContexts)
	for context := range quads {
		quads[context] = uint8(6 + 5*(context/6+context%6)/4)
	}
	for context := range tokens {
		tokens[context] = uint8(12 + 5*context/4)
	}
	for context := 1; context < maskSymbols; context++ {
		masks[context] = uint8(8 + 2*bits.OnesCount(uint(context)))
	}
	masks[mixedMaskContext-firstMaskContext] = 6
	sizes := ans.Sizes(append(tokenWidths[:], valueBits), exactToken, leastBig)
	return []ans.Kind{
		{Alphabet: quadAlphabet, Pitch: quadSymbols, Defaults: quads},
		{Alphabet: sizes, Pitch: tokenSymbols, Defaults: tokens},
		{Alphabet: maskAlphabet, Pitch: maskSymbols, Defaults: masks},
	}
}

// lookups turn codes into steps and back. A step here lacks its context.
type lookups struct {
	quadCodes [quadSymbols << stepBits]uint32   // by a symbol and its raw bits; a big place has the size 2
	quadSteps [quadSymbols<<stepBits + 1]uint16 // by a symbol and which of its places are negative
}

var theLookups = sync.OnceValue(func() *lookups {
	l := new(lookups)
	for i := range l.quadCodes {
		var signs uint32
		var count uint8
		for place, digits := 0, i>>stepBits; place < 4; place, digits = place+1, digits/3 {
			if digit := digits % 3; digit > 0 {
				l.quadCodes[i] |= uint32(uint8(digit*(1-2*(i>>count&1)))) << (8 * place)
				signs, count = signs|uint32(i>>place&1)<<count, count+1
			}
		}
		l.quadSteps[i] = ans.Step(uint16(i>>stepBits), signs, count)
	}
	return l
})
