// Package fzgpu is the FZ-GPU pipeline: quantization, Lorenzo prediction, a bitshuffle of sign-magnitude codes and the
// removal of zero blocks, in one kernel each way. It needs no histogram and no codebook.
package fzgpu

import (
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/stage/zeros"
)

//go:embed fzgpu.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "fzgpu.cu")

// Codec is FZ-GPU.
var Codec = pipeline.Codec{
	Description: codec.Info{
		Name:     "fzgpu",
		Summary:  "FZ-GPU: Lorenzo prediction, bitshuffle and zero-block removal",
		CoreRate: 1.4e9,
		Options:  []codec.Option{lorenzo.AxesOption, codec.FoldOption(3)},
	},
	Recipe: func(shape codec.Shape, options codec.Options) pipeline.Recipe {
		grid, predictor := tile.Fit(shape), lorenzo.FromOptions(options)
		return pipeline.Recipe{
			Grid: grid, Predictor: predictor, Coder: zeros.Planes{},
			Fused: pipeline.KernelSet{
				Module: module, Name: "fzgpu", Option: uint64(predictor.Choices(grid)), Pointwise: true,
			},
		}
	},
}
