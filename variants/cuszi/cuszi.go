// Package cuszi is the cuSZ-i pipeline: exact anchors, multi-level spline interpolation with a bound for each level,
// tuning on a sample, and Huffman coding with the runs of zeros taken out. On smooth fields it has the best ratio on a GPU.
package cuszi

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/spline"
)

// Codec is cuSZ-i.
var Codec codec.Accelerated = cuszi{}

type cuszi struct{}

func (cuszi) Info() codec.Info {
	return codec.Info{
		Name:    "cuszi",
		Summary: "cuSZ-i: spline interpolation and Huffman coding; the best ratio on a GPU for smooth fields",
		Options: []codec.Option{{
			Name: "zero-runs", Type: codec.Bool, Default: "true",
			Help: "take out the redundancy that Huffman coding alone leaves, by coding runs of zeros where that is smaller",
		}},
	}
}

func layout(t codec.Type, shape codec.Shape, options codec.Options) pipeline.Spline {
	model := huffman.Model{Radius: radius.Zero, Route: huffman.Symbols}
	if options.Bool("zero-runs") {
		model.Route = huffman.Either
	}
	return pipeline.NewSpline(shape, spline.CompactBits(t), model)
}

func (cuszi) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	if src.Type == codec.Float32 {
		return encode[float32](dst, src, p)
	}
	return encode[float64](dst, src, p)
}

func (cuszi) Decode(dst codec.Array, payload []byte, p codec.Params) error {
	if dst.Type == codec.Float32 {
		return decode[float32](dst, payload, p)
	}
	return decode[float64](dst, payload, p)
}

func encode[T codec.Float](dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	return pipeline.AppendClosed(dst, src, p.Fills, func(dst []byte) ([]byte, error) {
		array, s := codec.Values[T](src), layout(src.Type, src.Shape, p.Options)
		return pipeline.EncodeSpline(dst, s, spline.Tune(array, s.Grid, p.Bound, p.Fills), array, p.Bound, p.Fills), nil
	})
}

func decode[T codec.Float](dst codec.Array, payload []byte, p codec.Params) error {
	return pipeline.ReadClosed(dst, payload, func(coded []byte, fills []float64) error {
		return pipeline.DecodeSpline(codec.Values[T](dst), layout(dst.Type, dst.Shape, p.Options), coded, p.Bound, fills)
	})
}
