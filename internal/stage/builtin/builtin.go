// Package builtin lists the stages that a chain can name with nothing registered.
package builtin

import (
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/causal"
	"github.com/gosz/gosz/internal/stage/multilevel"
	"github.com/gosz/gosz/internal/stage/regression"
	"github.com/gosz/gosz/internal/stage/spline"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/rle"
	"github.com/gosz/gosz/stage/zeros"
)

// NoPrediction stands in where a chain has no predictor.
var NoPrediction = lorenzo.WithinBlocks{Off: true}.Traits()

// Stages are as they are under their options' defaults.
var Stages = []trait.Traits{
	{Name: "quantize", Summary: "dual quantization, which is implied unless the predictor is closed-loop"},

	NoPrediction,
	lorenzo.Adaptive{FirstOrder: true}.Traits(),
	spline.Compact{}.Traits(),
	regression.Predictor{}.Traits(),
	causal.Predictor{}.Traits(),
	multilevel.Predictor{}.Traits(),

	bitpack.Coder{}.Traits(),
	huffman.Fitter{}.Traits(),
	rle.Coder{}.Traits(),
	huffman.Fitter{Model: huffman.Model{Route: huffman.Runs}}.Traits(),
	ans.Fitter{}.Traits(),
	radius.Coder{}.Traits(),
	bitshuffle.Coder{}.Traits(),
	zeros.Coder{}.Traits(),
	zeros.Planes{}.Traits(),

	{Stage: &lossless.Zstd, Name: "zstd", Summary: "Zstandard"},
	{Stage: &lossless.S2, Name: "s2", Summary: "S2"},
	{Stage: &lossless.Deflate, Name: "deflate", Summary: "DEFLATE"},
}
