package pipeline

import (
	"fmt"
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/exceptions"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/tile"
)

// split returns a payload's index and the words after it.
func split(payload []byte, tiles int) (entries []entry, body []uint32, err error) {
	indexSize := 8 * (tiles + 1)
	if len(payload) < indexSize {
		return nil, nil, fmt.Errorf("%w: a payload of %d bytes cannot index %d tiles", codec.ErrCorrupt, len(payload), tiles)
	}
	entries = raw.View[entry](payload[:indexSize])
	if indexSize+4*entries[tiles].start() != len(payload) {
		return nil, nil, fmt.Errorf("%w: the tiles do not end where the frame does", codec.ErrCorrupt)
	}
	return entries, raw.View[uint32](payload[indexSize:]), nil
}

func decode[T codec.Float](array []T, payload []byte, r Recipe, p codec.Params) error {
	tiles := r.Grid.Tiles()
	entries, body, err := split(payload, tiles)
	if err != nil {
		return err
	}
	if r.Huffman != nil {
		book, err := r.Book(payload)
		if err != nil {
			return err
		}
		r.Coder = huffman.NewCoder(&book)
	}
	quantizer := quantize.New[T](p.Bound, nil)
	return parallel.Ranges(tiles, batch, func(first, end int) error {
		w := &worker[T]{Recipe: r, array: array, quantizer: quantizer}
		for i := first; i < end; i++ {
			start, stop := entries[i].start(), entries[i+1].start()
			if start > stop || stop > len(body) || !w.decodeTile(body[start:stop], entries[i], i) {
				return fmt.Errorf("%w: tile %d of %d is malformed", codec.ErrCorrupt, i, tiles)
			}
		}
		return nil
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
		if !exceptions.Patch(&w.values, section, tile.StripOf(&t.Valid, s)) {
			return false
		}
		tile.Store(w.array, &w.values, t, s)
	}
	return true
}
