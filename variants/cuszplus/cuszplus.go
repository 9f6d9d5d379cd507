// Package cuszplus is the cuSZ+ pipeline: cuSZ with a second route, run-length coding and then Huffman coding,
// for fields that compress well. The histogram decides between the two.
package cuszplus

import (
	_ "embed"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/payload/tiled"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/variants/internal/packed"
)

//go:embed cuszplus.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "cuszplus.cu")

var routes = []string{huffman.Symbols: "huffman", huffman.Runs: "rle", huffman.Either: "auto"}

// Codec is cuSZ+.
var Codec = routed{pipeline.Codec{
	Description: codec.Info{
		Name:     "cuszplus",
		Summary:  "cuSZ+: cuSZ, with run-length coding ahead of Huffman where that is smaller",
		CoreRate: 0.8e9,
		Options: []codec.Option{lorenzo.AxesOption, huffman.RadiusOption, {
			Name: "route", Type: codec.Choice, Default: "auto", Choices: routes,
			Help: "Huffman coding alone (huffman), run-length and then Huffman coding (rle), " +
				"or the smaller of the two (auto)",
		}, codec.FoldOption(3), packed.Option},
	},
	Recipe: func(shape codec.Shape, options codec.Options) pipeline.Recipe {
		if packed.IsAsked(options) {
			return packed.Recipe(shape)
		}
		route := huffman.Route(slices.Index(routes, options["route"]))
		grid, predictor := tile.FitSquare(shape), lorenzo.FromOptions(options)
		return pipeline.Recipe{
			Grid: grid, Predictor: predictor,
			Fitter: huffman.Fitter{Model: huffman.Model{Radius: options.Int("radius"), Route: route}},
			Fused: pipeline.KernelSet{
				Module: module, Name: "cuszplus", Option: uint64(predictor.Choices(grid)), Pointwise: true,
			},
		}
	},
}}

type routed struct{ pipeline.Codec }

// Explain gives the route that a payload took.
func (c routed) Explain(h codec.Header, payload []byte) (codec.Options, error) {
	if packed.IsAsked(h.Options) {
		return codec.Options{"route": "none"}, nil
	}
	r := c.Recipe(h.Shape, h.Options)
	table, err := tiled.Stages{Grid: r.Grid, Coder: r.Fitter}.Table(payload)
	if err != nil {
		return nil, err
	}
	route := huffman.Fitter{}.RouteOf(table)
	return codec.Options{"route": routes[route]}, nil
}
