package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/internal/frame/payload/interleaved"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A levelled predictor's sections go from coarse to fine.
type levelled interface {
	ans.Predictor
	Spacing(step int) []int
	SectionsFor(step int) int
	Preview(dst codec.Array, step int, in *ans.Streams, p codec.Params)
}

// levelled returns the recipe's predictor if a reader can stop early, and otherwise nil.
func (c Codec) levelled(t codec.Type, shape codec.Shape, p codec.Params) levelled {
	r := c.Recipe(shape, p.Options)
	if r.Interleaved == nil || p.Version < 3 || shape.Len() == 0 || r.transforms() || !r.describeCoder().Interleaves {
		return nil
	}
	predictor, _ := r.Interleaved.For(t, shape).(levelled)
	return predictor
}

// Spacing returns how far apart the values of a preview lie along each axis, or nil if the recipe has no previews.
func (c Codec) Spacing(shape codec.Shape, step int, p codec.Params) []int {
	if predictor := c.levelled(codec.Float32, shape, p); predictor != nil {
		return predictor.Spacing(step)
	}
	return nil
}

// PreviewSize returns how many of a whole payload's first bytes a preview needs.
func (c Codec) PreviewSize(t codec.Type, shape codec.Shape, step int, data []byte, p codec.Params) int {
	// Damage is left for decoding to report.
	coded, _, _ := payload.Inside(data, shape.Len()*t.Size())
	if coded == nil {
		return len(data)
	}
	predictor := c.levelled(t, shape, p)
	ends, err := predictor.Layout().SectionEnds(coded)
	if err != nil {
		return len(data)
	}
	return len(data) - max(len(coded)-ends[predictor.SectionsFor(step)-1], 0)
}

// Preview sets dst to the values that lie as far apart as [Codec.Spacing] says, as [Codec.Decode] gives them.
func (c Codec) Preview(dst codec.Array, shape codec.Shape, step int, data []byte, p codec.Params) error {
	size := shape.Len() * dst.Type.Size()
	coded, _, err := payload.Inside(data, size)
	if err != nil {
		return err
	}
	predictor := c.levelled(dst.Type, shape, p)
	if coded == nil {
		region := codec.Whole(shape)
		for axis, spacing := range predictor.Spacing(step) {
			region[axis].Step = spacing
		}
		raw.Gather(dst.Data[:0], data[len(data)-size:], dst.Type.Size(), region.Runs(shape))
		return nil
	}
	stages := interleaved.Stages{Predictor: predictor, Coder: ans.Fitter{}}
	return stages.Read(coded, predictor.SectionsFor(step), func(in *ans.Streams) error {
		predictor.Preview(dst, step, in, p)
		return nil
	})
}
