package roles

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/segments"
)

// Accelerated is a closed-loop predictor with kernels, which must give the same codes and values as its Go code.
// Its layouts have at most 16 segments, 40 lattices and 64 bytes of settings.
type Accelerated interface {
	segments.Predictor

	// Kernels describes the kernels for such an array, which may be empty.
	Kernels(t codec.Type, shape codec.Shape) Launches
}

// Launches are a predictor's kernels, from GOSZ_CLOSED_KERNEL or GOSZ_INTERLEAVED_KERNEL. Those that predict also add
// the range of the ordinary values to the trailer, and those that restore clamp to it.
type Launches struct {
	Module           *gpu.Module
	Predict, Restore []gpu.Launch
	State            []byte // what the kernels find at `state` before the first call
	ScratchSize      int    // the bytes that they need at `scratch`
}

// These say where a closed-loop plan's second set of kernels is the quicker. Tests move them, to reach those kernels
// with any array.
var (
	LargeLen   = 1 << 25 // the fewest values: on less, further launches cost more than they can gain
	SparseBits = 6       // the most bits for each value in a frame, for a reader whose warps take several strips
)
