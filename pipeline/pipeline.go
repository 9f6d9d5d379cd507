// Package pipeline turns stages into a codec.
//
// [Parse] and [Compose] make a chain, such as lorenzo+rle+huffman, from built-in stages and those given to [Register].
// The package supplies what the tiled codecs have in common: quantization, exceptions, the placing of tiles, the
// payload's layout and the worst case. So a predictor or a coder cannot break the bound or lose a special value; it can
// only compress poorly.
//
// On a GPU, pipeline.cuh fuses a [Recipe] into one kernel each way. Other recipes run stage by stage, and write the same
// bytes. [Segments] is the back end for closed-loop predictors.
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
// No residual may depend on a place outside the array. [Predict] is the easy way to write one.
type Predictor interface {
	// Forward returns what Inverse needs. Its choice must be under 64.
	Forward(codes *tile.Codes, t *tile.Tile) lorenzo.Prediction

	// Inverse reports whether p is one that Forward can return.
	Inverse(codes *tile.Codes, t *tile.Tile, p lorenzo.Prediction) bool
}

// Kernels names kernels in a module. The zero value is none.
type Kernels struct {
	Module *gpu.Module
	Name   string // as it was given to the macro that defines them
	Option uint64 // what they receive as `option`
}

// A Recipe is the stages for one array, and their kernels.
type Recipe struct {
	Grid      tile.Grid
	Predictor Predictor
	Coder     strips.Coder
	Huffman   *huffman.Model // in place of the coder: [lorenzo.Skew], and a coder that is fitted to each array

	Fused   Kernels // from GOSZ_KERNELS, for all the stages at once
	Batches bool    // whether GOSZ_BATCH_KERNELS has defined theirs too

	// Without those, each stage runs alone. One that is not built in runs on the CPU, unless it has kernels here.
	Predicting, Coding Kernels
	names              [2]string // of the predictor and the coder
}

// A Codec follows a recipe, on the CPU and on the GPU.
type Codec struct {
	Description codec.Info
	Recipe      func(shape codec.Shape, options codec.Options) Recipe
}

// Info names the codec and describes its options.
func (c Codec) Info() codec.Info {
	// The pipeline keeps the bound itself, and checks the stages that are not built in.
	c.Description.DualQuantization, c.Description.Unchecked = true, true
	return c.Description
}

// Encode appends the payload for src to dst, using all cores.
func (c Codec) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	recipe := c.Recipe(src.Shape, p.Options)
	if src.Type == codec.Float32 {
		return encode(dst, codec.Values[float32](src), recipe, p)
	}
	return encode(dst, codec.Values[float64](src), recipe, p)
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
	r.Huffman = &model
	return r
}

// Lorenzo starts a recipe that follows the shape's axes. The module needs the kernels NAME_line and NAME_bricks.
func Lorenzo(shape codec.Shape, predictor lorenzo.Adaptive, module *gpu.Module, name string) Recipe {
	return lorenzoOn(tile.Fit(shape), predictor, module, name)
}

func lorenzoOn(grid tile.Grid, predictor lorenzo.Adaptive, module *gpu.Module, name string) Recipe {
	return Recipe{
		Grid: grid, Predictor: predictor,
		Fused: Kernels{module, name + "_" + grid.KernelSuffix(), uint64(predictor.Choices(grid))},
	}
}
