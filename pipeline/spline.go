package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/spare"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/spline"
)

// Spline joins spline interpolation to [Segments]. Its stream is the tuning, and then the segments.
type Spline struct {
	Grid     *spline.Grid
	Segments Segments
}

var spareCodes spare.Pool[int16]

// NewSpline returns the layout for tiles of 1<<tileBits values.
func NewSpline(shape codec.Shape, tileBits int, model huffman.Model) Spline {
	grid := spline.NewGrid(shape, tileBits)
	return Spline{grid, Segments{Lengths: grid.Segments, Index: grid.Index, Model: model}}
}

// EncodeSpline appends the stream of an array that is not empty to dst.
func EncodeSpline[T codec.Float](dst []byte, s Spline, tuning *spline.Tuning, array []T, p codec.Params) []byte {
	start := p.Clock.Start()
	codes := spareCodes.Get(s.Segments.Len())
	defer spareCodes.Put(codes)
	spline.Encode(codes, array, s.Grid, tuning, p.Bound, p.Fills)
	defer p.Clock.Lap("code", p.Clock.Lap("predict", start))
	return EncodeSegments(tuning.Append(dst), s.Segments, codes, array)
}

// DecodeSpline fills the array from its stream. p has the fill values that the payload lists.
func DecodeSpline[T codec.Float](array []T, s Spline, stream []byte, p codec.Params) error {
	start := p.Clock.Start()
	tuning, stream := spline.ReadTuning(stream)
	codes := spareCodes.Get(s.Segments.Len())
	defer spareCodes.Put(codes)
	if err := DecodeSegments(codes, array, s.Segments, stream); err != nil {
		return err
	}
	defer p.Clock.Lap("predict", p.Clock.Lap("code", start))
	spline.Decode(array, codes, s.Grid, tuning, p.Bound, p.Fills)
	return nil
}
