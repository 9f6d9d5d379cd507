package interleaved

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/adaptive"
	ans "github.com/gosz/gosz/internal/stage/ans2"
)

// encodeAdaptively appends the model's records and then the streams, each as its size in a varint and its bytes.
// Both kinds read as zeros past their ends.
func encodeAdaptively(dst []byte, model [][]uint32, streams []ans.Symbols, contexts int) []byte {
	parts := make([][]byte, len(model)+len(streams))
	for i, record := range model {
		parts[i] = bytes.TrimRight(raw.View[byte](record), "\x00")
	}
	parallel.Each(len(streams), 1, func(i, _ int) { parts[len(model)+i] = adaptive.Encode(&streams[i], contexts) })
	for _, part := range parts {
		dst = append(binary.AppendUvarint(dst, uint64(len(part))), part...)
	}
	return dst
}

func openAdaptively(data []byte, sizes ans.Sizes, valueBits uint8) (model [][]uint32, streams []ans.Source, err error) {
	for i := range sizes.ModelRecords + sizes.Streams {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, nil, damage.Errorf("part %d of the payload does not fit it", i)
		}
		part := data[n:][:size]
		if data = data[n+len(part):]; i < sizes.ModelRecords {
			model = append(model, raw.View[uint32](slices.Concat(part, make([]byte, 3))))
		} else {
			streams = append(streams, adaptive.NewSource(part, sizes.Contexts, valueBits))
		}
	}
	if len(data) > 0 {
		return nil, nil, damage.Errorf("%d bytes follow the last stream", len(data))
	}
	return model, streams, nil
}
