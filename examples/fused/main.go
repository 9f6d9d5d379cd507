// Command fused adds a whole variant, which runs as one kernel each way: second differences, and then bit packing.
//
// In a module of your own, build the kernels with nvcc and embed curve.fatbin:
//
//	nvcc -fatbin -std=c++17 -fmad=false -arch=sm_90 -I "$(go list -m -f '{{.Dir}}' github.com/gosz/gosz)" curve.cu
//
// The program is the whole gosz command. With no arguments it writes a comparison to report.html.
package main

import (
	_ "embed"
	"os"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/cli"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/tile"
)

//go:embed curve.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "curve.cu")

// curve takes second differences within each block of 32 codes. It is the twin of Curve in curve.cu.
type curve struct{}

func (curve) Forward(codes *tile.Codes, _ *tile.Tile) pipeline.Prediction {
	base := codes[0][0]
	for b := range codes {
		last, slope := base, uint32(0)
		for i, code := range codes[b] {
			codes[b][i] = code - last - slope
			if i > 0 {
				slope = code - last
			}
			last = code
		}
	}
	return pipeline.Prediction{Base: base}
}

func (curve) Inverse(codes *tile.Codes, _ *tile.Tile, p pipeline.Prediction) bool {
	for b := range codes {
		last, slope := p.Base, uint32(0)
		for i, residual := range codes[b] {
			codes[b][i] = residual + last + slope
			if i > 0 {
				slope += residual
			}
			last = codes[b][i]
		}
	}
	return p.Choice == 0
}

func init() {
	gosz.Register(pipeline.Codec{
		Description: codec.Info{Name: "curve", Summary: "second differences and bit packing"},
		Recipe: func(shape codec.Shape, _ codec.Options) pipeline.Recipe {
			return pipeline.Recipe{
				Grid: tile.Flat(shape.Len()), Predictor: curve{}, Coder: bitpack.Coder{HeadsApart: true},
				Fused: pipeline.KernelSet{Module: module, Name: "curve"},
			}
		},
	})
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "bench", "--rel", "1e-3", "--html", "report.html", "--force",
			"-c", "curve", "-c", "cuszp:mode=outlier")
	}
	cli.Main()
}
