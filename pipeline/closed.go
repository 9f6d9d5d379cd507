package pipeline

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gosz/gosz/codec"
)

// A closed-loop payload opens with a word. It is either verbatim, and the array follows as it is; or it counts the fill
// values, which end the payload at 64 bits each. A decoder needs them to tell which exact values are not neighbours.
const verbatim = 0xffffffff

// AppendClosed appends the payload of a closed-loop codec: what encode appends, or the array itself if that is no larger.
// A tile of such a codec cannot fall back on its own, since other tiles depend on what it decodes to.
func AppendClosed(dst []byte, src codec.Array, fills []float64, encode func(dst []byte) []byte) []byte {
	if len(src.Data) > 0 {
		out := encode(binary.LittleEndian.AppendUint32(dst, uint32(len(fills))))
		for _, fill := range fills {
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(fill+0))
		}
		if len(out) < len(dst)+4+len(src.Data) {
			return out
		}
	}
	return append(binary.LittleEndian.AppendUint32(dst, verbatim), src.Data...)
}

// ReadClosed is the inverse of [AppendClosed].
func ReadClosed(dst codec.Array, payload []byte, decode func(coded []byte, fills []float64) error) error {
	if len(payload) >= 4 {
		count, rest := binary.LittleEndian.Uint32(payload), payload[4:]
		if count == verbatim && len(rest) == len(dst.Data) {
			copy(dst.Data, rest)
			return nil
		}
		if end := len(rest) - 8*int(count); count <= codec.MaxFills && end >= 0 && len(dst.Data) > 0 {
			fills := make([]float64, count)
			for i := range fills {
				fills[i] = math.Float64frombits(binary.LittleEndian.Uint64(rest[end+8*i:]))
			}
			return decode(rest[:end], fills)
		}
	}
	return fmt.Errorf("%w: the payload's first word does not agree with its %d bytes", codec.ErrCorrupt, len(payload))
}
