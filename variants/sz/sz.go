// Package sz is the SZ pipeline, on the CPU: Lorenzo, regression or spline prediction, Huffman coding, and then zstd or DEFLATE.
//
// Inside the closed-loop payload of package pipeline come a byte for the predictor, the size of its stream in 64 bits,
// and the compressed stream.
package sz

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/sample"
	"github.com/gosz/gosz/internal/squash"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/spline"
)

// Codec is SZ.
var Codec codec.Explainer = sz{}

type sz struct{}

const (
	headSize     = 1 + 8
	sampleBlocks = 3
)

var methods = map[string]squash.Method{"zstd": squash.Zstd, "deflate": squash.Deflate}

func (sz) Info() codec.Info {
	return codec.Info{
		Name:      "sz",
		Unchecked: true,
		Summary:   "SZ: Lorenzo, regression or spline prediction, Huffman coding and zstd; the best ratio",
		Options: []codec.Option{{
			Name: "predictor", Type: codec.Choice, Default: "auto", Choices: append([]string{"auto"}, predictorNames...),
			Help: "the prediction; auto takes the one that is smallest on a sample",
		}, {
			Name: "lossless", Type: codec.Choice, Default: "zstd", Choices: []string{"zstd", "deflate"},
			Help: "the pass that follows Huffman coding",
		}},
	}
}

func (sz) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	// Its stages run inside and beside one another, and on samples too.
	p.Clock, p.Visitor = nil, nil
	return pipeline.AppendClosed(dst, src, func(dst []byte) (_ []byte, err error) {
		chosen, tuning := slices.Index(predictorNames, p.Options["predictor"]), tuningOf(src, p)
		if chosen < 0 {
			chosen, err = sample.Smallest(src, sampleBlocks, len(predictorNames), func(i int, part codec.Array) (int, error) {
				coded, err := encode(nil, i, tuning, part, p)
				return len(coded), err
			})
		}
		if err != nil {
			return dst, err
		}
		return encode(dst, chosen, tuning, src, p)
	})
}

func encode(dst []byte, predictor int, tuning func() *spline.Tuning, src codec.Array, p codec.Params) (_ []byte, err error) {
	var stream []byte
	if src.Type == codec.Float32 {
		stream, err = predictors[float32](tuning)[predictor].encode(codec.Values[float32](src), src.Shape, p)
	} else {
		stream, err = predictors[float64](tuning)[predictor].encode(codec.Values[float64](src), src.Shape, p)
	}
	if err != nil {
		return dst, err
	}
	return methods[p.Options["lossless"]].Append(binary.LittleEndian.AppendUint64(append(dst, byte(predictor)), uint64(len(stream))), stream)
}

// open returns the predictor and the size of its stream. No stream reaches three times the array, plus its codebooks.
func open(coded []byte, arraySize int) (predictor, size int, err error) {
	if len(coded) < headSize || int(coded[0]) >= len(predictorNames) || binary.LittleEndian.Uint64(coded[1:]) > uint64(3*arraySize+16<<10) {
		return 0, 0, fmt.Errorf("%w: the predictor or the size of its stream is wrong", codec.ErrCorrupt)
	}
	return int(coded[0]), int(binary.LittleEndian.Uint64(coded[1:])), nil
}

func (sz) Decode(dst codec.Array, payload []byte, p codec.Params) error {
	return pipeline.ReadClosed(dst, payload, p, func(coded []byte, fills []float64) error {
		predictor, size, err := open(coded, len(dst.Data))
		if err != nil {
			return err
		}
		stream := make([]byte, size)
		if err := methods[p.Options["lossless"]].Fill(stream, coded[headSize:]); err != nil {
			return err
		}
		if p.Fills, p.Clock = fills, nil; dst.Type == codec.Float32 {
			return predictors[float32](nil)[predictor].decode(codec.Values[float32](dst), dst.Shape, stream, p)
		}
		return predictors[float64](nil)[predictor].decode(codec.Values[float64](dst), dst.Shape, stream, p)
	})
}

// Explain gives the predictor that a payload took.
func (sz) Explain(h codec.Header, payload []byte) (codec.Options, error) {
	arraySize := h.Shape.Len() * h.Type.Size()
	coded, _, err := pipeline.SplitClosed(payload, arraySize)
	if coded == nil {
		return codec.Options{"predictor": "none"}, err
	}
	predictor, _, err := open(coded, arraySize)
	return codec.Options{"predictor": predictorNames[predictor]}, err
}
