package closedloop

import (
	"encoding/binary"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/stage/exceptions"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// MaxSamples is the most tiles of a segment that a fitted coder counts.
const MaxSamples = 96

// samples takes all of a short segment, and a sixteenth of the rest of a long one.
func samples(tiles int) int { return min(tiles, 16+tiles/16, MaxSamples) }

// HeadWords returns the words of a stream that come between its settings and its tables.
func HeadWords(l segments.Layout) int { return len(l.Lengths) + 2*(l.Tiles()+1) }

// A stream is an array's codes on their way in or out.
type stream[T codec.Float] struct {
	segments.Layout
	firstTiles []int
	fitter     strips.Fitter
	coders     []strips.ContextCoder // of each segment
	codes      []int16
	array      []T
}

func newStream[T codec.Float](l segments.Layout, f strips.Fitter, codes []int16, array []T) *stream[T] {
	return &stream[T]{l, l.FirstTiles(), f, make([]strips.ContextCoder, len(l.Lengths)), codes, array}
}

// A worker holds one tile of a stream at a time. Its arrays come first, which aligns them for vectors.
type worker[T codec.Float] struct {
	strip  tile.Strip
	values transfer.Values[T]
	exact  tile.Mask
	words  []uint32

	*stream[T]
	tile    tile.Tile
	segment int
	first   int // the position of the tile's first code
}

func (w *worker[T]) locate(index int) {
	w.segment = 0
	for w.firstTiles[w.segment+1] <= index {
		w.segment++
	}
	w.tile.Locate(tile.Flat(w.Lengths[w.segment]), index-w.firstTiles[w.segment])
	w.first = index * tile.Len
}

// codesOf returns the codes that belong to a strip, and their position.
func (w *worker[T]) codesOf(strip int) ([]int16, int) {
	start := strip * strips.Len
	return w.codes[w.first+start:][:min(max(w.tile.X-start, 0), strips.Len)], w.first + start
}

var everyPlace = transfer.FirstPlaces(strips.Len)

// coded returns the places of a strip that its coder must keep. A coder with no table may run in kernels of its own,
// which know nothing of segments, so it keeps the zeros past a segment's end too.
func (w *worker[T]) coded(strip int) *tile.Mask {
	if w.fitter.Bins() == 0 {
		return &everyPlace
	}
	return transfer.StripOf(&w.tile.Valid, strip)
}

// load sets w.strip to a strip's codes, with zero for each that is exact, and marks those.
func (w *worker[T]) load(strip int) {
	own, _ := w.codesOf(strip)
	if simd.Widen(&w.strip, &w.exact, own) {
		return
	}
	w.strip, w.exact = tile.Strip{}, tile.Mask{}
	for i, code := range own {
		if code == quantize.Exact {
			w.exact[i/tile.BlockLen] |= 1 << (i % tile.BlockLen)
		} else {
			tile.Flatten(&w.strip)[i] = uint32(code)
		}
	}
}

func encodeSegments[T codec.Float](dst []byte, s *stream[T]) ([]byte, error) {
	var tables []uint32
	for segment := range s.Lengths {
		first, tiles := s.firstTiles[segment], s.firstTiles[segment+1]-s.firstTiles[segment]
		table, coder, err := payload.Fit(s.fitter, samples(tiles), tiles, func() (payload.Counter, func()) {
			w := &worker[T]{stream: s}
			return func(counts []uint32, index int) { w.countTile(counts, first+index) }, func() {}
		})
		if err != nil {
			return dst, err
		}
		tables, s.coders[segment] = append(tables, table...), coder
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(tables)))
	}
	return payload.AppendTiles(dst, tables, s.Tiles(), func() (payload.Encoder, func()) {
		return (&worker[T]{stream: s}).encodeTile, func() {}
	}), nil
}

func (w *worker[T]) countTile(counts []uint32, index int) {
	w.locate(index)
	for strip := range tile.Strips {
		w.load(strip)
		w.fitter.Count(counts, &w.strip, w.coded(strip), strips.Contexts{})
	}
}

func (w *worker[T]) encodeTile(dst []uint32, index int) ([]uint32, payload.Entry) {
	w.locate(index)
	var directory payload.Directory
	w.words = w.words[:0]
	for strip := range directory {
		w.load(strip)
		_, position := w.codesOf(strip)
		for b, i := range tile.Members(&w.exact) {
			w.values[b][i] = w.array[w.Index(position+b*tile.BlockLen+i)]
		}
		withCodes, tag := w.coders[w.segment].Encode(w.words, &w.strip, w.coded(strip), strips.Contexts{})
		asItIs := func(x T) T { return x }
		valid := transfer.StripOf(&w.tile.Valid, strip)
		all, _ := exceptions.Encode(withCodes, asItIs, &w.values, &w.exact, valid, 0, 0)
		directory[strip] = payload.NewDescriptor(len(withCodes)-len(w.words), len(all)-len(withCodes), tag)
		w.words = all
	}
	dst, nibbles := directory.Append(dst)
	return append(dst, w.words...), payload.NewEntry(payload.Coded, 0, nibbles)
}

// decodeSegments sets the codes, and puts the values that are stored exactly into the array.
func decodeSegments[T codec.Float](s *stream[T], data []byte) error {
	endsSize := min(4*len(s.Lengths), len(data))
	entries, body, err := payload.Split(data[endsSize:], s.Tiles())
	if err != nil {
		return err
	}
	start := 0
	for segment, end := range raw.View[uint32](data[:endsSize]) {
		if s.coders[segment], err = payload.Load(s.fitter, body, start, int(end)); err != nil {
			return err
		}
		start = int(end)
	}
	return payload.ReadTiles(entries, body, func() (payload.Decoder, func()) {
		return (&worker[T]{stream: s}).decodeTile, func() {}
	})
}

func (w *worker[T]) decodeTile(words []uint32, e payload.Entry, index int) bool {
	w.locate(index)
	stored, ok := payload.ReadStrips(words, e.Nibbles())
	if !ok {
		return false
	}
	for strip, from := range stored {
		if !w.coders[w.segment].Decode(&w.strip, from.Words, from.Tag, w.coded(strip), strips.Contexts{}) {
			return false
		}
		exact, ok := exceptions.Patch(&w.values, from.Exceptions, transfer.StripOf(&w.tile.Valid, strip))
		if !ok {
			return false
		}
		own, position := w.codesOf(strip)
		if !simd.Shorten(own, &w.strip) {
			for i := range own {
				own[i] = int16(tile.Flatten(&w.strip)[i])
			}
		}
		for b, i := range tile.Members(&exact) {
			place := b*tile.BlockLen + i
			own[place], w.array[w.Index(position+place)] = quantize.Exact, w.values[b][i]
		}
	}
	return true
}
