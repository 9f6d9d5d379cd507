package interleaved

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	ans "github.com/gosz/gosz/internal/stage/ans2"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Behind these predictors, any other coder gets the symbols' numbers as residuals, in the order of the streams.
// Its payload is five parts, each after its size in 64 bits: how many residuals and how many escapes each stream has,
// in 32 bits each; the model's records; the coder's table; the escapes; and the residuals as package strips codes them.
const otherParts = 5

// An escape is a symbol that has no residual, as its token in a byte and then its 64 bits.
const escapeSize = 9

// Where a stream has escapes, these two numbers stand for them, and all from one on move up to make room.
const nextEscape, sameEscape, escapeNumbers = 1, 2, 2

// appendStream appends the residuals and the escapes of a stream.
func appendStream(residuals []uint32, escapes []byte, s *ans.Symbols) ([]uint32, []byte) {
	isEscape := func(p ans.Parts) bool { return p.Token >= ans.Exact || p.Number > math.MaxUint32-escapeNumbers }
	var room uint64
	for p := range s.All() {
		if isEscape(p) {
			room = escapeNumbers
		}
	}
	var last [escapeSize]byte
	for p := range s.All() {
		own, number := [escapeSize]byte{byte(p.Token)}, p.Number
		binary.LittleEndian.PutUint64(own[1:], number)
		switch {
		case !isEscape(p):
			number += room * min(number, 1)
		case own == last:
			number = sameEscape
		default:
			number, last, escapes = nextEscape, own, append(escapes, own[:]...)
		}
		residuals = append(residuals, uint32(records.Unzigzag(uint32(number))))
	}
	return residuals, escapes
}

// inLine is a fitted coder for residuals that lie in no grid.
type inLine struct{ coder strips.ContextCoder }

func (c inLine) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) ([]uint32, uint32) {
	return c.coder.Encode(dst, strip, valid, strips.Contexts{})
}

func (c inLine) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask) bool {
	return c.coder.Decode(strip, src, tag, valid, strips.Contexts{})
}

func encodeByOther(dst []byte, f strips.Fitter, model [][]uint32, streams []ans.Symbols) ([]byte, error) {
	var lengths, residuals []uint32
	var escapes []byte
	for i := range streams {
		before, escapesBefore := len(residuals), len(escapes)
		residuals, escapes = appendStream(residuals, escapes, &streams[i])
		lengths = append(lengths, uint32(len(residuals)-before), uint32((len(escapes)-escapesBefore)/escapeSize))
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
		append(escapes, make([]byte, -len(escapes)&3)...), strips.Encode(nil, residuals, inLine{coder}),
	} {
		dst = append(binary.LittleEndian.AppendUint64(dst, uint64(len(part))), part...)
	}
	return dst, nil
}

func openByOther(data []byte, f strips.Fitter, sizes ans.Sizes) (model [][]uint32, streams []ans.Source, err error) {
	var parts [otherParts][]byte
	for i := range parts {
		if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
			return nil, nil, damage.Errorf("part %d of the payload does not fit it", i)
		}
		end := 8 + binary.LittleEndian.Uint64(data)
		parts[i], data = data[8:end], data[end:]
	}
	lengths, escapes := raw.View[uint32](parts[0]), parts[3]
	model, isModel := records.Split(raw.View[uint32](parts[1]), sizes.ModelRecords)
	coder, isTable := f.Load(raw.View[uint32](parts[2]))
	var total [2]int
	for i, length := range lengths {
		total[i%2] += int(length)
	}
	fits := total[0] <= sizes.Streams*sizes.StreamLen && total[1]*escapeSize <= len(escapes)
	if len(data) > 0 || len(lengths) != 2*sizes.Streams || !fits || !isModel || !isTable {
		return nil, nil, damage.Errorf("the lengths of the streams, the model or the coder's table is malformed")
	}
	residuals := make([]uint32, total[0])
	if err := strips.Decode(residuals, parts[4], inLine{coder}); err != nil {
		return nil, nil, err
	}
	for own := range slices.Chunk(lengths, 2) {
		size := int(own[1]) * escapeSize
		streams = append(streams, &replay{residuals: residuals[:own[0]], escapes: escapes[:size], hasEscapes: size > 0})
		residuals, escapes = residuals[own[0]:], escapes[size:]
	}
	return model, streams, nil
}

// A replay gives a predictor the symbols of one stream back.
type replay struct {
	residuals           []uint32
	escapes             []byte
	last                [escapeSize]byte
	hasEscapes, isShort bool
}

func (r *replay) Decode(s *ans.Step) {
	s.Numbers, s.Unusual = [ans.Lanes]uint32{}, 0
	if r.isShort = r.isShort || bits.OnesCount32(s.Present) > len(r.residuals); r.isShort {
		return
	}
	for set := s.Present; set != 0; set &= set - 1 {
		lane, number := bits.TrailingZeros32(set), records.Zigzag(int32(r.residuals[0]))
		r.residuals = r.residuals[1:]
		switch {
		case !r.hasEscapes || number == 0:
			s.Numbers[lane] = number
		case number > escapeNumbers:
			s.Numbers[lane] = number - escapeNumbers
		default:
			if number == nextEscape {
				r.escapes = r.escapes[copy(r.last[:], r.escapes):]
			}
			s.Tokens[lane], s.Wide[lane] = uint32(r.last[0]), binary.LittleEndian.Uint64(r.last[1:])
			s.Numbers[lane], s.Unusual = uint32(s.Wide[lane]), s.Unusual|1<<lane
		}
	}
}

func (r *replay) IsDone() bool { return !r.isShort && len(r.residuals) == 0 && len(r.escapes) == 0 }
