package format2

import (
	"math/bits"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/stage/quantize"
)

// The contexts that no class of size has: the nearest pair is partly a mask, or wholly.
const partlyMasked, whollyMasked = 1, 31

// A coding is an array on its way out.
type coding[T codec.Float] struct {
	*levelGrid
	array   []T
	bound   float64
	hasMask atomic.Bool // whether a pass has met a special value

	// The lattices. A size is that of a residual, in 32nds of a step; its lowest bit marks a special value.
	// Sizes are whole numbers, kept as floats so that one vector routine serves both.
	values []T
	sizes  []float32
}

func (c *coding[T]) loop(p *pass) *quantize.Loop[T] {
	return quantize.NewLoop[T](c.bound, c.divisor(c.levels[p.level].number), nil)
}

func (g *levelGrid) decode(dst codec.Array, model [][]uint32, streams []source, bound float64) {
	if dst.Type == codec.Float32 {
		(&coding[float32]{levelGrid: g, array: codec.Values[float32](dst), bound: bound}).sweep(model, streams)
	} else {
		(&coding[float64]{levelGrid: g, array: codec.Values[float64](dst), bound: bound}).sweep(model, streams)
	}
}

func (b *batch[T]) decode(in source) {
	in.Decode(&b.Step)
	array, loop := b.array, b.loop
	for i, number := range b.Numbers[:bits.Len32(b.Present)] {
		code := records.Unzigzag(number)
		value := loop.RestoreWide(code, b.predicted[i])
		array[b.indices[i]] = value
		b.keep(i, value, code)
	}
	for set := b.Unusual; set != 0; set &= set - 1 {
		i := bits.TrailingZeros32(set) % laneCount
		switch token, own := b.Token(i); token {
		case special:
			array[b.indices[i]] = raw.FromBits[T](own)
			b.keepSpecial(i)
		case exact:
			array[b.indices[i]] = raw.FromBits[T](own)
			b.keep(i, raw.FromBits[T](own), 0)
		}
	}
}
