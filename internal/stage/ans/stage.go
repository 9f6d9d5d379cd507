package ans

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/trait"
)

// An Interleaver is a predictor that gives each residual a context of its own, in interleaved streams.
type Interleaver interface {
	// For returns the predictor of an array that is not empty.
	For(t codec.Type, shape codec.Shape) Predictor
}

// A Predictor turns an array into steps, and back. It may also be [Accelerated].
type Predictor interface {
	// Layout describes its streams.
	Layout() *Layout

	// Encode lists the steps of src.
	Encode(src codec.Array, p codec.Params) Listing

	// Decode sets every element of dst. The model and the streams may be damaged. The caller checks how the streams
	// end.
	Decode(dst codec.Array, in *Streams, p codec.Params) error

	// Trace returns what Encode would code, in the array's order.
	Trace(src codec.Array, p codec.Params) codec.Trace
}

// CoderOption is in the frames and the stores of format 2, which had a second coder for small arrays. Only their
// reader looks at it.
var CoderOption = codec.Option{
	Name: "coder", Type: codec.Choice, Default: "ans", Frozen: "ans", Choices: []string{codec.Auto, "ans", "adaptive"},
	Help: "has no effect on what is written; release 2.0.0 stored it, with a slower coder for small arrays",
}

// Traits describes the stage to the pipeline.
func (f Fitter) Traits() trait.Traits {
	return trait.Traits{
		Stage: f, Name: "ans", Summary: "rANS, with a fitted table for each context and no radius", Interleaves: true,
	}
}
