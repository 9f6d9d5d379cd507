package ans

import (
	"math"
	"sync"
)

// maxSymbols is the most that an alphabet may have.
const maxSymbols = 81

// Builtins is how many built-in tables an alphabet has. Number i suits residuals whose mean size is about
// 2^((i−15)/3).
const Builtins = 48

// An Alphabet is the symbols of some contexts, and built-in tables for those too rare to pay for their own.
type Alphabet struct {
	widths []uint8
	marked func(symbol int) bool
	chance func(table, symbol int) float64

	once     sync.Once
	traits   [maxSymbols]uint8 // the low bits of each symbol's entries: its step's raw bits, and markFlag
	builtins *[Builtins]builtin
}

// A builtin is a table in the forms that a fit and a coder need.
type builtin struct {
	shares shares
	costs  [maxSymbols]uint16
	roots  [maxSymbols]uint16 // of the chances, in 1,024ths
	coding [maxSymbols]uint32
	table  table
}

// NewAlphabet takes each symbol's count of raw bits, up to 64. A decoder reports the lanes that get a marked symbol.
// The chances are part of the format, so they must round alike on every machine.
func NewAlphabet(widths []uint8, marked func(symbol int) bool, chance func(table, symbol int) float64) *Alphabet {
	return &Alphabet{widths: widths, marked: marked, chance: chance}
}

// prepare makes the built-in tables on first use, so that a program which needs none starts no later.
func (a *Alphabet) prepare() {
	a.once.Do(func() {
		for s, width := range a.widths {
			if a.traits[s] = min(width, StepBits); a.marked(s) {
				a.traits[s] |= markFlag
			}
		}
		a.builtins = new([Builtins]builtin)
		for i := range a.builtins {
			b := &a.builtins[i]
			for s := range a.widths {
				share := uint32(a.chance(i, s) * (1 << 16))
				b.shares[s], b.roots[s] = max(share, 1), uint16(root(16*share))
			}
			slots := a.deal(&b.shares)
			for s := range a.widths {
				b.costs[s] = costs()[slots[s].frequency]
			}
			a.setCoding(b.coding[:], &slots)
			a.setTable(&b.table, &slots)
		}
	})
}

// root returns a square root, rounded down.
func root(n uint32) uint32 { return uint32(math.Sqrt(float64(n))) }

// Beyond returns the chance, in a built-in table, that a residual is further than `size` from zero before it is
// rounded. The curve is round at the top, since a context tells much about the size, and its tail is heavy.
func Beyond(table int, size float64) float64 {
	scale := [...]float64{1, 1.26, 1.5874}[table%3] * float64(int(1)<<(table/3)) / 32
	t := size / scale
	share := 1 / (1 + float64(t*(0.175+float64(t*0.041))))
	share = float64(share * share)
	return float64(share * share)
}

// Numbers returns an alphabet whose first so many symbols are ranges of the numbers that stand for 0, −1, 1, −2 and so
// on. Each has as many as its raw bits can tell apart. The other symbols are rare. Those that need a round are marked.
func Numbers(widths []uint8, ranges int) *Alphabet {
	return ofRanges(widths, ranges, 0, func(table int, number float64) float64 {
		// A residual and its negative are equally likely.
		if half := math.Floor(number / 2); number > 0 && number == 2*half {
			return (Beyond(table, half-0.5) + Beyond(table, half+0.5)) / 2
		}
		return Beyond(table, number/2)
	})
}

// Sizes is [Numbers] for the sizes of residuals that are known to be at least so large.
func Sizes(widths []uint8, ranges, least int) *Alphabet {
	return ofRanges(widths, ranges, least, func(table int, size float64) float64 {
		return Beyond(table, max(size-0.5, 0)) / Beyond(table, max(float64(least)-0.5, 0))
	})
}

// ofRanges takes the chance of a number or any greater one.
func ofRanges(widths []uint8, ranges, least int, from func(table int, number float64) float64) *Alphabet {
	firsts := []float64{float64(least)}
	for s, width := range widths[:ranges] {
		firsts = append(firsts, firsts[s]+math.Ldexp(1, int(width)))
	}
	return NewAlphabet(widths, func(s int) bool { return widths[s] > StepBits }, func(table, s int) float64 {
		if s >= ranges {
			return 0
		}
		return from(table, firsts[s]) - from(table, firsts[s+1])
	})
}

// Quads returns the alphabet of four residuals at once. A symbol's digits in base 3, the lowest first, say whether each
// is of size 0, 1 or more. Each that is not zero has a raw bit for its sign. A symbol that has a 2 is marked.
func Quads() *Alphabet {
	digits := func(s int) [4]int { return [4]int{s % 3, s / 3 % 3, s / 9 % 3, s / 27} }
	widths, hasBig := make([]uint8, maxSymbols), make([]bool, maxSymbols)
	for s := range widths {
		for _, digit := range digits(s) {
			widths[s], hasBig[s] = widths[s]+uint8(min(digit, 1)), hasBig[s] || digit == 2
		}
	}
	return NewAlphabet(widths, func(s int) bool { return hasBig[s] }, func(table, s int) (chance float64) {
		// Neighbours tend to be large together, as a mixture of three scales has it.
		for _, own := range [...]int{max(table-2, 0), table, table + 1} {
			some, big, product := Beyond(own, 0.5), Beyond(own, 1.5), 1.0
			for _, digit := range digits(s) {
				product = float64(product * [...]float64{1 - some, some - big, big}[digit])
			}
			chance += product
		}
		return chance / 3
	})
}
