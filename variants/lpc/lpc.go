// Package lpc is linear predictive coding of arrays: dual quantization, a causal predictor whose weights are fitted to
// the array, and rANS coding by context. It has the best ratio on most measured and turbulent data.
package lpc

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/causal"
	"github.com/gosz/gosz/pipeline"
)

// Codec is lpc.
var Codec = pipeline.Codec{
	Description: codec.Info{
		Name: "lpc", Summary: "fitted causal prediction and rANS; the best ratio on most fields",
		Options: []codec.Option{ans.CoderOption},
	},
	Recipe: func(codec.Shape, codec.Options) pipeline.Recipe {
		return pipeline.Recipe{Interleaved: causal.Predictor{}, Fitter: ans.Fitter{}}
	},
}
