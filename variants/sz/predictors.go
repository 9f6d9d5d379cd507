package sz

import (
	"sync"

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

// predictors takes the spline's tuning, which only encoding needs.
func predictors[T codec.Float](tuning func() *spline.Tuning) []predictor[T] {
	encodeSpline := func(array []T, shape codec.Shape, p codec.Params) ([]byte, error) {
		return pipeline.EncodeSpline(nil, pipeline.NewSpline(shape, splineTileBits, model), tuning(), array, p), nil
	}
	return []predictor[T]{{encodeLorenzo[T], decodeLorenzo[T]}, {encodeRegression[T], decodeRegression[T]}, {encodeSpline, decodeSpline[T]}}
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

// tuningOf tunes on the whole array when first asked, so that the result serves its samples too.
func tuningOf(src codec.Array, p codec.Params) func() *spline.Tuning {
	return sync.OnceValue(func() *spline.Tuning {
		grid := spline.NewGrid(src.Shape, spline.CompactBits(src.Type))
		if src.Type == codec.Float32 {
			return spline.Tune(codec.Values[float32](src), grid, p.Bound, p.Fills)
		}
		return spline.Tune(codec.Values[float64](src), grid, p.Bound, p.Fills)
	})
}

func decodeSpline[T codec.Float](array []T, shape codec.Shape, stream []byte, p codec.Params) error {
	return pipeline.DecodeSpline(array, pipeline.NewSpline(shape, splineTileBits, model), stream, p)
}
