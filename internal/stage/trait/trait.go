// Package trait is how a built-in stage describes itself, so that the pipeline and the tuner need know none by name.
package trait

import (
	"reflect"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Traits are all that the pipeline knows of a stage, beyond the interface of its role.
type Traits struct {
	Stage         any    // the one that they describe
	Name, Summary string // as a chain has them

	// Options become a chain's, and With returns the stage for their values.
	Options []codec.Option
	With    func(options codec.Options) any

	// Kernels names those of pipeline/builtin.cu that run the stage alone, if there are any. They receive Option, and
	// so do fused kernels for a predictor.
	Kernels string
	Option  func(g tile.Grid) uint64

	// Tune sets the stage's options that are left to the data. The survey of so many values may be nil.
	Tune func(options codec.Options, s *survey.Survey, values int)

	// TuneByFolding sets those that follow from how the job's array is folded.
	TuneByFolding func(job codec.Job, folded codec.Shape, components int)

	// Of a predictor:
	Axes      int          // how many it predicts along, if the array should be folded to suit it
	Model     survey.Model // of what a folding costs; nil if the array must stay as it is
	Quantizes bool         // whether it takes floats, though it is not a segments.Predictor

	// Of a coder:
	Skews       bool                                   // whether it takes a tile's residuals through package signs
	Interleaves bool                                   // whether it has kernels behind an interleaved predictor
	Serves      string                                 // another coder, which its fused kernels can also run
	Before      func(next strips.Fitter) strips.Fitter // for one that can go in front of another
}

// Of returns a stage's traits, and whether it is built in. A type that embeds a built-in stage is not, since it may do
// anything else.
func Of(stage any) (t Traits, isBuiltIn bool) {
	if s, ok := stage.(interface{ Traits() Traits }); ok {
		if t = s.Traits(); reflect.TypeOf(t.Stage) == reflect.TypeOf(stage) {
			return t, true
		}
	}
	return Traits{}, false
}

// Flag returns the [Traits.Option] of a stage that has one switch.
func Flag(isSet bool) func(tile.Grid) uint64 {
	if isSet {
		return func(tile.Grid) uint64 { return 1 }
	}
	return nil
}
