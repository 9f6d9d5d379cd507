// Package tiled writes and reads the payload of dual quantization, on the CPU: each tile is quantized, predicted and
// coded on its own. It keeps the bound and the special values itself, so a predictor or a coder can only compress
// poorly. encode.cuh and decode.cuh in package pipeline are its twins.
package tiled

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A Predictor is pipeline.Predictor.
type Predictor interface {
	Forward(codes *tile.Codes, t *tile.Tile) tile.Prediction
	Inverse(codes *tile.Codes, t *tile.Tile, p tile.Prediction) bool
}

// Stages are those of one array.
type Stages struct {
	Grid      tile.Grid
	Predictor Predictor
	Skewed    bool // whether [signs.Skew] follows the predictor
	Coder     strips.Fitter
	Trusted   bool // whether a tile that codes to nothing has values that are all equal
}

// Samples returns how many tiles a fitted coder counts: at most four million values, or one wave of blocks on a large
// GPU.
func Samples(tiles int) int { return min(tiles, 128+tiles/32, 512) }

// Encode appends the payload for src to dst, using all cores.
func (s Stages) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	if src.Type == codec.Float32 {
		return encode(dst, codec.Values[float32](src), s, p)
	}
	return encode(dst, codec.Values[float64](src), s, p)
}

// Decode sets every element of dst from a payload, using all cores.
func (s Stages) Decode(dst codec.Array, data []byte, p codec.Params) error {
	if dst.Type == codec.Float32 {
		return decode(codec.Values[float32](dst), data, s, p)
	}
	return decode(codec.Values[float64](dst), data, s, p)
}

// Trace runs the quantizer and the predictor on src. The residuals are as they are before any skew.
func (s Stages) Trace(src codec.Array, p codec.Params) codec.Trace {
	if src.Type == codec.Float32 {
		return trace(codec.Values[float32](src), s, p)
	}
	return trace(codec.Values[float64](src), s, p)
}

// Table returns the table that a payload stores for its coder.
func (s Stages) Table(data []byte) ([]uint32, error) {
	entries, body, err := payload.Split(data, s.Grid.Tiles())
	if err != nil {
		return nil, err
	}
	if _, err := payload.Load(s.Coder, body, 0, entries[0].Start()); err != nil {
		return nil, err
	}
	return body[:min(entries[0].Start(), len(body))], nil
}
