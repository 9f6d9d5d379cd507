// Package cusz is the cuSZ pipeline: quantization, Lorenzo prediction, a histogram and Huffman coding.
// Every value takes at least one bit, so the ratio stays below 32 for float32; package cuszplus lifts that limit.
package cusz

import (
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/variants/internal/packed"
)

//go:embed cusz.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "cusz.cu")

// Codec is cuSZ.
var Codec = pipeline.Codec{
	Description: codec.Info{
		Name:     "cusz",
		Summary:  "cuSZ: Lorenzo prediction and Huffman coding",
		CoreRate: 0.8e9,
		Options:  []codec.Option{lorenzo.AxesOption, huffman.RadiusOption, codec.FoldOption(3), packed.Option},
	},
	Recipe: func(shape codec.Shape, options codec.Options) pipeline.Recipe {
		if packed.IsAsked(options) {
			return packed.Recipe(shape)
		}
		model := huffman.Model{Radius: options.Int("radius"), Route: huffman.Symbols}
		grid, predictor := tile.FitSquare(shape), lorenzo.FromOptions(options)
		return pipeline.Recipe{
			Grid: grid, Predictor: predictor, Fitter: huffman.Fitter{Model: model},
			Fused: pipeline.KernelSet{
				Module: module, Name: "cusz", Option: uint64(predictor.Choices(grid)), Pointwise: true,
			},
		}
	},
}
