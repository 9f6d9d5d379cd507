// Package format2 reads the payloads of lpc and lpi, and those of the coder ans, as format 2 had them. It runs on the
// CPU, and writes nothing. docs/spec/interleaved-2.md describes the layouts.
package format2

import (
	"encoding/binary"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/stage/strips"
)

// A Stage is a predictor that format 2 had too, in another layout.
type Stage interface {
	InFormat2(shape codec.Shape) Predictor
}

// A Predictor is that of lpc or lpi, for a shape that is not empty.
type Predictor interface {
	describe() sizes

	// decode sets every element of dst. The model and the streams may be damaged.
	decode(dst codec.Array, model [][]uint32, streams []source, bound float64)
}

// Decode reads what lies inside a payload's wrapping. The coder is nil for ans, which takes the contexts.
func Decode(dst codec.Array, data []byte, predictor Predictor, coder strips.Fitter, p codec.Params) (err error) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	sizes, valueBits := predictor.describe(), uint8(8*dst.Type.Size())
	var model [][]uint32
	var streams []source
	release := func() {}
	switch {
	case coder != nil:
		model, streams, err = openByOther(data, coder, sizes)
	case p.Options["coder"] == "adaptive":
		model, streams, err = openAdaptively(data, sizes, valueBits)
	default:
		model, streams, release, err = open(data, sizes, valueBits)
	}
	if err != nil {
		return err
	}
	defer release()
	predictor.decode(dst, model, streams, p.Bound)
	for i, stream := range streams {
		if !stream.IsDone() {
			return damage.Errorf("stream %d of %d is malformed", i, len(streams))
		}
	}
	return nil
}

// open reads an index of the streams, the records of the tables and then those of the model, and the streams.
func open(data []byte, sizes sizes, valueBits uint8) (model [][]uint32, streams []source, release func(), err error) {
	indexSize := 8 * (sizes.streams + 1)
	if len(data) < indexSize || len(data)%4 != 0 {
		return nil, nil, nil, damage.Errorf("a payload of %d bytes cannot index %d streams", len(data), sizes.streams)
	}
	entries, body := raw.View[uint64](data[:indexSize]), raw.View[uint32](data[indexSize:])
	if !slices.IsSorted(entries) || entries[sizes.streams] != uint64(len(body)) {
		return nil, nil, nil, damage.Errorf("the index of the streams is malformed")
	}
	tableRecords := sizes.contexts / contextsInRecord
	stored, ok := records.Split(body[:entries[0]], tableRecords+sizes.modelRecords)
	if !ok {
		return nil, nil, nil, damage.Errorf("the records of the model do not fit their room")
	}
	tables := loadTables(stored[:tableRecords])
	for i := range sizes.streams {
		streams = append(streams, tables.newDecoder(body[entries[i]:entries[i+1]], valueBits))
	}
	return stored[tableRecords:], streams, tables.prepareDecoding(), nil
}

// openAdaptively reads the model's records and then the streams, each as its size in a varint and its bytes.
func openAdaptively(data []byte, sizes sizes, valueBits uint8) (model [][]uint32, streams []source, err error) {
	for i := range sizes.modelRecords + sizes.streams {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, nil, damage.Errorf("part %d of the payload does not fit it", i)
		}
		part := data[n:][:size]
		if data = data[n+len(part):]; i < sizes.modelRecords {
			model = append(model, raw.View[uint32](slices.Concat(part, make([]byte, 3))))
		} else {
			streams = append(streams, newAdaptive(part, sizes.contexts, valueBits))
		}
	}
	if len(data) > 0 {
		return nil, nil, damage.Errorf("%d bytes follow the last stream", len(data))
	}
	return model, streams, nil
}
