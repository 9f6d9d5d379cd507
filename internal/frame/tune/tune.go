// Package tune sets those of a job's options that are left to the data: which codec a chooser stands for, how the array
// is folded, and whatever else the codec's stages declare.
//
// It looks at samples on the CPU, so the choices are the same whichever device does the rest. A frame records them.
package tune

import (
	"maps"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
)

// Job returns the job for one array. The bound must not need the range.
// It leaves no option to the data, so tuning that job again costs nothing.
func Job(job codec.Job, a codec.Array) (_ codec.Job, err error) {
	if job, err = frame.Chosen(job, a); err != nil {
		return job, err
	}
	info := job.Codec.Info()
	job.Type, job.Shape = a.Type, a.Shape
	if job.Options, err = info.Resolve(job.Options); err != nil {
		return job, err
	}
	tuning := trait.TuningOf(job, info)
	var s *survey.Survey
	if len(tuning.Stages) > 0 {
		s = survey.New(job, a)
	}
	for _, stage := range tuning.Stages {
		if stage.Tune != nil {
			stage.Tune(job.Options, s, a.Shape.Len())
		}
	}
	if s == nil || len(tuning.Models()) == 0 {
		tuning.Close(job)
		return job, nil
	}
	// Each predictor has its own model. If those differ, their foldings are tried.
	var jobs []codec.Job
	for _, model := range tuning.Models() {
		own := job
		own.Options = maps.Clone(job.Options)
		own.Options[tuning.Fold.Name] = s.BestFolding(model, folding.Parse(tuning.Fold.Frozen)).String()
		tuning.Close(own)
		if !slices.ContainsFunc(jobs, own.Equal) {
			jobs = append(jobs, own)
		}
	}
	if len(jobs) == 1 {
		return jobs[0], nil
	}
	return Race(jobs, a, trialBlocks)
}

// trialBlocks is one round of a race, which is enough to tell two foldings apart.
const trialBlocks = 2
