package frame

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/pointwise"
	"github.com/gosz/gosz/internal/frame/runner"
)

// logMap is the step that gives the codec whole numbers in place of values, for a point-wise bound.
type logMap struct {
	numbering
	transform wire.LogTransform
	fills     []float64 // among the values, with the conventional codes
}

// A numbering is one of package pointwise's maps.
type numbering interface {
	Forward(dst, src []byte)
	Inverse(data []byte)
	Kept(fills []float64) []float64
	Around(r *runner.Runner)
}

// lowerPointwise returns the job for the numbers. There is no map if an absolute bound serves as well.
func lowerPointwise(job codec.Job, info codec.Info) (codec.Job, *logMap) {
	if info.Lossless {
		job.Bound = codec.Abs(0)
		return job, nil
	}
	t := logTransformOf(job)
	step := &logMap{transform: t, fills: slices.Concat(job.Type.MissingCodes(), job.Fills)}
	side := pointwise.ShareAlone
	if t.Floor > 0 {
		step.numbering, side = pointwise.NewFloored(job.Type.Size(), t.Bound, t.Floor, t.Fills)
	}
	switch side {
	case pointwise.FloorAlone:
		job.Bound, job.ExactZeros = codec.Abs(t.Floor), true
		return job, nil
	case pointwise.ShareAlone:
		m := pointwise.New(job.Type.Size(), t.Bound, t.Fills, t.OneSign)
		if m == nil {
			job.Bound = codec.Abs(0)
			return job, nil
		}
		step.numbering = m
	}
	// A step of one keeps whole numbers exactly. Any other codec must stay clear of a tie.
	job.Bound = codec.Abs(0.499)
	if info.DualQuantization {
		job.Bound = codec.Abs(0.5)
	}
	// The codec keeps these exactly in any case. As fill values, they also stay out of its predictions.
	kept := step.Kept(job.Fills)
	job.Fills, job.Detect = kept[:min(len(kept), wire.MaxFills)], false
	return job, step
}

// logTransformOf leaves out the conventional codes where there is no room for them. A map keeps those in any case.
func logTransformOf(job codec.Job) wire.LogTransform {
	if len(job.Fills) > pointwise.MaxFills {
		job.Fills = listedFills(job)
	}
	return wire.LogTransform{Bound: job.Bound.Value, Floor: job.Bound.Floor, OneSign: job.OneSign, Fills: job.Fills}
}

func (m *logMap) encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error) {
	numbers := newScratch(src.Type, src.Shape)
	defer scratch.Put(numbers.Data)
	m.Forward(numbers.Data, src.Data)
	w.finder, w.Visitor = newRangeFinder(src, m.fills, w.Visitor), nil
	return rest.encode(dst, numbers, w)
}

func (m *logMap) decode(dst codec.Array, r reading, rest steps) error {
	if err := rest.decode(dst, r); err != nil {
		return err
	}
	m.Inverse(dst.Data)
	Clamp(dst, r.coded.Trailer.Range, codec.PwRel(m.transform.Bound).WithFloor(m.transform.Floor), m.fills)
	return nil
}

// plan can offer the map in spite of a transposition, since it treats each value alike.
func (m *logMap) plan(r *runner.Runner, rest steps) error {
	offered := new(runner.Offer)
	// No codec's kernels take a floor.
	if plain, ok := m.numbering.(*pointwise.Map); ok {
		state := func() gpu.Ptr { return r.Copy(raw.BytesOf(plain)) }
		offered = offer(r, runner.LogMap, runner.Offer{Type: r.Job.Type, State: state})
	}
	err := rest.plan(r)
	if err == nil && !offered.IsTaken {
		m.Around(r)
	}
	return err
}
