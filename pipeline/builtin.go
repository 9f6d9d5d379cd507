package pipeline

import (
	"cmp"
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/frame/fusion"
	"github.com/gosz/gosz/internal/frame/payload/interleaved"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/causal"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/multilevel"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/regression"
	"github.com/gosz/gosz/stage/rle"
	"github.com/gosz/gosz/stage/spline"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/zeros"
)

// This file and builtin.cu are all that the package knows of any one stage.

//go:embed builtin.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "builtin.cu")

// noPrediction stands in where a chain has no predictor.
var noPrediction = Stage{Name: "none", Summary: "no prediction", Predictor: lorenzo.WithinBlocks{Off: true}}

var secondOrderOption = codec.Option{
	Name: "second-order", Type: codec.Bool, Default: "false",
	Help: "let a tile of a one-dimensional array take second differences",
}

var builtInStages = []Stage{
	{
		Name: "quantize", Summary: "dual quantization, which is implied unless the predictor is closed-loop",
		isDualQuantization: true,
	},
	noPrediction,
	{
		Name: "lorenzo", Summary: "Lorenzo prediction", Predictor: lorenzo.Adaptive{}, folds: 3,
		Options: []codec.Option{lorenzo.AxesOption, secondOrderOption},
		Configure: func(s *Stage, options codec.Options) {
			adaptive := lorenzo.FromOptions(options)
			adaptive.FirstOrder = !options.Bool(secondOrderOption.Name)
			s.Predictor = adaptive
		},
	},
	{Name: "spline", Summary: "the closed-loop interpolation of cuSZ-i", ClosedLoop: spline.Compact{}, folds: 3},
	{Name: "regression", Summary: "a closed-loop plane for each block, as in SZ", ClosedLoop: regression.Predictor{}},
	{
		Name: "causal", Summary: "a filter of earlier neighbours that is fitted to the array, as in lpc",
		fitted: &fittedPredictor{of: func(shape codec.Shape) interleaved.Predictor { return causal.New(shape) }},
	},
	{
		Name: "multilevel", Summary: "closed-loop interpolation with a filter fitted to each pass, as in lpi", folds: 4,
		fitted: &fittedPredictor{
			of:           func(shape codec.Shape) interleaved.Predictor { return multilevel.New(shape, false) },
			isClosedLoop: true,
		},
	},

	{Name: "bitpack", Summary: "one bit width for each block of 32", Coder: bitpack.Coder{}},
	huffmanStage("huffman", "Huffman coding, with outliers apart", huffman.Symbols),
	{Name: "rle", Summary: "runs of zeros, alone or in front of another coder", Coder: rle.Coder{}, before: rle.Before},
	huffmanStage("rle+huffman", "Huffman coding of the tokens of runs", huffman.Runs),
	{Name: "ans", Summary: "rANS, with a fitted table for each context and no radius", Fitter: ans.Fitter{}},
	{Name: "radius", Summary: "16-bit quant codes, with outliers apart", Coder: radius.Coder{}},
	{Name: "bitshuffle", Summary: "all 32 bit planes", Coder: bitshuffle.Coder{}},
	{Name: "zeros", Summary: "removal of groups of 16 zero bytes", Coder: zeros.Coder{}},
	{Name: "bitshuffle+zeros", Summary: "bit planes, without their groups of zeros", Coder: zeros.Planes{}},

	{Name: "zstd", Summary: "Zstandard", Pass: &lossless.Zstd},
	{Name: "s2", Summary: "S2", Pass: &lossless.S2},
	{Name: "deflate", Summary: "DEFLATE", Pass: &lossless.Deflate},
}

// A fittedPredictor gives each residual a context of its own, and so has a payload of its own.
type fittedPredictor struct {
	of           func(shape codec.Shape) interleaved.Predictor
	isClosedLoop bool
}

// isANS reports whether a coder is the one that takes such contexts.
func isANS(f strips.Fitter) bool {
	_, ok := f.(ans.Fitter)
	return ok
}

func huffmanStage(name, summary string, route huffman.Route) Stage {
	return Stage{
		Name: name, Summary: summary, Fitter: huffman.Fitter{}, Options: []codec.Option{huffman.RadiusOption},
		Configure: func(s *Stage, options codec.Options) {
			s.Fitter = huffman.Fitter{Model: huffman.Model{Radius: options.Int("radius"), Route: route}}
		},
	}
}

// A description is what the pipeline needs to know of a recipe's predictor or coder.
type description struct {
	name    string
	builtIn bool      // so that its results need no check
	alone   KernelSet // that run it alone, if it has any
	fusesAs string    // its name in package fusion
	skews   bool      // whether a coder takes a tile's residuals through [lorenzo.Skew], which suits Huffman's chunks
}

func optionOf(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}

func builtIn(name, kernels string, option uint64) description {
	return description{name: name, builtIn: true, alone: KernelSet{module, kernels, option}, fusesAs: name}
}

// describePredictor goes by the predictor's type, since a user may put any value of it in a stage of their own.
func (r Recipe) describePredictor() description {
	d := description{name: "predictor", alone: r.predictor.kernels()}
	switch p := r.Predictor.(type) {
	case lorenzo.Adaptive:
		d = builtIn("lorenzo", "lorenzo", uint64(p.Choices(r.Grid)))
	case lorenzo.WithinBlocks:
		d = builtIn("blocks", "blocks", optionOf(p.Off))
	}
	switch r.ClosedLoop.(type) {
	case spline.Compact, spline.Predictor:
		d = description{name: "spline", builtIn: true}
	case regression.Predictor:
		d = description{name: "regression", builtIn: true}
	}
	if r.ClosedLoop != nil {
		d.fusesAs = fusion.ClosedLoop
	}
	d.name = cmp.Or(r.predictor.Name, d.name)
	return d
}

func (r Recipe) describeCoder() description {
	d := description{name: "coder", alone: r.coder.kernels()}
	switch c := r.Coder.(type) {
	case bitpack.Coder:
		d = builtIn("bitpack", "bitpack", optionOf(c.HeadsApart))
		if c.HeadsApart {
			d.fusesAs = ""
		}
	case rle.Coder:
		d = builtIn("rle", "rle", 0)
	case radius.Coder:
		d = builtIn("radius", "radius", 0)
	case bitshuffle.Coder:
		d = builtIn("bitshuffle", "bitshuffle", 0)
	case zeros.Coder:
		d = builtIn("zeros", "zeros", 0)
	case zeros.Planes:
		d = builtIn("bitshuffle+zeros", "planes", 0)
	}
	if f, ok := r.Fitter.(huffman.Fitter); ok {
		d = builtIn("huffman", "huffman", 0)
		if f.Model.Route != huffman.Symbols {
			d = builtIn("rle+huffman", "huffman", 0)
		}
		d.skews = true
	}
	if isANS(r.Fitter) {
		d = description{name: "ans", builtIn: true}
	}
	d.name = cmp.Or(r.coder.Name, d.name)
	return d
}
