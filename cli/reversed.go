package cli

import (
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/variants/cuszp"
)

// leastGain is how much better the reversed shape must do to be worth a word.
const leastGain = 1.15

// reversedGain returns how many times smaller the middle of a raw file becomes with its shape reversed, as users of
// Fortran and of the original cuSZ write it. It is only advice, so a small gain or any failure gives zero.
func reversedGain(file *arrayio.File, info gosz.Info) float64 {
	reversed := axes.Reversed(file.Shape)
	if file.Format != arrayio.Raw || file.At == nil || slices.Equal(file.Shape, reversed) || info.Min >= info.Max {
		return 0
	}
	params := codec.Params{Bound: (info.Max/2 - info.Min/2) * 2e-4, Fills: info.Fills}
	params.Options = codec.Options{"fold": "xyz"} // The shape is on trial as it is.
	given, other := relativeSize(file, file.Shape, params), relativeSize(file, reversed, params)
	if other > 0 && given > leastGain*other {
		return given / other
	}
	return 0
}

// relativeSize compresses the middle of a file as part of a grid, and divides by its size as a plain line.
// That evens out two shapes whose middle parts are not the same values. A failure gives zero.
func relativeSize(file *arrayio.File, shape codec.Shape, params codec.Params) float64 {
	h := archive.Header{Type: file.Type, Shape: shape}.InChunks(8 << 20)
	partShape, offset := h.Chunk((h.Chunks() - 1) / 2)
	part := codec.NewArray(file.Type, partShape)
	if _, err := file.At.ReadAt(part.Data, int64(offset)); err != nil {
		return 0
	}
	asGrid, errGrid := frame.EncodeBy(nil, cuszp.Codec, part, params)
	part.Shape = codec.Shape{partShape.Len()}
	asLine, errLine := frame.EncodeBy(nil, cuszp.Codec, part, params)
	if errGrid != nil || errLine != nil {
		return 0
	}
	return float64(len(asGrid)) / float64(len(asLine))
}
