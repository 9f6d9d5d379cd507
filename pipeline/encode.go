package pipeline

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/exceptions"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/tile"
)

func encode[T codec.Float](dst []byte, array []T, r Recipe, p codec.Params) ([]byte, error) {
	trusted, fault := r.isBuiltIn(), new(fault)
	all := worker[T]{Recipe: r.checked(fault), array: array, quantizer: quantize.New[T](p.Bound, p.Fills), clock: p.Clock}
	var stored []uint32
	if r.Huffman != nil {
		book := fitSample(*r.Huffman, samples(r.Grid.Tiles()), r.Grid.Tiles(), func() (func(*histogram.Counts, int), func()) {
			w, end := all.start(nil)
			return w.countTile, end
		})
		stored, all.Coder = book.Append(nil), huffman.NewCoder(&book)
	}
	visitor := p.Visitor.Take()
	out := appendTiles(dst, stored, r.Grid.Tiles(), func() (func([]uint32, int) ([]uint32, entry), func()) {
		w, end := all.start(visitor)
		return func(dst []uint32, index int) ([]uint32, entry) { return w.encodeTile(dst, index, trusted) }, end
	})
	if err := fault.get(); err != nil {
		return dst, err
	}
	return out, nil
}

func (w *worker[T]) countTile(counts *histogram.Counts, index int) {
	if w.tile.Locate(w.Grid, index); w.tile.Len() == 0 {
		return
	}
	defer w.clock.Lap("histogram", w.clock.Start())
	w.quantizeTile()
	w.predictTile()
	for s := range tile.Strips {
		w.Huffman.Count(counts, tile.StripOf(&w.codes, s), tile.StripOf(&w.tile.Valid, s))
	}
}

// encodeTile appends a tile to dst in its smallest form, and returns its entry with a start of zero.
// Only with trusted stages does a tile that codes to nothing have values that are all equal.
func (w *worker[T]) encodeTile(dst []uint32, index int, trusted bool) ([]uint32, entry) {
	t := &w.tile
	t.Locate(w.Grid, index)
	if t.Len() == 0 {
		return dst, newEntry(plain, 0, 0)
	}
	start := w.clock.Start()
	sections, onlyExceptions := w.quantizeTile()
	start = w.clock.Lap("quantize", start)
	prediction := w.predictTile()
	defer w.clock.Lap("code", w.clock.Lap("predict", start))

	var d directory
	w.strips = w.strips[:0]
	for s, section := range sections {
		tile.Prefetch(w.array, t, tile.Strips+s)
		words, tag := w.Coder.Encode(w.strips, tile.StripOf(&w.codes, s), tile.StripOf(&t.Valid, s))
		d[s] = newListing(len(words)-len(w.strips), len(section), tag)
		w.strips = append(words, section...)
	}
	if onlyExceptions || trusted && d == (directory{}) {
		return w.appendSettled(dst, w.array[t.Origin:][:1]), newEntry(uniform, 0, 0)
	}
	if head, nibbles := d.append(append(dst, prediction.Base)); 4*(len(head)-len(dst)+len(w.strips)) < t.Len()*raw.Size[T]() {
		return append(head, w.strips...), newEntry(coded, prediction.Choice, nibbles)
	}
	for row := range t.Rows {
		dst = w.appendSettled(dst, w.array[row:][:t.X])
	}
	return dst, newEntry(plain, 0, 0)
}

// quantizeTile sets the tile's codes. It returns each strip's exceptions, and whether the tile is one repeated exception.
func (w *worker[T]) quantizeTile() (sections [tile.Strips][]uint32, onlyExceptions bool) {
	t := &w.tile
	stride := tile.BrickColumns
	if w.Grid.Layout == tile.Line {
		stride = 1
	}
	onlyExceptions = true
	for s := range sections {
		codes, valid, missed := tile.StripOf(&w.codes, s), tile.StripOf(&t.Valid, s), tile.StripOf(&w.missed, s)
		var same bool
		if tile.Load(&w.values, w.array, t, s); t.Len() == tile.Len {
			w.visitStrip()
		}
		tile.Prefetch(w.array, t, s)
		note := w.quantizer.Quantize(codes, missed, &w.values, valid)
		sections[s], same = exceptions.Encode(nil, w.quantizer.Settle, &w.values, missed, valid, note, w.array[t.Origin])
		exceptions.Hide(codes, missed, valid, stride)
		onlyExceptions = onlyExceptions && same
	}
	if t.Len() < tile.Len {
		w.visitRows()
	}
	return sections, onlyExceptions
}

// predictTile leaves residuals, and zeros outside the array.
func (w *worker[T]) predictTile() lorenzo.Prediction {
	prediction := w.Predictor.Forward(&w.codes, &w.tile)
	if w.Huffman != nil {
		lorenzo.Skew(&w.codes, w.Grid.Layout)
	}
	if w.tile.Len() < tile.Len {
		clearOutside(&w.codes, &w.tile)
	}
	return prediction
}

func clearOutside(codes *tile.Codes, t *tile.Tile) {
	for b, valid := range &t.Valid {
		if valid == 0 {
			codes[b] = tile.Block{}
			continue
		}
		for outside := ^valid; outside != 0; outside &= outside - 1 {
			codes[b][bits.TrailingZeros32(outside)] = 0
		}
	}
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
