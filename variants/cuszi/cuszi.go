// Package cuszi is the cuSZ-i pipeline: exact anchors, multi-level spline interpolation with a bound for each level,
// tuning on a sample, and Huffman coding with the runs of zeros taken out.
package cuszi

import (
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/stage/spline"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/variants/internal/packed"
)

//go:embed cuszi.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "cuszi.cu")

// Codec is cuSZ-i.
var Codec = pipeline.Codec{
	Description: codec.Info{
		Name:    "cuszi",
		Summary: "cuSZ-i: spline interpolation and Huffman coding, for smooth fields",
		Options: []codec.Option{{
			Name: "zero-runs", Type: codec.Bool, Default: "true",
			Help: "code runs of zeros where that is smaller than Huffman coding alone",
		}, codec.FoldOption(3), packed.Option},
	},
	Recipe: func(shape codec.Shape, options codec.Options) pipeline.Recipe {
		if packed.IsAsked(options) {
			return packed.Recipe(shape)
		}
		model := huffman.Model{Radius: symbols.Zero, Route: huffman.Symbols}
		if options.Bool("zero-runs") {
			model.Route = huffman.Either
		}
		return pipeline.Recipe{
			ClosedLoop: spline.Compact{}, Fitter: huffman.Fitter{Model: model},
			Fused: pipeline.KernelSet{Module: module, Name: "cuszi"},
		}
	},
}
