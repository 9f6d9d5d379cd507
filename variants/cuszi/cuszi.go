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
var Codec codec.Accelerated = splined{
	codec.Info{
		Name:      "cuszi",
		Unchecked: true,
		Summary:   "cuSZ-i: spline interpolation and Huffman coding; the best ratio on a GPU for smooth fields",
		Options: []codec.Option{{
			Name: "zero-runs", Type: codec.Bool, Default: "true",
			Help: "take out the redundancy that Huffman coding alone leaves, by coding runs of zeros where that is smaller",
		}},
	},
	func(options codec.Options) huffman.Model {
		if options.Bool("zero-runs") {
			return huffman.Model{Radius: radius.Zero, Route: huffman.Either}
		}
		return huffman.Model{Radius: radius.Zero, Route: huffman.Symbols}
	},
}

func init() {
	pipeline.Register(pipeline.Stage{
		Name: "spline", Summary: "the closed-loop interpolation of cuSZ-i, which also quantizes",
		ClosedLoop: func(info codec.Info, model func(codec.Options) huffman.Model) codec.Accelerated {
			return splined{info, model}
		},
	})
}

type splined struct {
	info  codec.Info
	model func(codec.Options) huffman.Model
}

func (c splined) Info() codec.Info { return c.info }

func (c splined) layout(t codec.Type, shape codec.Shape, options codec.Options) pipeline.Spline {
	return pipeline.NewSpline(shape, spline.CompactBits(t), c.model(options))
}

func (c splined) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	return pipeline.AppendClosed(dst, src, func(dst []byte) ([]byte, error) {
		s := c.layout(src.Type, src.Shape, p.Options)
		if src.Type == codec.Float32 {
			return encode(dst, s, codec.Values[float32](src), p), nil
		}
		return encode(dst, s, codec.Values[float64](src), p), nil
	})
}

func encode[T codec.Float](dst []byte, s pipeline.Spline, array []T, p codec.Params) []byte {
	start := p.Clock.Start()
	tuning := spline.Tune(array, s.Grid, p.Bound, p.Fills)
	p.Clock.Lap("tune", start)
	return pipeline.EncodeSpline(dst, s, tuning, array, p)
}

func (c splined) Decode(dst codec.Array, payload []byte, p codec.Params) error {
	return pipeline.ReadClosed(dst, payload, p, func(coded []byte, fills []float64) error {
		s := c.layout(dst.Type, dst.Shape, p.Options)
		if p.Fills = fills; dst.Type == codec.Float32 {
			return pipeline.DecodeSpline(codec.Values[float32](dst), s, coded, p)
		}
		return pipeline.DecodeSpline(codec.Values[float64](dst), s, coded, p)
	})
}

// Trace counts the anchors among the exceptions.
func (c splined) Trace(src codec.Array, p codec.Params) (codec.Trace, error) {
	if len(src.Data) == 0 {
		return codec.Trace{}, nil
	}
	s := c.layout(src.Type, src.Shape, p.Options)
	if src.Type == codec.Float32 {
		return pipeline.TraceSpline(s, codec.Values[float32](src), p), nil
	}
	return pipeline.TraceSpline(s, codec.Values[float64](src), p), nil
}
