package multilevel

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/missing"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/records"
	"github.com/gosz/gosz/stage/ans"
	"github.com/gosz/gosz/stage/quantize"
)

// The contexts that no class of size has: the nearest pair is partly a mask, or wholly.
const partlyMasked, whollyMasked = 1, 31

// A coding is an array on its way in or out.
type coding[T codec.Float] struct {
	*Grid
	array []T
	bound float64
	fills *missing.Set[T]
	// Whether an array that is to be encoded has no special value, which spares a test of each.
	isPlain bool

	// The lattices. A size is that of a residual, in 32nds of a step; its lowest bit marks a special value.
	// Sizes are whole numbers, kept as floats so that one vector routine serves both.
	values []T
	sizes  []float32
}

func (c *coding[T]) loop(p *pass) *quantize.Loop[T] {
	return quantize.NewLoop[T](c.bound, divisor(c.levels[p.level].number), nil)
}

// Encode sets every symbol, and returns the records of the model.
func (g *Grid) Encode(streams []ans.Symbols, src codec.Array, p codec.Params) [][]uint32 {
	if src.Type == codec.Float32 {
		return encode(g, streams, codec.Values[float32](src), p)
	}
	return encode(g, streams, codec.Values[float64](src), p)
}

// Decode sets every element of dst.
func (g *Grid) Decode(dst codec.Array, stored [][]uint32, streams []*ans.Decoder, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	if dst.Type == codec.Float32 {
		decode(g, codec.Values[float32](dst), stored, streams, p)
	} else {
		decode(g, codec.Values[float64](dst), stored, streams, p)
	}
}

func encode[T codec.Float](g *Grid, streams []ans.Symbols, array []T, p codec.Params) [][]uint32 {
	start := p.Clock.Start()
	c := &coding[T]{Grid: g, array: array, bound: p.Bound, fills: missing.NewSet[T](p.Fills)}
	c.isPlain = missing.NewFills[T](p.Fills).AllOrdinary(array)
	stored := fitModel(c)
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	c.sweep(stored, func(b *batch[T], stream int) {
		out := &streams[stream]
		// In a loop of their own, the loads overlap.
		var values [ans.Lanes]T
		for i, index := range b.indices[:bits.Len32(b.Present)] {
			values[i] = array[index]
		}
		for i := range ans.Lanes {
			at := b.at + i
			if b.Present>>i&1 == 0 {
				out.List[at] = ans.Absent
				continue
			}
			x := values[i]
			if !c.isPlain && c.fills.IsSpecial(x) {
				out.SetBits(at, b.Contexts[i], ans.Special, raw.Bits(x))
				b.keepSpecial(i)
			} else if code, value, ok := b.loop.QuantizeWide(x, b.predicted[i]); ok && !c.fills.IsSpecial(value) {
				out.SetNumber(at, b.Contexts[i], uint64(records.Zigzag(code)), b.Shifts[i])
				b.keep(i, value, code)
			} else {
				out.SetBits(at, b.Contexts[i], ans.Exact, raw.Bits(x))
				b.keep(i, x, 0)
			}
		}
	})
	return stored
}

func decode[T codec.Float](g *Grid, array []T, stored [][]uint32, streams []*ans.Decoder, p codec.Params) {
	c := &coding[T]{Grid: g, array: array, bound: p.Bound}
	c.sweep(stored, func(b *batch[T], stream int) {
		streams[stream].Decode(&b.Step)
		for i := range bits.Len32(b.Present) {
			to := &array[b.indices[i]]
			switch b.Tokens[i] {
			case ans.Special:
				*to = raw.FromBits[T](b.Values[i])
				b.keepSpecial(i)
			case ans.Exact:
				*to = raw.FromBits[T](b.Values[i])
				b.keep(i, *to, 0)
			default:
				code := records.Unzigzag(uint32(b.Values[i]))
				*to = b.loop.RestoreWide(code, b.predicted[i])
				b.keep(i, *to, code)
			}
		}
	})
}
