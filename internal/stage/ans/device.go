package ans

import (
	"github.com/gosz/gosz/gpu"
)

// Accelerated is a [Predictor] with kernels, which must list the same steps as its Go code. call.cuh, lister.cuh and
// decoder.cuh are what they build on.
type Accelerated interface {
	// Launches describes the kernels, or returns false if it has none for the array on such a device.
	Launches(device gpu.Info) (Launches, bool)
}

// Launches are a predictor's kernels. Those that predict also add the range of the ordinary values to the trailer,
// and those that restore clamp to it.
type Launches struct {
	Module           *gpu.Module
	Predict, Restore []Launch
	State            []byte // what the kernels find at `state` before the first call
	ScratchSize      int    // the bytes that they need at `scratch`, the runs' included
	Runs             int

	// A frame has Layout.Streams, or FewStreams if the kernels add up a load of less than LightLoad.
	FewStreams, LightLoad int
}

// A Launch is that of a kernel whose parameters are GOSZ_ANS_PARAMETERS, and then its arguments.
type Launch struct {
	gpu.Launch
	Arguments []uint64
	IfAligned string // if set, the kernel that takes its place in a call whose array is aligned to 16 bytes

	// Launches that are aside run beside the others that follow them, up to the next that joins.
	IsAside, Joins bool
}

// BatchSize is the bytes of four steps in a run.
const BatchSize = 4 * 2 * Lanes

// RingSize is the bytes of a decoding warp's Ring in decoder.cuh.
const RingSize = 1024

// CountsSize returns the bytes of Counts in lister.cuh.
func (l *Layout) CountsSize() int { return aligned(4 * (int(l.FirstRaw()) + 1)) }

// TablesSize returns the bytes of the kind's Tables in decoder.cuh.
func (k *Kind) TablesSize() int { return aligned((len(k.Defaults) + 1) * k.Alphabet.tableSize()) }

// tableSize returns the bytes of a Table in decoder.cuh.
func (a *Alphabet) tableSize() int {
	places := int(slots - a.firstFine() + a.firstFine()/grain)
	return 4 * (((places+3)/4 + len(a.widths)) | 1)
}

// aligned rounds a size up to what a thread copies at once.
func aligned(size int) int { return (size + 15) / 16 * 16 }
