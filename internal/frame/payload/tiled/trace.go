package tiled

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

func trace[T codec.Float](array []T, r Stages, p codec.Params) codec.Trace {
	out := codec.Trace{Codes: make([]int32, len(array)), Residuals: make([]int32, len(array))}
	all, missed := newWorker(array, r, p), make([][]int, r.Grid.Tiles())
	parallel.Each(len(missed), payload.Batch, func(first, end int) {
		w, done := all.start(nil)
		defer done()
		t := &w.tile
		store := func(dst []int32) {
			for s := range tile.Strips {
				transfer.Store(raw.View[uint32](dst), transfer.StripOf(&w.codes, s), t, s)
			}
		}
		for index := first; index < end && len(array) > 0; index++ {
			t.Locate(r.Grid, index)
			w.quantizeTile()
			store(out.Codes)
			w.Predictor.Forward(&w.codes, &t.Tile)
			store(out.Residuals)
			for s := range tile.Strips {
				for b, i := range tile.Members(transfer.StripOf(&w.missed, s)) {
					x, y, z := r.Grid.Place(s*tile.StripBlocks+b, i)
					missed[index] = append(missed[index], t.Origin+(z*r.Grid.Y+y)*r.Grid.X+x)
				}
			}
		}
	})
	out.Exceptions = slices.Concat(missed...)
	slices.Sort(out.Exceptions)
	return out
}
