package pipeline

import (
	"math/bits"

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
	quantizer := quantize.New[T](p.Bound, nil)
	return readTiles(entries, body, func() func([]uint32, entry, int) bool {
		return (&worker[T]{Recipe: r, array: array, quantizer: quantizer}).decodeTile
	})
}

func (w *worker[T]) decodeTile(words []uint32, e entry, index int) bool {
	t := &w.tile
	t.Locate(w.Grid, index)
	stored := raw.View[T](words)
	switch {
	case e.form() == coded:
		return len(words) > bits.OnesCount8(e.nibbles()) && w.decodeStrips(words, e)
	case e.form() == uniform && 4*len(words) == raw.Size[T]():
		for row := range t.Rows {
			for i := range t.X {
				w.array[row+i] = stored[0]
			}
		}
		return true
	case e.form() == plain && 4*len(words) == t.Len()*raw.Size[T]():
		for row := range t.Rows {
			stored = stored[copy(w.array[row:][:t.X], stored):]
		}
		return true
	}
	return false
}

func (w *worker[T]) decodeStrips(words []uint32, e entry) bool {
	t := &w.tile
	var sections [tile.Strips][]uint32
	listings, rest := readDirectory(words[1:], e.nibbles())
	for s, d := range listings {
		middle, end := d.coderWords(), d.coderWords()+d.exceptionWords()
		if end > len(rest) || !w.Coder.Decode(tile.StripOf(&w.codes, s), rest[:middle], d.tag(), tile.StripOf(&t.Valid, s)) {
			return false
		}
		sections[s], rest = rest[middle:end], rest[end:]
	}
	if len(rest) > 0 || !w.Predictor.Inverse(&w.codes, t, lorenzo.Prediction{Choice: e.choice(), Base: words[0]}) {
		return false
	}
	for s, section := range sections {
		w.quantizer.Restore(&w.values, tile.StripOf(&w.codes, s), exceptions.Origin(section))
		if _, ok := exceptions.Patch(&w.values, section, tile.StripOf(&t.Valid, s)); !ok {
			return false
		}
		tile.Store(w.array, &w.values, t, s)
	}
	return true
}
