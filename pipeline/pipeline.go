// Package pipeline turns a predictor and a coder into a codec.
//
// It supplies what the tiled codecs have in common: quantization, exceptions, the placing of tiles, the payload's layout
// and the worst case. So a predictor or a coder cannot break the bound or lose a special value; it can only compress poorly.
// pipeline.cuh composes the same stages into one kernel each way. [Segments] is the back end for closed-loop predictors.
package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A Predictor turns a tile's codes into small residuals, and back.
// No residual may depend on a place outside the array, and residuals that are all zero must mean codes that are all equal.
type Predictor interface {
	Forward(codes *tile.Codes, t *tile.Tile) lorenzo.Prediction

	// Inverse reports whether p is one that Forward can return.
	Inverse(codes *tile.Codes, t *tile.Tile, p lorenzo.Prediction) bool
}

// A Recipe is the stages for one array, and the kernels that fuse them.
type Recipe struct {
	Grid      tile.Grid
	Predictor Predictor
	Coder     strips.Coder
	Huffman   *huffman.Model // in place of the coder: one that is fitted to each array

	Module *gpu.Module
	Kernel string // the name given to GOSZ_KERNELS in the module
	Option uint64 // what the kernels receive as `option`
}

// A Codec follows a recipe, on the CPU and on the GPU.
type Codec struct {
	Description codec.Info
	Recipe      func(shape codec.Shape, options codec.Options) Recipe
}

// Info names the codec and describes its options.
func (c Codec) Info() codec.Info { return c.Description }

// CPUOnly returns the codec without its kernels, for recipes that have no module.
func (c Codec) CPUOnly() codec.Codec { return struct{ codec.Codec }{c} }

// Encode appends the payload for src to dst, using all cores.
func (c Codec) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	recipe := c.Recipe(src.Shape, p.Options)
	if src.Type == codec.Float32 {
		return encode(dst, codec.Values[float32](src), recipe, p), nil
	}
	return encode(dst, codec.Values[float64](src), recipe, p), nil
}

// Decode sets every element of dst from payload, using all cores.
func (c Codec) Decode(dst codec.Array, payload []byte, p codec.Params) error {
	recipe := c.Recipe(dst.Shape, p.Options)
	if dst.Type == codec.Float32 {
		return decode(codec.Values[float32](dst), payload, recipe, p)
	}
	return decode(codec.Values[float64](dst), payload, recipe, p)
}

// LorenzoHuffman is the recipe that follows [Lorenzo] with a Huffman coder, for kernels from GOSZ_HUFFMAN_KERNELS.
func LorenzoHuffman(shape codec.Shape, predictor lorenzo.Adaptive, model huffman.Model, module *gpu.Module, name string) Recipe {
	r := lorenzoOn(tile.FitSquare(shape), predictor, module, name)
	r.Predictor, r.Huffman = lorenzo.Skewed{Adaptive: predictor}, &model
	return r
}

// Lorenzo starts a recipe that follows the shape's axes. The module needs the kernels NAME_line and NAME_bricks.
func Lorenzo(shape codec.Shape, predictor lorenzo.Adaptive, module *gpu.Module, name string) Recipe {
	return lorenzoOn(tile.Fit(shape), predictor, module, name)
}

func lorenzoOn(grid tile.Grid, predictor lorenzo.Adaptive, module *gpu.Module, name string) Recipe {
	return Recipe{
		Grid: grid, Predictor: predictor,
		Module: module, Kernel: name + "_" + grid.KernelSuffix(), Option: uint64(predictor.Choices(grid)),
	}
}
