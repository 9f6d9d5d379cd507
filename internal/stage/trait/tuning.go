package trait

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/stage/survey"
)

// A Tunable is a codec that has options to be set from the data.
type Tunable interface {
	// Tuning returns the traits of the stages that the options lead to. If those leave a choice of predictors, it
	// returns each of them, the likeliest first.
	Tuning(shape codec.Shape, options codec.Options) []Traits
}

// A Tuning is what a job leaves to the data. It is the zero value if that is nothing.
type Tuning struct {
	Stages []Traits
	Fold   codec.Option // if it is among the open options
	open   []codec.Option
}

// TuningOf takes a job that has every option set, and the description of its codec.
func TuningOf(job codec.Job, info codec.Info) (t Tuning) {
	for _, o := range info.Options {
		if o.Tuned && job.Options[o.Name] == codec.Auto {
			if t.open = append(t.open, o); o.Type == folding.OptionType {
				t.Fold = o
			}
		}
	}
	if tunable, ok := job.Codec.(Tunable); ok && len(t.open) > 0 {
		t.Stages = tunable.Tuning(job.Shape, job.Options)
	}
	return t
}

// Models returns those of the predictors that the array may be folded for.
func (t Tuning) Models() (models []survey.Model) {
	for _, stage := range t.Stages {
		if t.Fold.Tuned && stage.Model != nil {
			models = append(models, stage.Model)
		}
	}
	return models
}

// Close gives each option that is still open its frozen value.
func (t Tuning) Close(options codec.Options) {
	for _, o := range t.open {
		if options[o.Name] == codec.Auto {
			options[o.Name] = o.Frozen
		}
	}
}
