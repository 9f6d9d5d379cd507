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
	"github.com/gosz/gosz/internal/frame/sample"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
)

// Job returns the job for one array, which has its type and shape. The bound must not need the range.
// It leaves no option to the data, so tuning that job again costs nothing.
func Job(job codec.Job, a codec.Array) (_ codec.Job, err error) {
	if job, err = frame.Chosen(job, a); err != nil {
		return job, err
	}
	tunable, ok := job.Codec.(trait.Tunable)
	if !ok {
		return job, nil
	}
	info := job.Codec.Info()
	if job.Options, err = info.Resolve(job.Options); err != nil {
		return job, err
	}
	isOpen := func(o codec.Option) bool { return o.Tuned && job.Options[o.Name] == codec.Auto }
	if !slices.ContainsFunc(info.Options, isOpen) {
		return job, nil
	}
	s, stages := survey.New(job, a), tunable.Tuning(a.Shape, job.Options)
	for _, stage := range stages {
		if stage.Tune != nil {
			stage.Tune(job.Options, s, a.Shape.Len())
		}
	}
	fold, isFoldOpen := openFold(info, job.Options)
	for _, o := range info.Options {
		if isOpen(o) {
			job.Options[o.Name] = o.Frozen
		}
	}
	if !isFoldOpen || s == nil {
		return job, nil
	}
	return withBestFolding(job, a, fold, s, stages)
}

// openFold returns the option that folds the array, and whether that is left to the tuner.
func openFold(info codec.Info, resolved codec.Options) (fold codec.Option, isOpen bool) {
	at := slices.IndexFunc(info.Options, func(o codec.Option) bool { return o.Type == folding.OptionType })
	if at < 0 {
		return fold, false
	}
	return info.Options[at], resolved[info.Options[at].Name] == codec.Auto
}

func with(job codec.Job, name, value string) codec.Job {
	job.Options = maps.Clone(job.Options)
	job.Options[name] = value
	return job
}

// trialBlocks is one round of a race, which is enough to tell two foldings apart.
const trialBlocks = 2

// withBestFolding asks each predictor's model. If those differ, it tries their foldings.
func withBestFolding(
	job codec.Job, a codec.Array, fold codec.Option, s *survey.Survey, stages []trait.Traits,
) (codec.Job, error) {
	var jobs []codec.Job
	for _, stage := range stages {
		if stage.Model == nil {
			continue
		}
		own := with(job, fold.Name, s.BestFolding(stage.Model, folding.Parse(fold.Frozen)).String())
		if !slices.ContainsFunc(jobs, own.Equal) {
			jobs = append(jobs, own)
		}
	}
	switch len(jobs) {
	case 0:
		return job, nil
	case 1:
		return jobs[0], nil
	}
	return Race(jobs, a, trialBlocks)
}

// Race returns the job whose frames are smallest on up to so many blocks of an array, the first in a tie.
func Race(jobs []codec.Job, a codec.Array, blocks int) (codec.Job, error) {
	best, err := sample.Smallest(a, blocks, len(jobs), func(i int, part codec.Array) (int, error) {
		data, err := frame.Encode(nil, jobs[i], part, frame.Extras{})
		return len(data), err
	})
	return jobs[best], err
}
