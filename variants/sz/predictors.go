package sz

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/radius"
	"github.com/gosz/gosz/stage/regression"
	"github.com/gosz/gosz/stage/spline"
	"github.com/gosz/gosz/stage/tile"
)

// A predictor goes from an array to a Huffman-coded stream, and back.
type predictor[T codec.Float] struct {
	encode func(array []T, shape codec.Shape, p codec.Params) ([]byte, error)
	decode func(array []T, shape codec.Shape, stream []byte, p codec.Params) error
}

var predictorNames = []string{"lorenzo", "regression", "spline"}

func predictors[T codec.Float]() []predictor[T] {
	return []predictor[T]{{encodeLorenzo[T], decodeLorenzo[T]}, {encodeRegression[T], decodeRegression[T]}, {encodeSpline[T], decodeSpline[T]}}
}

var model = huffman.Model{Radius: radius.Zero, Route: huffman.Either}

var lorenzoHuffman = pipeline.Codec{Recipe: func(shape codec.Shape, _ codec.Options) pipeline.Recipe {
	return pipeline.Recipe{Grid: tile.FitSquare(shape), Predictor: lorenzo.Adaptive{}, Huffman: &model}
}}

func encodeLorenzo[T codec.Float](array []T, shape codec.Shape, p codec.Params) ([]byte, error) {
	return lorenzoHuffman.Encode(nil, codec.ArrayOf(array, shape), p)
}

func decodeLorenzo[T codec.Float](array []T, shape codec.Shape, stream []byte, p codec.Params) error {
	return lorenzoHuffman.Decode(codec.ArrayOf(array, shape), stream, p)
}

func regressionLayout(shape codec.Shape) (regression.Grid, pipeline.Segments, []int16) {
	grid := regression.NewGrid(shape)
	segments := pipeline.Segments{Lengths: grid.Segments(), Index: grid.Index, Model: model}
	return grid, segments, make([]int16, segments.Len())
}

func encodeRegression[T codec.Float](array []T, shape codec.Shape, p codec.Params) ([]byte, error) {
	grid, segments, codes := regressionLayout(shape)
	regression.Encode(codes, array, grid, p.Bound, p.Fills)
	return pipeline.EncodeSegments(nil, segments, codes, array), nil
}

func decodeRegression[T codec.Float](array []T, shape codec.Shape, stream []byte, p codec.Params) error {
	grid, segments, codes := regressionLayout(shape)
	if err := pipeline.DecodeSegments(codes, array, segments, stream); err != nil {
		return err
	}
	regression.Decode(array, codes, grid, p.Bound)
	return nil
}

// A tile of 128³ has few anchors and few points that lack a cubic. Each core takes a tile.
const splineTileBits = 21

func encodeSpline[T codec.Float](array []T, shape codec.Shape, p codec.Params) ([]byte, error) {
	tuning := spline.Tune(array, spline.NewGrid(shape, spline.CompactBits(codec.TypeOf[T]())), p.Bound, p.Fills)
	return pipeline.EncodeSpline(nil, pipeline.NewSpline(shape, splineTileBits, model), tuning, array, p), nil
}

func decodeSpline[T codec.Float](array []T, shape codec.Shape, stream []byte, p codec.Params) error {
	return pipeline.DecodeSpline(array, pipeline.NewSpline(shape, splineTileBits, model), stream, p)
}
