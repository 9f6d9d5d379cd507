// Package palette is a lossless codec for floats that were rounded before: to decimals, by GRIB, or from integers in
// other units. Such an array has few distinct values. The codec lists them, and lpc codes each element's place in the
// list, which is as smooth as the field itself.
//
// docs/spec/payloads.md gives the layout.
package palette

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/variants/lossless"
	"github.com/gosz/gosz/variants/lpc"
)

// Codec is palette. It stores an array as zstd does where that is smaller.
var Codec codec.Codec = palette{}

type palette struct{}

const (
	headerSize = 8       // the count of the list's entries, and its bytes
	mostLen    = 1 << 18 // entries, which limits the time to find that an array has too many
)

// A word holds the bits of a float.
type word interface{ uint32 | uint64 }

func (palette) Info() codec.Info {
	return codec.Info{
		Name: "palette", Summary: "lossless: lpc on a list of the distinct values, for floats that were rounded before",
		Lossless: true, Unchecked: true,
	}
}

func (palette) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	best, err := lossless.Zstd.Encode(make([]byte, headerSize), src, p)
	var listed []byte
	switch {
	case err != nil:
	case src.Type == codec.Float32:
		listed, err = encode[uint32](src, p)
	case src.Type == codec.Float64:
		listed, err = encode[uint64](src, p)
	}
	if listed != nil && len(listed) < len(best) {
		best = listed
	}
	return append(dst, best...), err
}

// encode returns nil if there are too many distinct values.
func encode[W word](src codec.Array, p codec.Params) ([]byte, error) {
	words, places := raw.View[W](src.Data), map[W]uint32{}
	for i, w := range words {
		if i > 0 && w == words[i-1] {
			continue
		}
		if places[toKey(w)] = 0; len(places) > min(mostLen, len(words)/2) {
			return nil, nil
		}
	}
	keys := slices.Sorted(maps.Keys(places))
	gaps, entries := make([]W, len(keys)), make([]W, len(keys))
	var before W
	for i, key := range keys {
		places[key], gaps[i], entries[i], before = uint32(i), key-before, fromKey(key), key
	}
	payload, err := lossless.Zstd.Encode(make([]byte, headerSize), asFloats(gaps, src.Type), p)
	if err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint32(payload, uint32(len(keys)))
	binary.LittleEndian.PutUint32(payload[4:], uint32(len(payload)-headerSize))

	indices := codec.NewArray(indexType(len(keys)), src.Shape)
	if indices.Type == codec.Uint16 {
		lookUp(raw.View[uint16](indices.Data), words, places)
	} else {
		lookUp(raw.View[uint32](indices.Data), words, places)
	}
	job := codec.Job{
		Codec: lpc.Codec, Bound: codec.Abs(0), Fills: missingPlaces(asFloats(entries, src.Type), p), NoChecksum: true,
	}
	return frame.Encode(payload, job, indices, frame.Extras{})
}

func lookUp[I uint16 | uint32, W word](indices []I, words []W, places map[W]uint32) {
	for i, w := range words {
		indices[i] = I(places[toKey(w)])
	}
}

// missingPlaces returns those of the entries that mark missing data, which must not enter a prediction.
func missingPlaces(entries codec.Array, p codec.Params) (places []float64) {
	fills := missing.NewFills[float64](p.Fills)
	for i := 0; i < entries.Shape.Len() && len(places) < wire.MaxDeclaredFills; i++ {
		if !fills.IsOrdinary(entries.At(i)) {
			places = append(places, float64(i))
		}
	}
	return places
}

func (palette) Decode(dst codec.Array, payload []byte, p codec.Params) error {
	if len(payload) < headerSize {
		return fmt.Errorf("%w: the payload has no header", codec.ErrCorrupt)
	}
	count, size := int(binary.LittleEndian.Uint32(payload)), int(binary.LittleEndian.Uint32(payload[4:]))
	switch payload = payload[headerSize:]; {
	case count == 0 && size == 0:
		return lossless.Zstd.Decode(dst, payload, p)
	case count == 0 || count > dst.Shape.Len() || size > len(payload) || dst.Type != dst.Type.Wide():
		return fmt.Errorf("%w: a list of %d values in %d bytes does not fit the array", codec.ErrCorrupt, count, size)
	}
	gaps, indices := codec.NewArray(dst.Type, codec.Shape{count}), codec.NewArray(indexType(count), dst.Shape)
	if err := lossless.Zstd.Decode(gaps, payload[:size], p); err != nil {
		return err
	}
	if err := frame.Decode(indices, payload[size:], frame.Only(lpc.Codec)); err != nil {
		return fmt.Errorf("%w: the places in the list: %w", codec.ErrCorrupt, err)
	}
	if dst.Type == codec.Float32 {
		return decode(raw.View[uint32](dst.Data), raw.View[uint32](gaps.Data), indices)
	}
	return decode(raw.View[uint64](dst.Data), raw.View[uint64](gaps.Data), indices)
}

// decode turns the gaps into the list's entries, in their own memory.
func decode[W word](dst, gaps []W, indices codec.Array) error {
	var key W
	for i, gap := range gaps {
		key += gap
		gaps[i] = fromKey(key)
	}
	if indices.Type == codec.Uint16 {
		return gather(dst, gaps, raw.View[uint16](indices.Data))
	}
	return gather(dst, gaps, raw.View[uint32](indices.Data))
}

func gather[W word, I uint16 | uint32](dst, entries []W, indices []I) error {
	for i, index := range indices {
		if int(index) >= len(entries) {
			return fmt.Errorf("%w: place %d is past a list of %d values", codec.ErrCorrupt, index, len(entries))
		}
		dst[i] = entries[index]
	}
	return nil
}

func indexType(count int) codec.Type {
	if count <= 1<<16 {
		return codec.Uint16
	}
	return codec.Uint32
}

func asFloats[W word](words []W, t codec.Type) codec.Array {
	return codec.Array{Type: t, Shape: codec.Shape{len(words)}, Data: raw.View[byte](words)}
}

// toKey returns an integer that sorts as the float does.
func toKey[W word](w W) W {
	if sign := ^(^W(0) >> 1); w&sign == 0 {
		return w | sign
	}
	return ^w
}

func fromKey[W word](key W) W {
	if sign := ^(^W(0) >> 1); key&sign != 0 {
		return key &^ sign
	}
	return ^key
}
