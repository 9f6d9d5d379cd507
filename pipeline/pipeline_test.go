package pipeline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
)

// mixed pairs stages that no kernel fuses.
var mixed = pipeline.Codec{
	Description: codec.Info{Name: "mixed", Summary: "Lorenzo prediction, and bit packing with the heads apart"},
	Recipe: func(shape codec.Shape, _ codec.Options) pipeline.Recipe {
		return pipeline.Recipe{Grid: tile.Fit(shape), Predictor: lorenzo.Adaptive{AllAxes: true}, Coder: bitpack.Coder{HeadsApart: true}}
	},
}

func TestAnyStagesKeepTheContract(t *testing.T) { codectest.Run(t, mixed.CPUOnly()) }

func TestARecipeWithoutKernelsHasNoPlan(t *testing.T) {
	_, err := codec.NewPlan(gputest.Simulator(t), codec.Job{Codec: mixed, Type: codec.Float32, Bound: codec.Abs(1)})
	assert.ErrorIs(t, err, gpu.ErrUnavailable)
}
