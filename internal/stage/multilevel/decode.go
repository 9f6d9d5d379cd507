package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/stage/ans"
)

// Decode sets every element of dst. Any model and any streams give some values.
func (g *grid) Decode(dst codec.Array, in *ans.Streams, p codec.Params) error {
	g.decodeLevel(dst, &g.axes, 0, in, p)
	return nil
}

// decodeLevel sets an array with the given axes to the places of a level, which may lie above the top.
func (g *grid) decodeLevel(dst codec.Array, to *axes, level int, in *ans.Streams, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	if dst.Type == codec.Float32 {
		decode(g, codec.Values[float32](dst), to, level, in, p.Bound)
	} else {
		decode(g, codec.Values[float64](dst), to, level, in, p.Bound)
	}
}

func decode[T codec.Float](g *grid, array []T, to *axes, level int, in *ans.Streams, bound float64) {
	p := newPyramid[T](g, bound, min(level, g.top()))
	defer p.release()
	p.readModel(in.Model)
	values := p.sweep(nil, func(number int) {
		for i := range p.passes {
			if p.passes[i].level == number {
				p.decodePass(&p.passes[i], in.Decoders)
			}
		}
	})
	defer values.release()
	p.writeOut(array, values, to, level-p.finest)
}

// writeOut sets an array to every (2^shift)th place of the finest level.
func (p *pyramid[T]) writeOut(array []T, values *lattices[T], to *axes, shift int) {
	values.writeOut(array, to, shift)
	if p.masks.count() > 0 {
		p.applyMasks(array, to, shift)
	}
}

// readModel is the inverse of [encoding.model].
func (p *pyramid[T]) readModel(stored [][]uint32) {
	for number := p.finest; number < p.top(); number++ {
		in := records.Reader{Record: stored[number]}
		for filter := range filters {
			if s := p.levels[number].stencil(filter); s != nil {
				p.weights[number][filter].read(&in, s)
			}
		}
	}
	if p.masks = readMasks(stored[p.top()], valueBits[T]()); p.masks.count() > 0 {
		p.allocateMasks()
	}
}

// decodePass gives each stream its tiles of a pass.
func (p *pyramid[T]) decodePass(own *pass, decoders []ans.Decoder) {
	streams, places := min(len(decoders), own.tiles), own.columns*own.rows*columnLen
	parallel.Each(streams, max(streams*taskLen/places, 1), func(first, end int) {
		c := &coder[T]{pyramid: p, lookups: theLookups()}
		for turn := first; turn < end; turn++ {
			d := &decoders[(own.firstTile+turn)%len(decoders)]
			d.Enter(own.group, own.section)
			for number := turn; number < own.tiles; number += len(decoders) {
				c.start(own, number)
				c.decodeTile(d)
			}
		}
	})
}

// decodeTile is the inverse of [coder.listTile].
func (c *coder[T]) decodeTile(d *ans.Decoder) {
	for mask := range c.masks.count() {
		c.decodeMask(d, mask)
	}
	for row := range c.tile.rows {
		c.findContexts(row)
		c.decodeQuads(d, row)
		for c.push(row); c.isDue(row); {
			c.decodeBigs(d)
		}
	}
}
