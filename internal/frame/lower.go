// Package frame takes an array to a frame and back, on the CPU or by a [Plan] on a GPU. A frame is a header, a codec's
// payload and a trailer.
//
// A codec knows only float32 and float64, absolute bounds and fill values. A job may ask for more, so it is lowered,
// once, into a list of steps that end in the codec:
//
//	refinement     some decoded values move a little, so that the mean or the signs are kept
//	type map       narrow or complex values become floats, whose frame goes inside another
//	corrections    values that fill values cannot cover go around the codec
//	log map        a point-wise bound becomes an absolute one
//	transposition  a folded array's fastest axes become its slowest
//	trailer        the header, and then the range, the fill values and the checksum
//	payload        the codec itself
//
// Every job has the last two. Each step has a method for the CPU and one for the GPU, which give the same bytes.
package frame

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/visit"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
)

// A step does its own work, and has the rest of the list do theirs.
type step interface {
	// encode appends what this step and the rest make of src.
	encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error)

	// decode is its inverse.
	decode(dst codec.Array, r reading, rest steps) error

	// plan gives the runner the tasks that do the same on a GPU.
	plan(r *runner.Runner, rest steps) error
}

type steps []step

func (s steps) encode(dst []byte, src codec.Array, w writing) ([]byte, error) {
	return s[0].encode(dst, src, w, s[1:])
}

func (s steps) decode(dst codec.Array, r reading) error { return s[0].decode(dst, r, s[1:]) }

func (s steps) plan(r *runner.Runner) error { return s[0].plan(r, s[1:]) }

// writing is what an encoder's steps hand on.
type writing struct {
	Extras
	corrections []byte       // for the trailer; nil for none
	echo        *visit.Echo  // for the codec; nil for none
	finder      *rangeFinder // set if the trailer's range is not that of the values that the codec sees
}

// reading is the same for a decoder's.
type reading struct {
	Extras
	outer, coded *Frame // the second is the one that the codec made, and differs only under a type map
	step         int    // of a preview, whose array is smaller than the frames'; zero for none
}

// A lowering is the steps that change an array on its way to the codec, and the last, which has the job that is left.
type lowering struct {
	first, changes steps // the first leave the array as it is
	payload
}

// steps returns the whole list.
func (l lowering) steps() steps {
	return slices.Concat(l.first, l.changes, steps{trailerStep{l.job}, l.payload})
}

// lower takes a job that has been resolved, and the description of its codec.
func lower(job codec.Job, info codec.Info) lowering {
	var first, changes steps
	shared := new(runner.Lowering)
	if job.Bound.Mode == codec.PeakSNR {
		job.Bound = codec.Rel(job.Bound.Fraction())
	}
	if needsRefinement(job, info) {
		first = steps{refinement{job, info}}
	}
	job.KeepMean, job.KeepSigns = false, false
	if isMapped(job.Type) {
		m := newTypeMap(job, info)
		shared.IsParts = job.Type.IsComplex()
		changes, job = append(changes, m), m.inner
	}
	if NeedsHost(job) {
		changes, job = append(changes, correction{job}), withoutCorrected(job)
	}
	var transform *wire.LogTransform
	if job.Bound.Mode == codec.Pointwise {
		var m *logMap
		if job, m = lowerPointwise(job, info); m != nil {
			changes, transform = append(changes, m), &m.transform
		}
	}
	if transform == nil && needsZeroAsFill(job, info) {
		job.Fills = append(slices.Clip(job.Fills), 0)
	}
	shared.Frame = info.Header(job)
	shared.Frame.LogTransform, job.Lowering = transform, shared

	view := trait.Folded(job.Shape, job.Options, info)
	if job.Shape = view.Shape; view.Moved > 1 {
		changes = append(changes, newTransposition(job, view.Moved))
	}
	return lowering{first, changes, payload{job, info.Unchecked}}
}

// needsZeroAsFill is false under dual quantization, where zero is a multiple of the step. As a fill value it would make
// exceptions of all that are near it.
func needsZeroAsFill(job codec.Job, info codec.Info) bool {
	return job.ExactZeros && !info.Repeatable() && !slices.Contains(job.Fills, 0)
}

// resolve checks a job, and returns a copy that shares nothing with the caller, with every option set.
func resolve(job codec.Job, info codec.Info) (codec.Job, error) {
	var errBound, errFills, errOptions error
	if job.Bound != codec.Abs(0) {
		errBound = job.Bound.CheckFor(job.Type)
	}
	if job.Bound.IsBudget() {
		errBound = fmt.Errorf("%v is a budget for an archive made from host memory: give an error bound", job.Bound)
	} else if job.Bound.Mode == codec.LevelRelative {
		errBound = errors.New("a bound by level is for an archive made from host memory: " +
			"give a plan one level at a time, with a relative bound")
	}
	job.ExactZeros = job.ExactZeros || job.KeepSigns
	room := wire.MaxFills
	if job.Detect {
		room = wire.MaxDeclaredFills
	} else if job.ExactZeros {
		room--
	}
	if count := len(listedFills(job)); count > room {
		errFills = fmt.Errorf("%d fill values, but the limit is %d", count, room)
	}
	job.Options, errOptions = info.Resolve(job.Options)
	job.Shape, job.Fills, job.Lowering = slices.Clone(job.Shape), slices.Clone(job.Fills), nil
	if err := cmp.Or(job.Type.Check(), job.Shape.Check(), errBound, errFills, errOptions); err != nil {
		return job, err
	}
	// What no tuner has set, as in a plan, follows from the shape alone.
	tuning := trait.TuningOf(job, info)
	if models := tuning.Models(); len(models) > 0 {
		job.Options[tuning.Fold.Name] = survey.ByShape(models[0], job.Shape, folding.Parse(tuning.Fold.Frozen)).String()
	}
	tuning.Close(job)
	return job, nil
}

func listedFills(job codec.Job) []float64 {
	_, listed := job.AllFills()
	return listed
}

var scratch reuse.Pool[byte]

// newScratch returns an array whose values are undefined. Its data should go back to scratch.
func newScratch(t codec.Type, shape codec.Shape) codec.Array {
	return codec.Array{Type: t, Shape: shape, Data: scratch.Get(shape.Len() * t.Size())}
}

// offer lets the kernels of the rest of the list take over a step.
func offer(r *runner.Runner, step runner.Step, o runner.Offer) *runner.Offer {
	runner.LoweringOf(r.Job).Offers[step] = &o
	return &o
}
