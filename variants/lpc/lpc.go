// Package lpc is linear predictive coding of arrays: dual quantization, a causal predictor whose weights are fitted to
// the array, and rANS coding by context. It has the best ratio on most measured and turbulent data.
package lpc

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame/payload/interleaved"
	"github.com/gosz/gosz/stage/causal"
)

// Codec is lpc.
var Codec codec.Accelerated = interleaved.Codec{
	Description: codec.Info{
		Name: "lpc", Summary: "fitted causal prediction and rANS; the best ratio on most fields",
		Options:          []codec.Option{interleaved.CoderOption},
		DualQuantization: true, Unchecked: true,
	},
	Stages:    "causal+ans",
	Predictor: func(shape codec.Shape, _ codec.Options) interleaved.Predictor { return causal.New(shape) },
}
