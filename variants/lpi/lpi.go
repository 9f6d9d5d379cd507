// Package lpi is interpolation by levels, with a filter that is fitted to each pass, and rANS coding by context.
// It has the best ratio on smooth fields and at loose bounds.
package lpi

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/multilevel"
	"github.com/gosz/gosz/pipeline"
)

// Codec is lpi.
var Codec = withDefault("all")

// InPlanes is lpi with axes=planes as its default, for a chooser to try beside [Codec].
var InPlanes = withDefault("planes")

func withDefault(axes string) pipeline.Codec {
	fold := codec.FoldOption(4)
	if axes == "planes" {
		fold.Default = fold.Frozen
	}
	return pipeline.Codec{
		Description: codec.Info{
			Name: "lpi", Summary: "fitted interpolation and rANS; the best ratio on smooth fields",
			Options: []codec.Option{{
				Name: "axes", Type: codec.Choice, Default: axes, Choices: []string{"all", "planes"},
				Help: "interpolate along all axes, or only within planes, as suits levels that differ much",
			}, fold, ans.CoderOption},
		},
		Recipe: func(_ codec.Shape, options codec.Options) pipeline.Recipe {
			predictor := multilevel.Predictor{InPlanes: options["axes"] == "planes"}
			return pipeline.Recipe{Interleaved: predictor, Fitter: ans.Fitter{}}
		},
	}
}
