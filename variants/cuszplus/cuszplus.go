// Package cuszplus is the cuSZ+ pipeline: cuSZ with a second route, run-length coding and then Huffman coding,
// for fields that compress well. The histogram decides between the two.
package cuszplus

import (
	_ "embed"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
)

//go:embed cuszplus.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "cuszplus.cu")

var routes = []string{huffman.Symbols: "huffman", huffman.Runs: "rle", huffman.Either: "auto"}

// Codec is cuSZ+.
var Codec = routed{pipeline.Codec{
	Description: codec.Info{
		Name:    "cuszplus",
		Summary: "cuSZ+: cuSZ, with run-length coding ahead of Huffman where that is smaller",
		Options: []codec.Option{lorenzo.AxesOption, huffman.RadiusOption, {
			Name: "route", Type: codec.Choice, Default: "auto", Choices: routes,
			Help: "Huffman coding alone (huffman), run-length and then Huffman coding (rle), or the smaller of the two (auto)",
		}},
	},
	Recipe: func(shape codec.Shape, options codec.Options) pipeline.Recipe {
		model := huffman.Model{Radius: options.Int("radius"), Route: huffman.Route(slices.Index(routes, options["route"]))}
		return pipeline.LorenzoHuffman(shape, lorenzo.FromOptions(options), model, module, "cuszplus")
	},
}}

func init() { pipeline.Fuse("rle+huffman", module, "cuszplus") }

type routed struct{ pipeline.Codec }

// Explain gives the route that a payload took.
func (c routed) Explain(h codec.Header, payload []byte) (codec.Options, error) {
	route, err := c.Recipe(h.Shape, h.Options).Route(payload)
	if err != nil {
		return nil, err
	}
	return codec.Options{"route": routes[route]}, nil
}
