package format2

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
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

// inLine is a fitted coder for residuals that lie in no grid. It can only decode.
type inLine struct {
	strips.Coder
	coder strips.ContextCoder
}

func (c inLine) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask) bool {
	return c.coder.Decode(strip, src, tag, valid, strips.Contexts{})
}

func openByOther(data []byte, f strips.Fitter, sizes sizes) (model [][]uint32, streams []source, err error) {
	var parts [otherParts][]byte
	for i := range parts {
		if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
			return nil, nil, damage.Errorf("part %d of the payload does not fit it", i)
		}
		end := 8 + binary.LittleEndian.Uint64(data)
		parts[i], data = data[8:end], data[end:]
	}
	lengths, escapes := raw.View[uint32](parts[0]), parts[3]
	model, isModel := records.Split(raw.View[uint32](parts[1]), sizes.modelRecords)
	coder, isTable := f.Load(raw.View[uint32](parts[2]))
	var total [2]int
	for i, length := range lengths {
		total[i%2] += int(length)
	}
	fits := total[0] <= sizes.streams*sizes.streamLen && total[1]*escapeSize <= len(escapes)
	if len(data) > 0 || len(lengths) != 2*sizes.streams || !fits || !isModel || !isTable {
		return nil, nil, damage.Errorf("the lengths of the streams, the model or the coder's table is malformed")
	}
	residuals := make([]uint32, total[0])
	if err := strips.Decode(residuals, parts[4], inLine{coder: coder}); err != nil {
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

func (r *replay) Decode(s *Step) {
	s.Numbers, s.Unusual = [laneCount]uint32{}, 0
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
