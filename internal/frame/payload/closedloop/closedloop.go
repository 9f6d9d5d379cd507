// Package closedloop writes and reads the payload of a closed-loop predictor, on the CPU. closed.cuh and segments.cuh
// in package pipeline are its twins.
//
// Its stream is the predictor's settings, a word for each segment that says where its table ends, an index as for any
// payload, the tables, and the tiles. A tile is a directory and strips, with no base. payload.Wrap makes a payload of
// it.
package closedloop

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Stages are a predictor and the coder of its codes. Their methods take arrays that are not empty.
type Stages struct {
	Predictor segments.Predictor
	Coder     strips.Fitter
}

var codesPool reuse.Pool[int16]

// Encode appends the stream of src to dst, using all cores.
func (s Stages) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	layout := s.Predictor.Layout(src.Type, src.Shape)
	codes := codesPool.Get(layout.Tiles() * tile.Len)
	defer codesPool.Put(codes)
	p.Visitor = nil
	settings := s.Predictor.Predict(codes, src, p)
	if len(settings) != layout.SettingsSize || len(settings)%4 != 0 {
		return dst, fmt.Errorf("the closed-loop predictor made %d bytes of settings, but its layout says %d, "+
			"which must be a multiple of four", len(settings), layout.SettingsSize)
	}
	defer p.Clock.Lap("code", p.Clock.Start())
	dst = append(dst, settings...)
	if src.Type == codec.Float32 {
		return encodeSegments(dst, newStream(layout, s.Coder, codes, codec.Values[float32](src)))
	}
	return encodeSegments(dst, newStream(layout, s.Coder, codes, codec.Values[float64](src)))
}

// Decode sets every element of dst from its stream, using all cores.
func (s Stages) Decode(dst codec.Array, data []byte, p codec.Params) (err error) {
	start, layout := p.Clock.Start(), s.Predictor.Layout(dst.Type, dst.Shape)
	if len(data) < layout.SettingsSize {
		return damage.Errorf("a stream of %d bytes cannot hold its predictor's settings", len(data))
	}
	settings, data := data[:layout.SettingsSize], data[layout.SettingsSize:]
	codes := codesPool.Get(layout.Tiles() * tile.Len)
	defer codesPool.Put(codes)
	if dst.Type == codec.Float32 {
		err = decodeSegments(newStream(layout, s.Coder, codes, codec.Values[float32](dst)), data)
	} else {
		err = decodeSegments(newStream(layout, s.Coder, codes, codec.Values[float64](dst)), data)
	}
	if err != nil {
		return err
	}
	p.Clock.Lap("code", start)
	p.Visitor = nil
	s.Predictor.Restore(dst, codes, settings, p)
	return nil
}

// Trace returns the codes that Encode would store. Anchors count among the exceptions.
func (s Stages) Trace(src codec.Array, p codec.Params) codec.Trace {
	layout := s.Predictor.Layout(src.Type, src.Shape)
	codes, out := make([]int16, layout.Tiles()*tile.Len), codec.Trace{Residuals: make([]int32, src.Shape.Len())}
	s.Predictor.Predict(codes, src, p)
	for _, lattice := range layout.Lattices {
		for i, code := range codes[lattice.Start:][:codec.Shape(lattice.Counts[:]).Len()] {
			if index := layout.Index(lattice.Start + i); code == quantize.Exact {
				out.Exceptions = append(out.Exceptions, index)
			} else {
				out.Residuals[index] = int32(code)
			}
		}
	}
	slices.Sort(out.Exceptions)
	return out
}
