package causal

import (
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/trait"
)

// Predictor is the stage.
type Predictor struct{}

// For returns the predictor of an array that is not empty.
func (Predictor) For(t codec.Type, shape codec.Shape) ans.Predictor {
	g := newGrid(shape)
	return &predictor{grid: g, valueType: t, layout: ans.Layout{
		Kinds: kinds[t], Groups: 1, Sections: 1, Streams: g.streams, Lanes: g.lanes, ModelRecords: g.modelRecords(),
		Values: g.len,
	}}
}

// Traits describes the stage to the pipeline. It finds its own way along four axes, so it needs no folding.
func (p Predictor) Traits() trait.Traits {
	return trait.Traits{
		Stage: p, Name: "causal", Summary: "a filter of earlier neighbours that is fitted to the array, as in lpc",
	}
}

// A predictor is the stage for one type and shape.
type predictor struct {
	*grid
	valueType codec.Type
	layout    ans.Layout
}

func (p *predictor) Layout() *ans.Layout { return &p.layout }

func (p *predictor) Encode(src codec.Array, params codec.Params) ans.Listing {
	if src.Type == codec.Float32 {
		return encode(p.grid, codec.Values[float32](src), params)
	}
	return encode(p.grid, codec.Values[float64](src), params)
}

func (p *predictor) Decode(dst codec.Array, in *ans.Streams, params codec.Params) error {
	defer params.Clock.Lap("predict", params.Clock.Start())
	if dst.Type == codec.Float32 {
		return decode(p.grid, codec.Values[float32](dst), in, params)
	}
	return decode(p.grid, codec.Values[float64](dst), in, params)
}

func (p *predictor) Trace(src codec.Array, params codec.Params) codec.Trace {
	if src.Type == codec.Float32 {
		return trace(p.grid, codec.Values[float32](src), params)
	}
	return trace(p.grid, codec.Values[float64](src), params)
}

// eachEncoder fits a model to an array, and calls f with each stream's encoder, on all cores.
func eachEncoder[T codec.Float](g *grid, array []T, p codec.Params, f func(*encoder[T])) *model {
	start := p.Clock.Start()
	src := newSource(g, array, p)
	defer src.close()
	m := newSampler(g, src).fit()
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	parallel.Each(g.streams, 1, func(stream, _ int) {
		e := newEncoder(g, m, src, stream)
		defer e.close()
		f(e)
	})
	return m
}

func encode[T codec.Float](g *grid, array []T, p codec.Params) ans.Listing {
	runs, paging := make([]ans.Run, g.streams), g.paging(raw.Size[T]())
	var taken atomic.Int64
	m := eachEncoder(g, array, p, func(e *encoder[T]) {
		pages := pageCount{paging: paging}
		runs[e.stream].Steps = e.list(ans.StepsPool.Get(g.rounds * roundLen)[:0], &pages)
		taken.Add(int64(pages.taken))
	})
	givesUp := g.streams+int(taken.Load()) > paging.pages
	return ans.Listing{Model: g.store(m), Streams: g.streams, Runs: runs, GivesUp: givesUp}
}

func trace[T codec.Float](g *grid, array []T, p codec.Params) codec.Trace {
	t, isException := codec.Trace{Codes: make([]int32, g.len), Residuals: make([]int32, g.len)}, make([]bool, g.len)
	eachEncoder(g, array, p, func(e *encoder[T]) { e.trace(&t, isException) })
	for index, is := range isException {
		if is {
			t.Exceptions = append(t.Exceptions, index)
		}
	}
	return t
}

var modelPool sync.Pool

func decode[T codec.Float](g *grid, array []T, in *ans.Streams, p codec.Params) error {
	if len(in.Decoders) != g.streams {
		return damage.Errorf("the payload has %d streams, and its shape needs %d", len(in.Decoders), g.streams)
	}
	m, q := reuse.From[model](&modelPool), dual.New[T](p.Bound, nil)
	defer modelPool.Put(m)
	g.load(m, in.Model)
	m.shift = min(m.shift, mostShift(raw.Size[T]()))
	parallel.Each(g.streams, 1, func(stream, _ int) {
		d := decoder[T]{wave: g.newWave(m, stream), array: array, in: &in.Decoders[stream], quantizer: q}
		defer d.close()
		d.run()
	})
	return nil
}
