package spline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/segments"
)

// Compact is the predictor whose tiles fit a GPU's shared memory. It has kernels.
type Compact struct{}

func (Compact) on(t codec.Type) Predictor { return Predictor{TileBits: compactBits(t)} }

// Traits describes the stage to the pipeline.
func (c Compact) Traits() trait.Traits { return traitsOf(c) }

// Traits describes the stage to the pipeline.
func (s Predictor) Traits() trait.Traits { return traitsOf(s) }

func traitsOf(stage any) trait.Traits {
	return trait.Traits{
		Stage: stage, Name: "spline", Summary: "the closed-loop interpolation of cuSZ-i",
		Axes: 3, Model: survey.Interpolation{},
	}
}

// Layout says where the codes of such an array lie.
func (c Compact) Layout(t codec.Type, shape codec.Shape) segments.Layout {
	return c.on(t).Layout(t, shape)
}

// Predict sets the codes, and returns the tuning.
func (c Compact) Predict(codes []int16, src codec.Array, p codec.Params) []byte {
	return c.on(src.Type).Predict(codes, src, p)
}

// Restore sets the values from their codes.
func (c Compact) Restore(dst codec.Array, codes []int16, settings []byte, p codec.Params) {
	c.on(dst.Type).Restore(dst, codes, settings, p)
}

// A Predictor is spline interpolation on tiles of any size, on the CPU.
type Predictor struct {
	TileBits int            // a tile has 1 << TileBits values
	Tuning   func() *Tuning // if nil, each array gets what [Tune] finds for it
}

// Layout has a lattice for each pass.
func (s Predictor) Layout(_ codec.Type, shape codec.Shape) segments.Layout {
	g := newGrid(shape, s.TileBits)
	layout := segments.Layout{Lengths: g.Segments, SettingsSize: tuningSize}
	for _, p := range g.Passes {
		lattice, pitch := segments.Lattice{Start: p.Start, Counts: p.Counts}, 1
		for axis, extent := range g.Extents {
			lattice.Origin += p.first(axis) * pitch
			lattice.Strides[axis] = pitch << (p.Level + 1)
			pitch *= extent
		}
		layout.Lattices = append(layout.Lattices, lattice)
	}
	return layout
}

// Predict sets the codes, and returns the tuning.
func (s Predictor) Predict(codes []int16, src codec.Array, p codec.Params) []byte {
	start := p.Clock.Start()
	var tuning *Tuning
	if s.Tuning != nil {
		tuning = s.Tuning()
	} else {
		tuning = Tune(src, p)
	}
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	if g := newGrid(src.Shape, s.TileBits); src.Type == codec.Float32 {
		encode(codes, codec.Values[float32](src), g, tuning, p.Bound, p.Fills)
	} else {
		encode(codes, codec.Values[float64](src), g, tuning, p.Bound, p.Fills)
	}
	return tuning.bytes()
}

// Restore sets the values from their codes.
func (s Predictor) Restore(dst codec.Array, codes []int16, settings []byte, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	if g := newGrid(dst.Shape, s.TileBits); dst.Type == codec.Float32 {
		decode(codec.Values[float32](dst), codes, g, readTuning(settings), p.Bound, p.Fills)
	} else {
		decode(codec.Values[float64](dst), codes, g, readTuning(settings), p.Bound, p.Fills)
	}
}

// Tune tries each spline along each axis on a sample of an array that is not empty.
func Tune(a codec.Array, p codec.Params) *Tuning {
	g := newGrid(a.Shape, compactBits(a.Type))
	if a.Type == codec.Float32 {
		return tune(codec.Values[float32](a), g, p.Bound, p.Fills)
	}
	return tune(codec.Values[float64](a), g, p.Bound, p.Fills)
}
