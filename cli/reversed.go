package cli

import (
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/variants/cuszp"
)

// leastGain is how much better the reversed shape must do to be worth a word.
const leastGain = 1.15

// reversedGain returns how many times smaller the middle of a raw file is with its shape reversed, or zero unless that is far.
// It is only advice, so any failure gives zero too.
func reversedGain(file *arrayio.File, info gosz.Info) float64 {
	reversed := arrayio.Owned(file.Shape, true)
	if file.Format != arrayio.Raw || file.At == nil || slices.Equal(file.Shape, reversed) || info.Min >= info.Max {
		return 0
	}
	size := func(shape codec.Shape) float64 {
		h := archive.Header{Type: file.Type, Shape: shape, Split: archive.SplitFor(file.Type, shape, 8<<20)}
		shape, offset := h.Chunk((h.Chunks() - 1) / 2)
		part := codec.NewArray(file.Type, shape)
		if _, err := file.At.ReadAt(part.Data, int64(offset)); err != nil {
			return 0
		}
		// The line is the same for both shapes, and evens out how hard their parts are.
		var sizes [2]float64
		for i, shape := range []codec.Shape{shape, {shape.Len()}} {
			part.Shape = shape
			frame, err := codec.EncodeFrame(nil, cuszp.Codec, part, codec.Params{Bound: (info.Max/2 - info.Min/2) * 2e-4, Fills: info.Fills})
			if sizes[i] = float64(len(frame)); err != nil {
				return 0
			}
		}
		return sizes[0] / sizes[1]
	}
	if given, other := size(file.Shape), size(reversed); other > 0 && given > leastGain*other {
		return given / other
	}
	return 0
}
