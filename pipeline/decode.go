package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/exceptions"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/tile"
)

func decode[T codec.Float](array []T, payload []byte, r Recipe, p codec.Params) error {
	entries, body, err := split(payload, r.Grid.Tiles())
	if err != nil {
		return err
	}
	if r.Huffman != nil {
		if r.Coder, err = readCoder(*r.Huffman, body, 0, entries[0].start()); err != nil {
			return err
		}
	}
	all := worker[T]{Recipe: r, array: array, quantizer: quantize.New[T](p.Bound, p.Fills), clock: p.Clock}
	visitor := p.Visitor.Take()
	return readTiles(entries, body, func() (func([]uint32, entry, int) bool, func()) {
		w, end := all.start(visitor)
		return w.decodeTile, func() {
			tile.Flush()
			end()
		}
	})
}

func (w *worker[T]) decodeTile(words []uint32, e entry, index int) bool {
	t := &w.tile
	t.Locate(w.Grid, index)
	stored := raw.View[T](words)
	switch {
	case e.form() == coded:
		return len(words) > 0 && w.decodeStrips(words, e)
	case e.form() == uniform && 4*len(words) == raw.Size[T]():
		first := &w.values[0]
		for i := range first {
			first[i] = stored[0]
		}
		if w.visit != nil {
			w.visit(raw.View[byte](first[:]))
		}
		for b := range w.values {
			w.values[b] = *first
		}
		for s := range tile.Strips {
			tile.Stream(w.array, &w.values, t, s)
		}
		return true
	case e.form() == plain && 4*len(words) == t.Len()*raw.Size[T]():
		for row := range t.Rows {
			stored = stored[copy(w.array[row:][:t.X], stored):]
		}
		w.visitRows()
		return true
	}
	return false
}

func (w *worker[T]) decodeStrips(words []uint32, e entry) bool {
	t := &w.tile
	start := w.clock.Start()
	stored, ok := readStrips(words[1:], e.nibbles())
	if !ok {
		return false
	}
	for s, strip := range stored {
		if !w.Coder.Decode(tile.StripOf(&w.codes, s), strip.words, strip.tag, tile.StripOf(&t.Valid, s)) {
			return false
		}
	}
	start = w.clock.Lap("code", start)
	if w.Huffman != nil {
		lorenzo.Unskew(&w.codes, w.Grid.Layout)
	}
	if !w.Predictor.Inverse(&w.codes, t, lorenzo.Prediction{Choice: e.choice(), Base: words[0]}) {
		return false
	}
	defer w.clock.Lap("quantize", w.clock.Lap("predict", start))
	for s, strip := range stored {
		w.quantizer.Restore(&w.values, tile.StripOf(&w.codes, s), exceptions.Note(strip.exceptions))
		if _, ok := exceptions.Patch(&w.values, strip.exceptions, tile.StripOf(&t.Valid, s)); !ok {
			return false
		}
		w.visitStrip()
		tile.Stream(w.array, &w.values, t, s)
	}
	return true
}
