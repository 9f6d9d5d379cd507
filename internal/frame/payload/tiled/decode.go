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

func decode[T codec.Float](array []T, data []byte, s Stages, p codec.Params) error {
	entries, body, err := payload.Split(data, s.Grid.Tiles())
	if err != nil {
		return err
	}
	all := newWorker(array, s, p)
	if all.coder, err = payload.Load(s.Coder, body, 0, entries[0].Start()); err != nil {
		return err
	}
	visitor := p.Visitor.Take()
	return payload.ReadTiles(entries, body, func() (payload.Decoder, func()) {
		w, end := all.start(visitor)
		return w.decodeTile, func() {
			transfer.Flush()
			end()
		}
	})
}

func (w *worker[T]) decodeTile(words []uint32, e payload.Entry, index int) bool {
	t := &w.tile
	t.Locate(w.Grid, index)
	stored := raw.View[T](words)
	switch {
	case e.Form() == payload.Coded:
		return len(words) > 0 && w.decodeStrips(words, e)
	case e.Form() == payload.Uniform && 4*len(words) == raw.Size[T]():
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
			transfer.Stream(w.array, &w.values, t, s)
		}
		return true
	case e.Form() == payload.Plain && 4*len(words) == t.Len()*raw.Size[T]():
		for start, n := range t.Runs {
			stored = stored[copy(w.array[start:][:n], stored):]
		}
		w.visitRows()
		return true
	}
	return false
}

func (w *worker[T]) decodeStrips(words []uint32, e payload.Entry) bool {
	t := &w.tile
	start := w.clock.Start()
	stored, ok := payload.ReadStrips(words[1:], e.Nibbles())
	if !ok {
		return false
	}
	for s, strip := range stored {
		codes, valid := transfer.StripOf(&w.codes, s), transfer.StripOf(&t.Valid, s)
		if !w.coder.Decode(codes, strip.Words, strip.Tag, valid, w.contexts) {
			return false
		}
	}
	start = w.clock.Lap("code", start)
	if w.Skewed {
		signs.Unskew(&w.codes, w.Grid.Layout)
	}
	if !w.Predictor.Inverse(&w.codes, &t.Tile, tile.Prediction{Choice: e.Choice(), Base: words[0]}) {
		return false
	}
	defer w.clock.Lap("quantize", w.clock.Lap("predict", start))
	for s, strip := range stored {
		w.quantizer.Restore(&w.values, transfer.StripOf(&w.codes, s), exceptions.Note(strip.Exceptions))
		if _, ok := exceptions.Patch(&w.values, strip.Exceptions, transfer.StripOf(&t.Valid, s)); !ok {
			return false
		}
		w.visitStrip()
		transfer.Stream(w.array, &w.values, t, s)
	}
	return true
}
