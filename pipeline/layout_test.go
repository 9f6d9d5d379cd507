package pipeline

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/gputest"
)

func TestLayoutsAgreeWithTheKernels(t *testing.T) {
	gputest.SameLayouts(t, "pipeline/builtin.cu", map[string]any{
		"Workspace": tiledWorkspace{}, "Item": item{}, "Staging": stagingHead{}, "lorenzo::Prediction": prediction{},
		"segments::Lattice": deviceLattice{}, "segments::Layout": deviceLayout{}, "ClosedPlan": closedPlan{},
	})
}
