package pipeline

import (
	"sync"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

// A box is a tile in C order, as [Predict] and [PredictRow] see it. Its codes count from the tile's first.
type box struct {
	codes, residuals [tile.Len]int32
	zeros            [tile.Len]int32 // a row outside the tile
	order            transfer.Tile   // the tile as an array of its own

	y, z        int // of the row in hand
	decoding    bool
	format1     bool // in which every negative step gave zero
	lookedAhead bool
}

var boxes sync.Pool

// lookedAhead is the choice of a predictor that asked for a later code. No tile can store it.
const lookedAhead = 0xff

// boxFor returns a box of a tile's extents, which should go back to boxes.
func boxFor(t *tile.Tile) *box {
	b := reuse.From[box](&boxes)
	b.order.Locate(tile.Grid{Layout: t.Grid.Layout, X: t.X, Y: t.Y, Z: t.Z, Across: t.Grid.Across}, 0)
	b.decoding, b.format1, b.lookedAhead = false, false, false
	clear(b.zeros[:t.X]) // The last predictor may have written there.
	return b
}

// unpack copies a tile's blocks into C order.
func (b *box) unpack(dst *[tile.Len]int32, blocks *tile.Codes) {
	for s := range tile.Strips {
		transfer.Store(raw.View[uint32](dst[:]), transfer.StripOf(blocks, s), &b.order, s)
	}
}

// pack is the inverse of unpack.
func (b *box) pack(blocks *tile.Codes, src *[tile.Len]int32) {
	for s := range tile.Strips {
		transfer.Load(transfer.StripOf(blocks, s), raw.View[uint32](src[:]), &b.order, s)
	}
}

// row returns a row of the codes or of the residuals.
func (b *box) row(of *[tile.Len]int32, y, z int) []int32 {
	return of[(z*b.order.Y+y)*b.order.X:][:b.order.X:b.order.X]
}

// predictRows has a predictor turn values from codes into residuals, or back.
func (b *box) predictRows(predict PredictRow, values *[tile.Len]int32) {
	for b.z = range b.order.Z {
		for b.y = range b.order.Y {
			predict(Row{b.row(values, b.y, b.z), b})
		}
	}
}

// forward is [Predictor.Forward].
func forward(predict PredictRow, codes *tile.Codes, t *tile.Tile) Prediction {
	b, base := boxFor(t), codes[0][0]
	defer boxes.Put(b)
	transfer.Add(codes, -base)
	b.unpack(&b.codes, codes)
	b.residuals = b.codes
	b.predictRows(predict, &b.residuals)
	b.pack(codes, &b.residuals)
	if b.lookedAhead {
		return Prediction{Choice: lookedAhead}
	}
	return Prediction{Base: base}
}

// inverse is [Predictor.Inverse].
func inverse(predict PredictRow, codes *tile.Codes, t *tile.Tile, p Prediction, format1 bool) bool {
	b := boxFor(t)
	defer boxes.Put(b)
	b.decoding, b.format1 = true, format1
	b.unpack(&b.codes, codes)
	b.predictRows(predict, &b.codes)
	b.pack(codes, &b.codes)
	transfer.Add(codes, p.Base)
	return p.Choice == 0
}
