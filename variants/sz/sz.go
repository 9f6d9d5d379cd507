// Package sz is the SZ pipeline, on the CPU: Lorenzo, regression or spline prediction, Huffman coding, and then zstd or
// DEFLATE.
//
// Inside the wrapping that every closed-loop payload has come a byte for the predictor, the size of its stream in 64
// bits, and the compressed stream.
package sz

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/stage/regression"
	"github.com/gosz/gosz/internal/stage/spline"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
	"github.com/gosz/gosz/variants/internal/packed"
)

// Codec is SZ.
var Codec codec.Explainer = sz{}

type sz struct{}

const (
	headSize     = 1 + 8
	sampleBlocks = 4 // two rounds of a race, since three predictors seldom need more
)

var methods = map[string]lossless.Method{"zstd": lossless.Zstd, "deflate": lossless.Deflate}

var predictorNames = []string{"lorenzo", "regression", "spline"}

// A tile of 128³ has few anchors and few points that lack a cubic. Each core takes a tile.
const splineTileBits = 21

// recipe returns the stages ahead of the lossless pass. Only an encoder needs the tuning.
func recipe(predictor int, shape codec.Shape, tuning func() *spline.Tuning) pipeline.Recipe {
	r := pipeline.Recipe{Fitter: huffman.Fitter{Model: huffman.Model{Radius: symbols.Zero, Route: huffman.Either}}}
	switch predictorNames[predictor] {
	case "lorenzo":
		r.Grid, r.Predictor = tile.FitSquare(shape), lorenzo.Adaptive{}
	case "regression":
		r.ClosedLoop = regression.Predictor{}
	case "spline":
		r.ClosedLoop = spline.Predictor{TileBits: splineTileBits, Tuning: tuning}
	}
	return r
}

func (sz) Info() codec.Info {
	return codec.Info{
		Name:      "sz",
		Unchecked: true,
		Summary:   "SZ: Lorenzo, regression or spline prediction, Huffman coding and zstd",
		Options: []codec.Option{{
			Name: "predictor", Type: codec.Choice, Default: "auto",
			Choices: append([]string{"auto"}, predictorNames...),
			Help:    "the prediction; auto takes the one that is smallest on a sample",
		}, {
			Name: "lossless", Type: codec.Choice, Default: "zstd", Choices: []string{"zstd", "deflate"},
			Help: "the pass that follows Huffman coding",
		}, codec.FoldOption(3), packed.Option},
	}
}

// Tuning folds for the spline. Where Lorenzo prediction may win the array, it may want another folding.
func (sz) Tuning(_ codec.Shape, options codec.Options) []trait.Traits {
	interpolating, differencing := spline.Predictor{}.Traits(), lorenzo.Adaptive{}.Traits()
	switch {
	case packed.IsAsked(options):
		return []trait.Traits{differencing}
	case options["predictor"] == codec.Auto:
		return []trait.Traits{interpolating, differencing}
	}
	return []trait.Traits{interpolating}
}

func (sz) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	if packed.IsAsked(p.Options) {
		return packed.Recipe(src.Shape).Encode(dst, src, p)
	}
	p.Visitor = nil
	onSamples, start := p, p.Clock.Start()
	onSamples.Clock = nil
	return payload.Wrap(dst, src, func(dst []byte) (_ []byte, err error) {
		// The whole array is tuned once, when first needed, and the result serves its samples too.
		tuning := sync.OnceValue(func() *spline.Tuning { return spline.Tune(src, onSamples) })
		chosen := slices.Index(predictorNames, p.Options["predictor"])
		if chosen < 0 {
			chosen, err = tune.Smallest(src, sampleBlocks, len(predictorNames),
				func(i int, part codec.Array) (int, error) {
					coded, err := encode(nil, i, tuning, part, onSamples)
					return len(coded), err
				})
		}
		if err != nil {
			return dst, err
		}
		p.Clock.Lap("tune", start)
		return encode(dst, chosen, tuning, src, p)
	})
}

func encode(dst []byte, predictor int, tuning func() *spline.Tuning, src codec.Array, p codec.Params) ([]byte, error) {
	stream, err := recipe(predictor, src.Shape, tuning).Encode(nil, src, p)
	if err != nil {
		return dst, err
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(predictor)), uint64(len(stream)))
	defer p.Clock.Lap("pass", p.Clock.Start())
	return methods[p.Options["lossless"]].Append(dst, stream)
}

// open returns the predictor and the size of its stream. No stream reaches three times the array, plus its codebooks.
func open(coded []byte, arraySize int) (predictor, size int, err error) {
	if len(coded) < headSize || int(coded[0]) >= len(predictorNames) ||
		binary.LittleEndian.Uint64(coded[1:]) > uint64(3*arraySize+16<<10) {
		return 0, 0, fmt.Errorf("%w: the predictor or the size of its stream is wrong", codec.ErrCorrupt)
	}
	return int(coded[0]), int(binary.LittleEndian.Uint64(coded[1:])), nil
}

func (sz) Decode(dst codec.Array, data []byte, p codec.Params) error {
	if packed.IsAsked(p.Options) {
		return packed.Recipe(dst.Shape).Decode(dst, data, p)
	}
	return payload.Unwrap(dst, data, p, func(coded []byte, fills []float64) error {
		predictor, size, err := open(coded, len(dst.Data))
		if err != nil {
			return err
		}
		stream, start := make([]byte, size), p.Clock.Start()
		if err := methods[p.Options["lossless"]].Fill(stream, coded[headSize:]); err != nil {
			return err
		}
		p.Clock.Lap("pass", start)
		p.Fills = fills
		return recipe(predictor, dst.Shape, nil).Decode(dst, stream, p)
	})
}

// Explain gives the predictor that a payload took.
func (sz) Explain(h codec.Header, data []byte) (codec.Options, error) {
	if packed.IsAsked(h.Options) {
		return codec.Options{"predictor": "lorenzo"}, nil
	}
	arraySize := h.Shape.Len() * h.Type.Size()
	coded, _, err := payload.Inside(data, arraySize)
	if coded == nil {
		return codec.Options{"predictor": "none"}, err
	}
	predictor, _, err := open(coded, arraySize)
	return codec.Options{"predictor": predictorNames[predictor]}, err
}
