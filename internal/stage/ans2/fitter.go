package ans

import (
	"slices"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Fitter is rANS for the strips of any predictor, with the contexts that package strips gives.
//
// A strip has one state, since 32 would cost it a bit a value.
// Its words are that state and then halves, as in a stream.
type Fitter struct {
	// Adaptive puts package adaptive in its place behind an [Interleaver].
	Adaptive bool
}

// noiseBits returns how many low bits go raw in one of those contexts.
func noiseBits(context int) uint8 { return uint8(max(context, 5) - 5) }

// A stripCode is the symbols of one strip.
type stripCode struct {
	list [strips.Len]Symbol
	wide [strips.Len]uint64
}

func (c *stripCode) set(strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) []Symbol {
	s, n := Symbols{List: c.list[:], Wide: c.wide[:], ValueBits: 32}, 0
	for b, i := range tile.Members(valid) {
		context := contexts.At(strip, b, i)
		s.SetNumber(n, uint32(context), uint64(records.Zigzag(int32(strip[b][i]))), noiseBits(context))
		n++
	}
	return c.list[:n]
}

// Bins returns how many counts it needs.
func (Fitter) Bins() int { return strips.ContextCount * tokens }

// Count adds a strip's tokens to counts.
func (Fitter) Count(counts []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) {
	if *strip == (tile.Strip{}) {
		return
	}
	var code stripCode
	for _, own := range code.set(strip, valid, contexts) {
		counts[own.entry()]++
	}
}

// Fit gives every number a share, since the counts are only those of a sample.
func (Fitter) Fit(counts []uint32) []uint32 {
	counts = slices.Clone(counts)
	for entry, count := range counts {
		if Token(entry%tokens) < Exact {
			counts[entry] = max(count, 1)
		}
	}
	return Fit(counts)[0]
}

// Load returns the coder for a table.
func (Fitter) Load(table []uint32) (strips.ContextCoder, bool) {
	t := Load([][]uint32{table})
	t.PrepareDecoding() // A coder is never closed, so the collector takes its slots.
	return stripCoder{t}, len(table) <= records.MaxWords
}

type stripCoder struct{ *Tables }

func (c stripCoder) Encode(
	dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts,
) ([]uint32, uint32) {
	if *strip == (tile.Strip{}) {
		return dst, 0
	}
	var code stripCode
	var halves [3*strips.Len + 1]uint16
	at, x := len(halves)-1, uint32(leastState)
	makeRoom := func(isFull bool) {
		if isFull {
			at--
			halves[at], x = uint16(x), x>>roundBits
		}
	}
	for i, own := range slices.Backward(code.set(strip, valid, contexts)) {
		bits := uint64(own)
		if own.width() > inlineBits {
			bits = code.wide[i]
		}
		for from := (int(own.width()) - 1) & -roundBits; from >= 0; from -= roundBits {
			width := min(int(own.width())-from, roundBits)
			makeRoom(uint64(x)<<width>>32 != 0)
			x = x<<width | uint32(bits>>from)&(1<<width-1)
		}
		s := c.shares[own.entry()]
		makeRoom(x>>(32-scaleBits) >= s.frequency())
		x = s.put(x)
	}
	return append(append(dst, x), raw.View[uint32](halves[at:])...), 0
}

func (c stripCoder) Decode(
	strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask, contexts strips.Contexts,
) bool {
	*strip = tile.Strip{}
	if len(src) == 0 {
		return tag == 0
	}
	x, halves := src[0], raw.View[uint16](src[1:])
	refill := func() {
		if x < leastState && len(halves) > 0 {
			x, halves = x<<roundBits|uint32(halves[0]), halves[1:]
		}
	}
	for b, i := range tile.Members(valid) {
		context := contexts.At(strip, b, i)
		var t Token
		t, x = c.take(uint32(context), x)
		refill()
		number, rawBits := uint32(0), uint8(32)
		if t < AnyNumber {
			number, rawBits = firsts[t]<<noiseBits(context), widths[t]+noiseBits(context)
		}
		for from := uint8(0); from < rawBits; from += roundBits {
			width := min(rawBits-from, roundBits)
			number, x = number+x&(1<<width-1)<<from, x>>width
			refill()
		}
		strip[b][i] = uint32(records.Unzigzag(number))
	}
	return tag == 0 && x == leastState && len(halves) <= 1
}
