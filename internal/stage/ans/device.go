package ans

import (
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/stage/roles"
)

// Accelerated is a [Predictor] with kernels, which must list the same steps as its Go code.
type Accelerated interface {
	// Launches describes the kernels, or returns false if it has none for the array on such a device.
	Launches(device gpu.Info) (Launches, bool)
}

// Launches are a predictor's kernels, and the room that they need for their steps.
type Launches struct {
	roles.Launches
	Runs, Batches int      // a batch is four steps
	Arguments     []uint64 // follow `item` in each launch
}
