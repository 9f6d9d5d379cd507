package causal

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/stage/ans"
)

const roundLen = quadLen * maxLanes

// An encoder lists the steps of one stream.
type encoder[T codec.Float] struct {
	*wave
	src    *source[T]
	widths [symbols]uint8

	lasts    [maxLanes]int64 // the lanes' counts in full, kept only for a wide source
	foreign  [maxLanes]uint64
	sawAny   uint32                    // the lanes that have had a foreign value
	verbatim [quadLen]uint32           // the lanes whose values go as they are
	values   [quadLen][maxLanes]uint64 // their bits
}

func newEncoder[T codec.Float](g *grid, m *model, src *source[T], stream int) *encoder[T] {
	return &encoder[T]{wave: g.newWave(m, stream), src: src, widths: widthsFor(raw.Size[T]())}
}

// list appends the stream's steps, and counts the pages that a GPU would take for them.
func (e *encoder[T]) list(steps []uint16, pages *pageCount) []uint16 {
	for range e.rounds {
		before := len(steps)
		steps = slices.Grow(steps, roundLen)[:before+roundLen]
		own := &raw.Cast[[quadLen][maxLanes]uint16](raw.View[byte](steps[before:]))[0]
		if wide := e.encodeRound(own); wide != none || e.verbatim != none || e.shift != 0 {
			steps = e.withRaw(steps[:before], *own, &wide)
		}
		pages.add((len(steps) - before) / maxLanes)
	}
	return steps
}

// none has no lane for any place.
var none [quadLen]uint32

// withRaw appends a round's steps, each with the rounds of raw bits that it needs.
func (e *encoder[T]) withRaw(steps []uint16, own [quadLen][maxLanes]uint16, wide *[quadLen]uint32) []uint16 {
	for x := range own {
		steps = append(steps, own[x][:]...)
		if wide[x]|e.verbatim[x]|e.shift != 0 {
			steps = e.appendRaw(steps, x, wide[x])
		}
	}
	return steps
}

// encodeRound sets the round's numbers and their steps. It returns the lanes whose numbers are wide, and whose steps
// have only their contexts so far.
func (e *encoder[T]) encodeRound(steps *[quadLen][maxLanes]uint16) (wide [quadLen]uint32) {
	e.advance()
	e.load()
	if e.Encode(steps, &wide, e.history) {
		return wide
	}
	e.begin()
	for x := range quadLen {
		e.guess(x)
		for lane := range maxLanes {
			symbol, number := e.Symbols[x][lane], uint32(0)
			if lane < e.lanes && e.hasValue(lane, x) {
				number = e.numberOf(lane, e.Counts[x][lane])
			}
			steps[x][lane], e.Numbers[x][lane] = uint16(e.Contexts[lane]*pitch+symbol), number
			if symbol == 0 && number >= wideNumber {
				wide[x] |= 1 << lane
			} else if symbol == 0 {
				steps[x][lane] = narrowStep(steps[x][lane], number)
			}
			if lane < e.lanes {
				e.settle(lane, x, e.countFor(lane, number), symbol >= foreignSymbol)
			}
		}
	}
	return wide
}

// load sets the counts of the round's places, and the symbols of those that have no number.
func (e *encoder[T]) load() {
	var slow [quadLen]uint32
	e.verbatim = slow
	if e.src.isWide || !e.Load(&slow, e.src.codes, e.Strides[0]) {
		e.Symbols = [quadLen][maxLanes]uint32{}
		for lane := range e.lanes {
			for x := 0; x < quadLen && e.hasValue(lane, x); x++ {
				if code := e.src.codes[e.index(lane, x)]; code == unusual || !e.setCode(lane, x, int64(code)) {
					e.loadUnusual(lane, x)
				}
			}
		}
	}
	for x, lanes := range slow {
		for ; lanes != 0; lanes &= lanes - 1 {
			e.loadUnusual(bits.TrailingZeros32(lanes)%maxLanes, x)
		}
	}
}

// setCode sets a place's count, and reports whether a number can stand for it.
func (e *encoder[T]) setCode(lane, x int, code int64) (isNear bool) {
	count := e.countOf(code)
	e.Counts[x][lane], e.Lows[x][lane] = int32(count), uint32(code-e.centre)&(1<<e.shift-1)
	if !e.src.isWide {
		return true
	} else if change := count - e.lasts[lane]; max(change, -change) >= farthest {
		return false
	}
	e.lasts[lane] = count
	return true
}

func (e *encoder[T]) loadUnusual(lane, x int) {
	value, q := e.src.array[e.index(lane, x)], e.src.quantizer
	if raw.Bits(value) == e.foreign[lane] && e.sawAny>>lane&1 != 0 {
		e.Symbols[x][lane] = repeatSymbol
		return
	}
	code, inRange, multiple, isClose := q.Round(value)
	switch {
	case !inRange || e.src.fills.IsSpecial(value):
		e.sawAny |= 1 << lane
		if e.Symbols[x][lane] = repeatSymbol; raw.Bits(value) == e.foreign[lane] {
			return
		}
		e.Symbols[x][lane], e.foreign[lane] = foreignSymbol, raw.Bits(value)
	case isClose && !e.src.fills.IsSpecial(multiple) && e.setCode(lane, x, code):
		e.Symbols[x][lane] = 0
		return
	default:
		value = q.Settle(value)
		e.lasts[lane] = exactCount(&e.settings, q, value)
		e.Symbols[x][lane], e.Counts[x][lane] = exactSymbol, int32(e.lasts[lane])
	}
	e.verbatim[x] |= 1 << lane
	e.values[x][lane] = raw.Bits(value)
}

// appendRaw completes the last step, and appends the raw bits that do not fit it.
func (e *encoder[T]) appendRaw(steps []uint16, x int, wide uint32) []uint16 {
	var rest [maxLanes]uint64
	var widths [maxLanes]uint8
	own := (*[maxLanes]uint16)(steps[len(steps)-maxLanes:])
	for lanes := wide | e.verbatim[x]; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes) % maxLanes
		symbol, value := e.Symbols[x][lane], e.values[x][lane]
		if symbol == 0 {
			symbol = symbolOf(e.Numbers[x][lane])
			own[lane], value = own[lane]+uint16(symbol), uint64(e.Numbers[x][lane]-firsts[symbol])
		}
		own[lane] = ans.Step(own[lane], uint32(value), stepBits)
		rest[lane], widths[lane] = value>>stepBits, e.widths[symbol%symbols]-stepBits
	}
	for lane := 0; e.shift > 0 && lane < e.lanes; lane++ {
		if e.Symbols[x][lane] == 0 && e.hasValue(lane, x) {
			rest[lane] |= uint64(e.Lows[x][lane]) << widths[lane]
			widths[lane] += uint8(e.shift)
		}
	}
	return ans.AppendRaw(steps, contexts*pitch, &rest, &widths)
}

// trace sets the codes and residuals of the stream's values, and marks those that are stored as they are.
func (e *encoder[T]) trace(t *codec.Trace, isException []bool) {
	for range e.rounds {
		e.encodeRound(new([quadLen][maxLanes]uint16))
		for lane := range e.lanes {
			for x := 0; x < quadLen && e.hasValue(lane, x); x++ {
				index := e.index(lane, x)
				code, _ := e.src.codeAt(index)
				t.Codes[index] = int32(code)
				if isException[index] = e.Symbols[x][lane] != 0; !isException[index] {
					t.Residuals[index] = records.Unzigzag(e.Numbers[x][lane])
				}
			}
		}
	}
}
