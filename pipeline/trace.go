package pipeline

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/spline"
	"github.com/gosz/gosz/stage/tile"
)

// Trace runs the quantizer and the predictor on src. The residuals are as they are before [lorenzo.Skew].
func (c Codec) Trace(src codec.Array, p codec.Params) (codec.Trace, error) {
	recipe := c.Recipe(src.Shape, p.Options)
	if src.Type == codec.Float32 {
		return trace(codec.Values[float32](src), recipe, p), nil
	}
	return trace(codec.Values[float64](src), recipe, p), nil
}

func trace[T codec.Float](array []T, r Recipe, p codec.Params) codec.Trace {
	out := codec.Trace{Codes: make([]int32, len(array)), Residuals: make([]int32, len(array))}
	quantizer, missed := quantize.New[T](p.Bound, p.Fills), make([][]int, r.Grid.Tiles())
	parallel.Each(len(missed), batch, func(first, end int) {
		w, done := worker[T]{Recipe: r, array: array, quantizer: quantizer}.start(nil)
		defer done()
		t := &w.tile
		store := func(dst []int32) {
			for s := range tile.Strips {
				tile.Store(raw.View[uint32](dst), tile.StripOf(&w.codes, s), t, s)
			}
		}
		for index := first; index < end && len(array) > 0; index++ {
			t.Locate(r.Grid, index)
			w.quantizeTile()
			store(out.Codes)
			w.Predictor.Forward(&w.codes, t)
			store(out.Residuals)
			for s := range tile.Strips {
				for b, i := range tile.Members(tile.StripOf(&w.missed, s)) {
					x, y, z := r.Grid.Place(s*tile.StripBlocks+b, i)
					missed[index] = append(missed[index], t.Origin+(z*r.Grid.Y+y)*r.Grid.X+x)
				}
			}
		}
	})
	out.Exceptions = slices.Concat(missed...)
	slices.Sort(out.Exceptions)
	return out
}

// TraceSpline returns the codes that [EncodeSpline] would store.
func TraceSpline[T codec.Float](s Spline, array []T, p codec.Params) codec.Trace {
	codes, out := make([]int16, s.Segments.Len()), codec.Trace{Residuals: make([]int32, len(array))}
	spline.Encode(codes, array, s.Grid, spline.Tune(array, s.Grid, p.Bound, p.Fills), p.Bound, p.Fills)
	for segment, first := range s.Segments.firstTiles()[:len(s.Segments.Lengths)] {
		for i, code := range codes[first*tile.Len:][:s.Segments.Lengths[segment]] {
			if index := s.Grid.Index(first*tile.Len + i); code == quantize.Exact {
				out.Exceptions = append(out.Exceptions, index)
			} else {
				out.Residuals[index] = int32(code)
			}
		}
	}
	slices.Sort(out.Exceptions)
	return out
}
