// Package multilevel interpolates an array level by level, with fixed stencils whose weights are fitted to it.
// docs/spec/lpi.md specifies it, and multilevel.cu is its twin.
//
// Level L is the places that are multiples of 2^L. Prediction takes the levels from the top down, in a closed loop, and
// leaves a byte for each residual. The coder's contexts come from those bytes alone, so coding never waits for values.
package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/survey"
	"github.com/gosz/gosz/internal/stage/trait"
)

// Predictor is the stage.
type Predictor struct {
	InPlanes bool // leaves out all but the two fastest axes
}

// For returns the predictor of a shape that is not empty.
func (p Predictor) For(t codec.Type, shape codec.Shape) ans.Predictor {
	return newGrid(t, shape, p.InPlanes)
}

// Traits describes the stage to the pipeline.
func (p Predictor) Traits() trait.Traits {
	return trait.Traits{
		Stage: p, Name: "multilevel", Summary: "closed-loop interpolation with fitted weights, as in lpi",
		Axes: space.Rank, Model: survey.Interpolation{ShortAxis: space.ShortAxis}, Quantizes: true,
	}
}
