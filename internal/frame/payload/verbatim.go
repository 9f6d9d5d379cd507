package payload

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/dual"
)

// A wrapped payload opens with a word. It is either verbatim, and the array follows as it is; or it counts the fill
// values that end the payload, at 64 bits each. From format 2 on the trailer has those, and the count is zero.
// A decoder needs them to tell which exact values are not neighbours.
const verbatim, maxOwnFills = 0xffffffff, 8

// Wrap appends what encode appends, or the array itself if that is no larger. It is for stages whose tiles cannot fall
// back one by one, such as a closed-loop predictor, where other tiles depend on what each decodes to.
func Wrap(dst []byte, src codec.Array, encode func(dst []byte) ([]byte, error)) ([]byte, error) {
	if len(src.Data) > 0 {
		out, err := encode(binary.LittleEndian.AppendUint32(dst, 0))
		if err != nil || len(out) < len(dst)+4+len(src.Data) {
			return out, err
		}
	}
	return append(binary.LittleEndian.AppendUint32(dst, verbatim), src.Data...), nil
}

// IsVerbatim reports whether what [Wrap] has appended is the array itself.
func IsVerbatim(payload []byte) bool { return binary.LittleEndian.Uint32(payload) == verbatim }

// WrapSettled is [Wrap] for dual quantization. It stores what the values decode to, not the values, so that each
// decodes the same whichever way the array is stored.
func WrapSettled(dst []byte, src codec.Array, p codec.Params, encode func(dst []byte) ([]byte, error)) ([]byte, error) {
	out, err := Wrap(dst, src, encode)
	if err != nil || !IsVerbatim(out[len(dst):]) {
		return out, err
	}
	if stored := out[len(dst)+4:]; src.Type == codec.Float32 {
		settle(raw.View[float32](stored), p)
	} else {
		settle(raw.View[float64](stored), p)
	}
	return out, nil
}

// settle replaces each value with what it decodes to.
func settle[T codec.Float](values []T, p codec.Params) {
	const taskLen = 1 << 16 // is worth a goroutine
	q := dual.New[T](p.Bound, p.Fills)
	parallel.Each(len(values), taskLen, func(first, end int) {
		for i := first; i < end; i++ {
			values[i] = q.Settle(values[i])
		}
	})
}

// Inside returns what the encoder appended to a payload, or nil if the array is there verbatim.
func Inside(payload []byte, arraySize int) (coded []byte, fills []float64, err error) {
	if len(payload) >= 4 {
		count, rest := binary.LittleEndian.Uint32(payload), payload[4:]
		if count == verbatim && len(rest) == arraySize {
			return nil, nil, nil
		}
		if end := len(rest) - 8*int(count); count <= maxOwnFills && end >= 0 && arraySize > 0 {
			return rest[:end], slices.Clone(raw.View[float64](rest[end:])), nil
		}
	}
	return nil, nil, fmt.Errorf("%w: the payload's first word does not agree with its %d bytes", codec.ErrCorrupt,
		len(payload))
}

// Unwrap is the inverse of [Wrap].
func Unwrap(dst codec.Array, payload []byte, p codec.Params, decode func(coded []byte, fills []float64) error) error {
	coded, fills, err := Inside(payload, len(dst.Data))
	if err != nil {
		return err
	}
	if len(fills) > 0 && p.Version > 1 {
		return fmt.Errorf("%w: the payload lists fill values, which belong in the trailer", codec.ErrCorrupt)
	}
	if coded == nil {
		copy(dst.Data, payload[4:])
		return nil
	}
	return decode(coded, slices.Concat(p.Fills, fills))
}
