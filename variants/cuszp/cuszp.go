// Package cuszp is the cuSZp pipeline: quantization, a cheap prediction and one bit width for each block of 32 values,
// in one kernel each way. It is the fastest codec.
package cuszp

import (
	_ "embed"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
)

//go:embed cuszp.fatbin.zst
var image []byte

//go:embed halves.fatbin.zst
var halvesImage []byte

var module, halves = gpu.NewModule(image, "cuszp.cu"), gpu.NewModule(halvesImage, "halves.cu")

// modes is in the order of Mode in cuszp.cu.
var modes = []string{"fixed", "plain", "outlier", "adaptive"}

// Codec is cuSZp.
var Codec = pipeline.Codec{
	Description: codec.Info{
		Name:     "cuszp",
		Summary:  "cuSZp: one bit width for each block of 32 values; the fastest",
		CoreRate: 1.4e9,
		Options: []codec.Option{{
			Name: "mode", Type: codec.Choice, Default: "adaptive", Choices: modes,
			Help: "the prediction: none (fixed), the previous value in the block (plain), the same with each block's " +
				"first value apart (outlier), or each tile's own choice of axes (adaptive)",
		}, codec.FoldOption(3), componentsOption},
	},
	Recipe:        recipe,
	TuneByFolding: chooseComponents,
}

func recipe(shape codec.Shape, options codec.Options) pipeline.Recipe {
	mode := options["mode"]
	if mode != "adaptive" {
		return pipeline.Recipe{
			Grid:      tile.Flat(shape.Len()),
			Predictor: lorenzo.WithinBlocks{Off: mode == "fixed"},
			Coder:     bitpack.Coder{HeadsApart: mode == "outlier"},
			Fused: pipeline.KernelSet{
				Module: module, Name: "cuszp_blocks", Option: uint64(slices.Index(modes, mode)),
			},
		}
	}
	if options[componentsOption.Name] == threeComponents {
		if grid, ok := gridOfVectors(shape); ok {
			return adaptive(grid, vectors)
		}
	}
	r := adaptive(tile.Fit(shape), module)
	r.Batches, r.Fused.Halves, r.Fused.Pointwise = true, halves, true
	return r
}

func adaptive(grid tile.Grid, kernels *gpu.Module) pipeline.Recipe {
	predictor := lorenzo.Adaptive{}
	return pipeline.Recipe{
		Grid: grid, Predictor: predictor, Coder: bitpack.Coder{},
		Fused: pipeline.KernelSet{Module: kernels, Name: "cuszp", Option: uint64(predictor.Choices(grid))},
	}
}
