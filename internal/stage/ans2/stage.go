package ans

import (
	"github.com/gosz/gosz/codec"
)

// An Interleaver is a predictor that gives each residual a context of its own, in interleaved streams.
type Interleaver interface {
	// For returns the predictor of a shape that is not empty.
	For(shape codec.Shape) Predictor
}

// A Predictor turns an array that is not empty into streams of symbols, and back.
type Predictor interface {
	// Sizes describes its streams.
	Sizes() Sizes

	// Encode sets every symbol, and returns the records of its model.
	Encode(streams []Symbols, src codec.Array, p codec.Params) [][]uint32

	// Decode sets every element of dst. The model and the streams may be damaged.
	Decode(dst codec.Array, model [][]uint32, streams []Source, p codec.Params)
}
