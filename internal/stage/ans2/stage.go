package ans

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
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

// CoderOption lets a codec's user take package adaptive in place of rANS.
var CoderOption = codec.Option{
	Name: "coder", Type: codec.Choice, Default: codec.Auto, Frozen: "ans", Tuned: true,
	Choices: []string{codec.Auto, "ans", "adaptive"},
	Help: "rANS, or a slower coder with no tables that runs on the CPU (adaptive); auto takes that " +
		"where the result is a few kilobytes at most",
}

// FromOptions returns the coder that [CoderOption] asks for.
func FromOptions(options codec.Options) Fitter {
	return Fitter{Adaptive: options[CoderOption.Name] == "adaptive"}
}

// Traits describes the stage to the pipeline.
func (f Fitter) Traits() trait.Traits {
	return trait.Traits{
		Stage: f, Name: "ans", Summary: "rANS, with a fitted table for each context and no radius",
		Interleaves: true, Tune: tune,
	}
}

// The adaptive coder saves a few hundred bytes at any size, and its time grows with the values and with their bits.
// So it serves up to this many values, and this many bits by an estimate.
const adaptiveValues, adaptiveBits = 1 << 15, 1 << 15

func tune(options codec.Options, s *survey.Survey, values int) {
	if options[CoderOption.Name] != codec.Auto || values > adaptiveValues {
		return
	}
	if values < survey.LeastValues || s != nil && s.UsualBits()*float64(values) <= adaptiveBits {
		options[CoderOption.Name] = "adaptive"
	}
}
