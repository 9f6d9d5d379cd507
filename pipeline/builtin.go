package pipeline

import (
	"cmp"
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/squash"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/rle"
	"github.com/gosz/gosz/stage/zeros"
)

//go:embed builtin.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "builtin.cu")

// noPrediction stands in where a chain has no predictor.
var noPrediction = Stage{Name: "none", Summary: "no prediction", Predictor: lorenzo.WithinBlocks{Off: true}}

var builtInStages = []Stage{
	{Name: "quantize", Summary: "dual quantization, which starts every chain that has no closed-loop predictor", quantizes: true},
	noPrediction,
	{
		Name: "lorenzo", Summary: "Lorenzo prediction", Predictor: lorenzo.Adaptive{},
		Options: []codec.Option{lorenzo.AxesOption, {
			Name: "second-order", Type: codec.Bool, Default: "false", Help: "let a tile of a one-dimensional array take second differences",
		}},
		Configure: func(s *Stage, options codec.Options) {
			adaptive := lorenzo.FromOptions(options)
			adaptive.FirstOrder = !options.Bool("second-order")
			s.Predictor = adaptive
		},
	},
	{Name: "bitpack", Summary: "one bit width for each block of 32", Coder: bitpack.Coder{}},
	{Name: "huffman", Summary: "Huffman coding, with outliers apart", Options: []codec.Option{huffman.RadiusOption}, route: new(huffman.Symbols)},
	{Name: "rle", Summary: "runs of zeros, as 16-bit tokens", Coder: rle.Coder{}},
	{Name: "rle+huffman", Summary: "Huffman coding of the tokens of runs", Options: []codec.Option{huffman.RadiusOption}, route: new(huffman.Runs)},
	{Name: "radius", Summary: "16-bit quant codes, with outliers apart", Coder: radius.Coder{}},
	{Name: "bitshuffle", Summary: "all 32 bit planes", Coder: bitshuffle.Coder{}},
	{Name: "zeros", Summary: "removal of groups of 16 zero bytes", Coder: zeros.Coder{}},
	{Name: "bitshuffle+zeros", Summary: "bit planes in sign and magnitude, without their groups of zeros", Coder: zeros.Planes{}},
	{Name: "zstd", Summary: "Zstandard", Pass: &squash.Zstd},
	{Name: "s2", Summary: "S2", Pass: &squash.S2},
	{Name: "deflate", Summary: "DEFLATE", Pass: &squash.Deflate},
}

// builtIn returns the kernels of builtin.cu for each of the recipe's stages that has some there. tables may be nil.
func (r Recipe) builtIn(tables *huffman.Tables) (predictor, coder Kernels) {
	flag := map[bool]uint64{true: 1}
	switch p := r.Predictor.(type) {
	case lorenzo.Adaptive:
		predictor = Kernels{module, "lorenzo", uint64(p.Choices(r.Grid))}
	case lorenzo.WithinBlocks:
		predictor = Kernels{module, "blocks", flag[p.Off]}
	}
	switch c := r.Coder.(type) {
	case bitpack.Coder:
		coder = Kernels{module, "bitpack", flag[c.HeadsApart]}
	case rle.Coder:
		coder = Kernels{module, "rle", 0}
	case radius.Coder:
		coder = Kernels{module, "radius", 0}
	case bitshuffle.Coder:
		coder = Kernels{module, "bitshuffle", 0}
	case zeros.Coder:
		coder = Kernels{module, "zeros", 0}
	case zeros.Planes:
		coder = Kernels{module, "planes", 0}
	}
	if r.Huffman != nil {
		coder = Kernels{module, "huffman", 0}
	}
	if tables != nil {
		coder.Option = uint64(tables.Memory().Ptr)
	}
	return predictor, coder
}

func (r Recipe) isBuiltIn() bool {
	predictor, coder := r.builtIn(nil)
	return predictor.Module != nil && coder.Module != nil
}

// stageKernels returns the kernels that run each stage alone.
func (r Recipe) stageKernels(tables *huffman.Tables) (predictor, coder Kernels) {
	predictor, coder = r.builtIn(tables)
	return cmp.Or(predictor, r.Predicting), cmp.Or(coder, r.Coding)
}

func (r Recipe) predictorName() string {
	own, _ := r.builtIn(nil)
	return cmp.Or(r.names[0], own.Name, "predictor")
}

func (r Recipe) coderName() string {
	_, own := r.builtIn(nil)
	return cmp.Or(r.names[1], own.Name, "coder")
}
