package tiled

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/stage/exceptions"
	"github.com/gosz/gosz/internal/stage/signs"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

func encode[T codec.Float](dst []byte, array []T, s Stages, p codec.Params) ([]byte, error) {
	all, tiles := newWorker(array, s, p), s.Grid.Tiles()
	table, coder, err := payload.Fit(s.Coder, Samples(tiles), tiles, func() (payload.Counter, func()) {
		w, end := all.start(nil)
		return w.countTile, end
	})
	if err != nil {
		return dst, err
	}
	all.coder = coder
	visitor := p.Visitor.Take()
	return payload.AppendTiles(dst, table, tiles, func() (payload.Encoder, func()) {
		w, end := all.start(visitor)
		return w.encodeTile, end
	}), nil
}

func (w *worker[T]) countTile(counts []uint32, index int) {
	w.tile.Locate(w.Grid, index)
	if w.tile.Len() == 0 {
		return
	}
	defer w.clock.Lap("histogram", w.clock.Start())
	w.quantizeTile()
	w.predictTile()
	for s := range tile.Strips {
		w.Coder.Count(counts, transfer.StripOf(&w.codes, s), transfer.StripOf(&w.tile.Valid, s), w.contexts)
	}
}

// encodeTile appends a tile to dst in its smallest form, and returns its entry with a start of zero.
func (w *worker[T]) encodeTile(dst []uint32, index int) ([]uint32, payload.Entry) {
	t := &w.tile
	t.Locate(w.Grid, index)
	if t.Len() == 0 {
		return dst, payload.NewEntry(payload.Plain, 0, 0)
	}
	start := w.clock.Start()
	sections, onlyExceptions := w.quantizeTile()
	start = w.clock.Lap("quantize", start)
	prediction := w.predictTile()
	defer w.clock.Lap("code", w.clock.Lap("predict", start))

	var d payload.Directory
	w.strips = w.strips[:0]
	for s, section := range sections {
		transfer.Prefetch(w.array, t, tile.Strips+s)
		words, tag := w.coder.Encode(w.strips, transfer.StripOf(&w.codes, s), transfer.StripOf(&t.Valid, s), w.contexts)
		d[s] = payload.NewDescriptor(len(words)-len(w.strips), len(section), tag)
		w.strips = append(words, section...)
	}
	if onlyExceptions || w.Trusted && d == (payload.Directory{}) {
		return w.appendSettled(dst, w.array[t.Origin:][:1]), payload.NewEntry(payload.Uniform, 0, 0)
	}
	head, nibbles := d.Append(append(dst, prediction.Base))
	if 4*(len(head)-len(dst)+len(w.strips)) < t.Len()*raw.Size[T]() {
		return append(head, w.strips...), payload.NewEntry(payload.Coded, prediction.Choice, nibbles)
	}
	for start, n := range t.Runs {
		dst = w.appendSettled(dst, w.array[start:][:n])
	}
	return dst, payload.NewEntry(payload.Plain, 0, 0)
}

// quantizeTile sets the tile's codes. It returns each strip's exceptions, and whether the tile is one repeated
// exception.
func (w *worker[T]) quantizeTile() (sections [tile.Strips][]uint32, onlyExceptions bool) {
	t := &w.tile
	stride := tile.BrickColumns
	if w.Grid.Layout == tile.Line {
		stride = 1
	}
	onlyExceptions = true
	for s := range sections {
		codes, valid := transfer.StripOf(&w.codes, s), transfer.StripOf(&t.Valid, s)
		missed := transfer.StripOf(&w.missed, s)
		var same bool
		transfer.Load(&w.values, w.array, t, s)
		if t.Len() == tile.Len {
			w.visitStrip()
		}
		transfer.Prefetch(w.array, t, s)
		note := w.quantizer.Quantize(codes, missed, &w.values, valid)
		sections[s], same = exceptions.Encode(nil, w.quantizer.Settle, &w.values, missed, valid, note,
			w.array[t.Origin])
		exceptions.Hide(codes, missed, valid, stride)
		onlyExceptions = onlyExceptions && same
	}
	if t.Len() < tile.Len {
		w.visitCopies()
	}
	return sections, onlyExceptions
}

// predictTile leaves residuals, and zeros outside the array.
func (w *worker[T]) predictTile() tile.Prediction {
	prediction := w.Predictor.Forward(&w.codes, &w.tile.Tile)
	if w.Skewed {
		signs.Skew(&w.codes, w.Grid.Layout)
	}
	if w.tile.Len() < tile.Len {
		w.tile.ClearOutside(&w.codes)
	}
	return prediction
}

// appendSettled stores what values decode to, not the values. A value then decodes the same whatever its tile's form.
func (w *worker[T]) appendSettled(dst []uint32, values []T) []uint32 {
	at := len(dst)
	dst = append(dst, raw.View[uint32](values)...)
	stored := raw.View[T](dst[at:])
	for i, x := range stored {
		stored[i] = w.quantizer.Settle(x)
	}
	return dst
}
