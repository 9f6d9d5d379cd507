package interleaved

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A coder other than rANS gets the signed values of the steps' numbers as residuals, in the order of the streams.
// Its payload is four parts, each after its size in 64 bits: how many residuals each stream has, in 32 bits; the
// model's records; the coder's table; and the residuals as package strips codes them.
const otherParts = 4

// inLine is a fitted coder for residuals that lie in no grid.
type inLine struct{ coder strips.ContextCoder }

func (c inLine) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) ([]uint32, uint32) {
	return c.coder.Encode(dst, strip, valid, strips.Contexts{})
}

func (c inLine) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask) bool {
	return c.coder.Decode(strip, src, tag, valid, strips.Contexts{})
}

func encodeByOther(dst []byte, f strips.Fitter, model, streams [][]uint32) ([]byte, error) {
	var lengths, residuals []uint32
	for _, numbers := range streams {
		lengths = append(lengths, uint32(len(numbers)))
		for _, number := range numbers {
			residuals = append(residuals, uint32(records.Unzigzag(number)))
		}
	}
	counts := make([]uint32, f.Bins())
	var strip tile.Strip
	for some := range slices.Chunk(residuals, strips.Len) {
		flat := tile.Flatten(&strip)
		clear(flat[copy(flat[:], some):])
		f.Count(counts, &strip, new(transfer.FirstPlaces(len(some))), strips.Contexts{})
	}
	table := f.Fit(counts)
	coder, ok := f.Load(table)
	if !ok {
		return dst, errors.New("the coder is faulty: it does not load the table that it has made")
	}
	for _, part := range [otherParts][]byte{
		raw.View[byte](lengths), raw.View[byte](records.Join(model)), raw.View[byte](table),
		strips.Encode(nil, residuals, inLine{coder}),
	} {
		dst = append(binary.LittleEndian.AppendUint64(dst, uint64(len(part))), part...)
	}
	return dst, nil
}

func openByOther(data []byte, f strips.Fitter, layout *ans.Layout) (*ans.Streams, error) {
	var parts [otherParts][]byte
	for i := range parts {
		if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
			return nil, damage.Errorf("part %d of the payload does not fit it", i)
		}
		end := 8 + binary.LittleEndian.Uint64(data)
		parts[i], data = data[8:end], data[end:]
	}
	lengths, total := raw.View[uint32](parts[0]), 0
	model, isModel := records.Split(raw.View[uint32](parts[1]), layout.ModelRecords)
	coder, isTable := f.Load(raw.View[uint32](parts[2]))
	for _, length := range lengths {
		total += int(length)
	}
	// Each strip has eight bytes in an index, so damage cannot ask for much more memory than the payload has.
	fits := total/strips.Len*8 <= len(parts[3]) && len(lengths) >= 1 && len(lengths) <= layout.Streams
	if len(data) > 0 || !fits || !isModel || !isTable {
		return nil, damage.Errorf("the lengths of the streams, the model or the coder's table is malformed")
	}
	numbers := make([]uint32, total)
	if err := strips.Decode(numbers, parts[3], inLine{coder}); err != nil {
		return nil, err
	}
	for i, residual := range numbers {
		numbers[i] = records.Zigzag(int32(residual))
	}
	streams := make([][]uint32, len(lengths))
	for i, length := range lengths {
		streams[i], numbers = numbers[:length], numbers[length:]
	}
	return layout.Replay(model, streams), nil
}
