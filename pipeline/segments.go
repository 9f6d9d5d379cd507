package pipeline

import (
	"encoding/binary"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/simd"
	"github.com/gosz/gosz/stage/exceptions"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Segments is the back end of a closed-loop predictor. It stores the predictor's 16-bit codes with a Huffman codebook
// for each segment, and with them the values whose code is quantize.Exact.
//
// Its stream is a word for each codebook that says where it ends, an index as for any payload, the codebooks, and the
// tiles. A tile is a directory and strips, with no base. segments.cuh does the same on a GPU.
type Segments struct {
	Lengths []int                  // each segment starts at the next multiple of tile.Len
	Index   func(position int) int // where in the array a code's value lies
	Model   huffman.Model
}

// SegmentSamples is the most tiles of a segment that its histogram counts.
const SegmentSamples = 96

// segmentSamples takes all of a short segment, and a sixteenth of the rest of a long one.
func segmentSamples(tiles int) int { return min(tiles, 16+tiles/16, SegmentSamples) }

// firstTiles returns the first tile of each segment, and then the number of tiles.
func (s Segments) firstTiles() []int {
	firsts := []int{0}
	for _, length := range s.Lengths {
		firsts = append(firsts, firsts[len(firsts)-1]+tile.Flat(length).Tiles())
	}
	return firsts
}

// Len returns the length of the slice that holds the codes.
func (s Segments) Len() int { return s.firstTiles()[len(s.Lengths)] * tile.Len }

// HeadWords returns the words of a stream that come before its codebooks.
func (s Segments) HeadWords() int { return len(s.Lengths) + 2*(s.Len()/tile.Len+1) }

// AppendForDevice appends up to 16 segments as Table in segments.cuh.
func (s Segments) AppendForDevice(dst []byte) []byte {
	var lengths [16]uint64
	var firsts [len(lengths) + 2]uint32
	for i, length := range s.Lengths {
		lengths[i] = uint64(length)
	}
	own := s.firstTiles()
	for i := range firsts {
		firsts[i] = uint32(own[min(i, len(s.Lengths))])
	}
	firsts[len(firsts)-1] = uint32(len(s.Lengths))
	return append(append(dst, raw.View[byte](lengths[:])...), raw.View[byte](firsts[:])...)
}

// A segmentTile is a tile of codes on its way in or out. Its arrays come first, which aligns them for vectors.
type segmentTile[T codec.Float] struct {
	strip  tile.Strip
	values [tile.StripBlocks][tile.BlockLen]T
	missed tile.Mask
	tile.Tile
	position int // of its first code
}

func (t *segmentTile[T]) locate(s Segments, firsts []int, segment, index int) {
	t.Locate(tile.Flat(s.Lengths[segment]), index)
	t.position = (firsts[segment] + index) * tile.Len
}

// codesOf returns the part of codes that belongs to a strip, and its position.
func (t *segmentTile[T]) codesOf(codes []int16, strip int) ([]int16, int) {
	start := strip * strips.Len
	return codes[t.position+start:][:min(max(t.X-start, 0), strips.Len)], t.position + start
}

func (t *segmentTile[T]) load(codes []int16, strip int) {
	own, _ := t.codesOf(codes, strip)
	if simd.Widen(&t.strip, &t.missed, own) {
		return
	}
	t.strip, t.missed = tile.Strip{}, tile.Mask{}
	for i, code := range own {
		if code == quantize.Exact {
			t.missed[i/tile.BlockLen] |= 1 << (i % tile.BlockLen)
		} else {
			tile.Flatten(&t.strip)[i] = uint32(code)
		}
	}
}

// EncodeSegments appends the stream of an array's codes to dst.
func EncodeSegments[T codec.Float](dst []byte, s Segments, codes []int16, array []T) []byte {
	firsts := s.firstTiles()
	var books []uint32
	coders := make([]*huffman.Coder, len(s.Lengths))
	for segment := range s.Lengths {
		tiles := firsts[segment+1] - firsts[segment]
		book := fitSample(s.Model, segmentSamples(tiles), tiles, func() (func(*histogram.Counts, int), func()) {
			t := new(segmentTile[T])
			return func(counts *histogram.Counts, index int) {
				t.locate(s, firsts, segment, index)
				for strip := range tile.Strips {
					t.load(codes, strip)
					s.Model.Count(counts, &t.strip, tile.StripOf(&t.Valid, strip))
				}
			}, func() {}
		})
		books, coders[segment] = book.Append(books), huffman.NewCoder(&book)
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(books)))
	}
	return appendTiles(dst, books, firsts[len(s.Lengths)], func() (func([]uint32, int) ([]uint32, entry), func()) {
		t := new(segmentTile[T])
		var words []uint32
		return func(dst []uint32, index int) ([]uint32, entry) {
			segment := segmentOf(firsts, index)
			t.locate(s, firsts, segment, index-firsts[segment])
			var d directory
			words = words[:0]
			for strip := range d {
				t.load(codes, strip)
				_, position := t.codesOf(codes, strip)
				for b, i := range tile.Members(&t.missed) {
					t.values[b][i] = array[s.Index(position+b*tile.BlockLen+i)]
				}
				valid := tile.StripOf(&t.Valid, strip)
				withCodes, tag := coders[segment].Encode(words, &t.strip, valid)
				all, _ := exceptions.Encode(withCodes, func(x T) T { return x }, &t.values, &t.missed, valid, 0, 0)
				d[strip], words = newListing(len(withCodes)-len(words), len(all)-len(withCodes), tag), all
			}
			dst, nibbles := d.append(dst)
			return append(dst, words...), newEntry(coded, 0, nibbles)
		}, func() {}
	})
}

func segmentOf(firsts []int, index int) (segment int) {
	for firsts[segment+1] <= index {
		segment++
	}
	return segment
}

// DecodeSegments sets the codes from a stream, and puts the values that are stored exactly into the array.
func DecodeSegments[T codec.Float](codes []int16, array []T, s Segments, stream []byte) error {
	firsts := s.firstTiles()
	tiles, endsSize := firsts[len(s.Lengths)], min(4*len(s.Lengths), len(stream))
	entries, body, err := split(stream[endsSize:], tiles)
	if err != nil {
		return err
	}
	coders, start := make([]*huffman.Coder, len(s.Lengths)), 0
	for segment, end := range raw.View[uint32](stream[:endsSize]) {
		if coders[segment], err = readCoder(s.Model, body, start, int(end)); err != nil {
			return err
		}
		start = int(end)
	}
	return readTiles(entries, body, func() (func([]uint32, entry, int) bool, func()) {
		t := new(segmentTile[T])
		return func(words []uint32, e entry, index int) bool {
			segment := segmentOf(firsts, index)
			t.locate(s, firsts, segment, index-firsts[segment])
			return t.decode(codes, array, s, coders[segment], words, e)
		}, func() {}
	})
}

func (t *segmentTile[T]) decode(codes []int16, array []T, s Segments, coder *huffman.Coder, words []uint32, e entry) bool {
	stored, ok := readStrips(words, e.nibbles())
	if !ok {
		return false
	}
	for strip, from := range stored {
		valid := tile.StripOf(&t.Valid, strip)
		if !coder.Decode(&t.strip, from.words, from.tag, valid) {
			return false
		}
		missed, ok := exceptions.Patch(&t.values, from.exceptions, valid)
		if !ok {
			return false
		}
		own, position := t.codesOf(codes, strip)
		if !simd.Shorten(own, &t.strip) {
			for i := range own {
				own[i] = int16(tile.Flatten(&t.strip)[i])
			}
		}
		for b, i := range tile.Members(&missed) {
			own[b*tile.BlockLen+i], array[s.Index(position+b*tile.BlockLen+i)] = quantize.Exact, t.values[b][i]
		}
	}
	return true
}
