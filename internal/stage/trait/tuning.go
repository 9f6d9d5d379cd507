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

// A Tuning is what a job leaves to the data. It has no stages if that is nothing.
type Tuning struct {
	Stages []Traits
	Fold   codec.Option // if it is among the open options
	open   []codec.Option
	info   codec.Info
}

// TuningOf takes a job that has every option set, and the description of its codec.
func TuningOf(job codec.Job, info codec.Info) Tuning {
	t := Tuning{info: info}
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

// Close sets the job's options that follow from its folding, and gives each that is still open its frozen value.
func (t Tuning) Close(job codec.Job) {
	for _, stage := range t.Stages {
		if stage.TuneByFolding != nil {
			view := Folded(job.Shape, job.Options, t.info)
			stage.TuneByFolding(job, view.Shape, view.Moved)
		}
	}
	for _, o := range t.open {
		if job.Options[o.Name] == codec.Auto {
			job.Options[o.Name] = o.Frozen
		}
	}
}

// Folded returns an array's shape as a codec sees it, by the value of its [codec.FoldOption].
func Folded(shape codec.Shape, options codec.Options, info codec.Info) folding.View {
	for _, o := range info.Options {
		isSet := options[o.Name] != codec.Auto && options[o.Name] != o.Frozen
		if o.Type == folding.OptionType && isSet && shape.Len() > 0 {
			return folding.Parse(options[o.Name]).View(shape)
		}
	}
	return folding.View{Shape: shape, Moved: 1}
}
