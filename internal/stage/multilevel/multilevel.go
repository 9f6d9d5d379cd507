package multilevel

import (
	"math/bits"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/space"
	ans "github.com/gosz/gosz/internal/stage/ans2"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/quantize"
)

// Predictor is the stage.
type Predictor struct {
	InPlanes bool // leaves out all but the two fastest axes
}

// For returns the predictor of a shape that is not empty.
func (p Predictor) For(shape codec.Shape) ans.Predictor { return newGrid(shape, p.InPlanes) }

// Traits describes the stage to the pipeline.
func (p Predictor) Traits() trait.Traits {
	return trait.Traits{
		Stage: p, Name: "multilevel", Summary: "closed-loop interpolation with a filter fitted to each pass, as in lpi",
		Axes: space.Rank, Model: survey.Interpolation{ShortAxis: space.ShortAxis}, Quantizes: true,
	}
}

// The contexts that no class of size has: the nearest pair is partly a mask, or wholly.
const partlyMasked, whollyMasked = 1, 31

// A coding is an array on its way in or out.
type coding[T codec.Float] struct {
	*grid
	array []T
	bound float64
	fills *missing.Set[T]
	// Whether no value of an array that is to be encoded is special, and whether none could decode to one either.
	// That spares a test of each.
	isPlain, isClear bool
	hasMask          atomic.Bool // whether a pass has met a special value

	// The lattices. A size is that of a residual, in 32nds of a step; its lowest bit marks a special value.
	// Sizes are whole numbers, kept as floats so that one vector routine serves both.
	values []T
	sizes  []float32
}

func (c *coding[T]) loop(p *pass) *quantize.Loop[T] {
	return quantize.NewLoop[T](c.bound, c.divisor(c.levels[p.level].number), nil)
}

// Encode sets every symbol, and returns the records of the model.
func (g *grid) Encode(streams []ans.Symbols, src codec.Array, p codec.Params) [][]uint32 {
	if src.Type == codec.Float32 {
		return encode(g, streams, codec.Values[float32](src), p)
	}
	return encode(g, streams, codec.Values[float64](src), p)
}

// Decode sets every element of dst.
func (g *grid) Decode(dst codec.Array, stored [][]uint32, streams []ans.Source, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	if dst.Type == codec.Float32 {
		decode(g, codec.Values[float32](dst), stored, streams, p)
	} else {
		decode(g, codec.Values[float64](dst), stored, streams, p)
	}
}

func encode[T codec.Float](g *grid, streams []ans.Symbols, array []T, p codec.Params) [][]uint32 {
	start := p.Clock.Start()
	c := &coding[T]{grid: g, array: array, bound: p.Bound, fills: missing.NewSet[T](p.Fills)}
	c.isPlain, c.isClear = missing.NewFills[T](p.Fills).Survey(array, T(2*p.Bound))
	stored := fitModel(c)
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	c.sweep(stored, func(b *batch[T], stream int) { b.encode(&streams[stream]) })
	return stored
}

func (b *batch[T]) encode(out *ans.Symbols) {
	// In a loop of their own, the loads overlap.
	var values [ans.Lanes]T
	for i, index := range b.indices[:bits.Len32(b.Present)] {
		values[i] = b.array[index]
	}
	var coded uint32
	for i, x := range values[:bits.Len32(b.Present)] {
		code, value, ok := b.loop.QuantizeWide(x, b.predicted[i])
		if ok && (b.isPlain || !b.fills.IsSpecial(x)) && (b.isClear || !b.fills.IsSpecial(value)) {
			b.Numbers[i], coded = records.Zigzag(code), coded|1<<i
			b.keep(i, value, code)
		}
	}
	out.SetNumbers(b.at, &b.Step, coded)
	for set := b.Present &^ coded; set != 0; set &= set - 1 {
		i := bits.TrailingZeros32(set) % ans.Lanes
		if x := values[i]; b.fills.IsSpecial(x) {
			out.SetBits(b.at+i, b.Contexts[i], ans.Special, raw.Bits(x))
			b.keepSpecial(i)
		} else {
			out.SetBits(b.at+i, b.Contexts[i], ans.Exact, raw.Bits(x))
			b.keep(i, x, 0)
		}
	}
}

func decode[T codec.Float](g *grid, array []T, stored [][]uint32, streams []ans.Source, p codec.Params) {
	c := &coding[T]{grid: g, array: array, bound: p.Bound}
	c.sweep(stored, func(b *batch[T], stream int) { b.decode(streams[stream]) })
}

func (b *batch[T]) decode(in ans.Source) {
	in.Decode(&b.Step)
	array, loop := b.array, b.loop
	for i, number := range b.Numbers[:bits.Len32(b.Present)] {
		code := records.Unzigzag(number)
		value := loop.RestoreWide(code, b.predicted[i])
		array[b.indices[i]] = value
		b.keep(i, value, code)
	}
	for set := b.Unusual; set != 0; set &= set - 1 {
		i := bits.TrailingZeros32(set) % ans.Lanes
		switch token, own := b.Token(i); token {
		case ans.Special:
			array[b.indices[i]] = raw.FromBits[T](own)
			b.keepSpecial(i)
		case ans.Exact:
			array[b.indices[i]] = raw.FromBits[T](own)
			b.keep(i, raw.FromBits[T](own), 0)
		}
	}
}
