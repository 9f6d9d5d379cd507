package format2

import (
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// noiseBits returns how many low bits go raw in a context of package strips.
func noiseBits(context int) uint8 { return uint8(max(context, 5) - 5) }

// LoadStrips returns the coder ans behind a predictor that gives no contexts. It can only decode.
func LoadStrips(table []uint32) (strips.ContextCoder, bool) {
	t := loadTables([][]uint32{table})
	t.prepareDecoding() // A coder is never closed, so the collector takes its slots.
	return stripCoder{tables: t}, len(table) <= records.MaxWords
}

type stripCoder struct {
	strips.ContextCoder
	*tables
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
		if t < anyNumber {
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
