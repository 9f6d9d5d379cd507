package causal

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/ans"
)

// The symbols are ranges of numbers, and then three for values that are stored as they are.
const (
	wideSymbol    = 22 // the first whose raw bits do not all fit its own step
	exactSymbol   = 29 // a value that has a code, but does not decode from it
	foreignSymbol = 30 // one that has none: it is special, or too large
	repeatSymbol  = 31 // the lane's last foreign value again
	symbols       = 32

	wideNumber = 128 // the first of wideSymbol
	stepBits   = ans.StepBits

	// A count that lies so far from the lane's last is stored as an exact value.
	farthest = 1 << 28
)

var rangeWidths = [exactSymbol]uint8{
	0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 4, 4, 4, 4, 4, 4, 7, 8, 9, 10, 12, 16, 30,
}

// firsts are the least number of each range.
var firsts = func() (all [exactSymbol]uint32) {
	for symbol := 1; symbol < len(all); symbol++ {
		all[symbol] = all[symbol-1] + 1<<rangeWidths[symbol-1]
	}
	return all
}()

// symbolOf returns the range that a number lies in.
func symbolOf(number uint32) uint32 {
	if number < 32 {
		width := uint32(max(bits.Len32(number)-3, 0))
		return 4*width + number>>width
	} else if number < wideNumber {
		return 14 + number>>stepBits
	}
	symbol := uint32(wideSymbol)
	for symbol+1 < exactSymbol && number >= firsts[symbol+1] {
		symbol++
	}
	return symbol
}

// narrowStep returns the step of a number under wideNumber, in the context that has some first entry.
func narrowStep(entry uint16, number uint32) uint16 {
	symbol := symbolOf(number)
	return ans.Step(entry+uint16(symbol), number, rangeWidths[symbol])
}

// widthsFor returns the raw bits of each symbol, for values of so many bytes.
func widthsFor(size int) (widths [symbols]uint8) {
	copy(widths[:], rangeWidths[:])
	widths[exactSymbol], widths[foreignSymbol] = uint8(8*size), uint8(8*size)
	if size == 4 {
		widths[exactSymbol-1] = 25 // which holds any change of a float32's code
	}
	return widths
}

// mostShift returns the greatest shift for values of so many bytes. That of float32 keeps a place to four steps, and so
// a GPU's list of them within its workspace.
func mostShift(size int) uint32 {
	if size == 4 {
		return 9
	}
	return 31
}

// A flat place has one of four grades of size, and any other has one of those after them. The lowest grades have a
// context for each of three distances of the prediction from the guess, and the others have one. In a masked array,
// the last seven contexts are for places that have a foreign neighbour.
const (
	flatGrades    = 4
	leaningGrades = 13
	contexts      = 55
	maskContexts  = contexts - 8

	// The pitch spreads the contexts' entries over the banks of a GPU's shared memory.
	pitch = 37
)

var kinds = map[codec.Type][]ans.Kind{codec.Float32: kindsFor(4), codec.Float64: kindsFor(8)}

func kindsFor(size int) []ans.Kind {
	widths, defaults := widthsFor(size), make([]uint8, contexts)
	for context := range defaults {
		grade := max(context/3, context-2*leaningGrades)
		defaults[context] = uint8(max(3*grade/2-2, 0))
	}
	return []ans.Kind{{Alphabet: ans.Numbers(widths[:], exactSymbol), Pitch: pitch, Defaults: defaults}}
}
