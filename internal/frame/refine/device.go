package refine

import (
	_ "embed"
	"math"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/runner"
)

//go:embed refine.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "refine.cu")

// Tallies compare arrays of float32 or float64 on a GPU, so that one that has not drifted need not leave it.
type Tallies struct {
	device *gpu.Device
	kernel *gpu.Kernel
	n      int
	memory gpu.Buffer
	parts  []byte // a tally for each segment
}

// NewTallies puts the tallies of n values in a runner's workspace. If the values are only rounded, they need not be
// decoded.
func NewTallies(r *runner.Runner, label string, t codec.Type, n int, areRounded bool) *Tallies {
	name := "tally_decoded_"
	if areRounded {
		name = "tally_rounded_"
	}
	size := parallel.Count(n, segmentLen) * int(unsafe.Sizeof(tally{}))
	k := &Tallies{device: r.Device, n: n, parts: make([]byte, size)}
	k.kernel = r.Kernel(module, gpu.Launch{Name: name + t.String(), Label: label})
	k.memory = r.Alloc(nil, len(k.parts))
	return k
}

// AreSound waits for the stream, and reports whether an array needs no refinement. The source is what it decodes to,
// or else the limits that it was rounded by.
func (k *Tallies) AreSound(t Terms, original, source gpu.Ptr, s gpu.Stream) (bool, error) {
	// The range has values of the array's type, so these are the terms of either.
	g, parts := newGrid[float64](t), raw.Cast[tally](k.parts)
	err := k.kernel.Launch(s, len(parts), lanes, uint64(k.memory.Ptr), uint64(original), uint64(k.n),
		math.Float64bits(g.low), math.Float64bits(g.high), math.Float64bits(g.scale), uint64(source))
	if err == nil {
		err = k.device.Download(k.parts, k.memory, s)
	}
	total := sumOf(parts)
	if !t.Signs {
		total.flipped = 0
	}
	return g.isSound(total), err
}
