package refine

import (
	_ "embed"
	"math"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/runner"
)

//go:embed refine.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "refine.cu")

// Kernels compare and shift arrays of float32 or float64 on a GPU, so that only those that need moves have to leave it.
type Kernels struct {
	device                     *gpu.Device
	tally, tallyShifted, shift *gpu.Kernel
	n                          int
	sums, fills                gpu.Buffer
	parts                      []byte // a tally for each segment
}

// NewKernels puts what n values need in a runner's workspace. If they are only rounded, a tally need not decode them.
func NewKernels(r *runner.Runner, label string, t codec.Type, n int, areRounded bool) *Kernels {
	kernel := func(name string) *gpu.Kernel {
		return r.Kernel(module, gpu.Launch{Name: name + "_" + t.String(), Label: label})
	}
	size := parallel.Count(n, segmentLen) * int(unsafe.Sizeof(Tally{}))
	k := &Kernels{device: r.Device, n: n, parts: make([]byte, size)}
	k.tally, k.tallyShifted, k.shift = kernel("tally_decoded"), kernel("tally_shifted"), kernel("shift")
	if areRounded {
		k.tally = kernel("tally_rounded")
	}
	k.sums, k.fills = r.Alloc(nil, size), r.Alloc(nil, (missing.MaxCodes+wire.MaxFills)*t.Size())
	return k
}

// Compare waits for the stream, and returns the tally of an array. The source is what it decodes to before a shift, or
// else the limits that it was rounded by.
func (k *Kernels) Compare(t Terms, original, source gpu.Ptr, d Shift, s gpu.Stream) (Tally, error) {
	parts := raw.Cast[Tally](k.parts)
	arguments := []uint64{
		uint64(k.sums.Ptr), uint64(original), uint64(k.n), math.Float64bits(t.Range.Min), math.Float64bits(t.Range.Max),
		math.Float64bits(t.sumScale()), uint64(source),
	}
	var err error
	if d == 0 {
		err = k.tally.Launch(s, len(parts), lanes, arguments...)
	} else {
		err = k.launchShifting(k.tallyShifted, len(parts), arguments, t, d, s)
	}
	if err == nil {
		err = k.device.Download(k.parts, k.sums, s)
	}
	total := sumOf(parts)
	if !t.Signs {
		total.flipped = 0
	}
	return total, err
}

// Apply queues [Shift.Apply].
func (k *Kernels) Apply(array gpu.Ptr, t Terms, d Shift, s gpu.Stream) error {
	const batch = 8 // refine.cu repeats it.
	arguments := []uint64{uint64(array), uint64(k.n), math.Float64bits(t.Range.Min), math.Float64bits(t.Range.Max)}
	return k.launchShifting(k.shift, parallel.Count(k.n, batch*lanes), arguments, t, d, s)
}

// launchShifting adds the arguments of GOSZ_SHIFT in refine.cu.
func (k *Kernels) launchShifting(
	kernel *gpu.Kernel, blocks int, arguments []uint64, t Terms, d Shift, s gpu.Stream,
) error {
	var fills []byte
	if t.Type == codec.Float32 {
		fills = raw.View[byte](newShifter[float32](t, d).fills)
	} else {
		fills = raw.View[byte](newShifter[float64](t, d).fills)
	}
	if err := k.device.Upload(k.fills, fills, s); err != nil {
		return err
	}
	count := len(fills) / t.Type.Size()
	arguments = append(arguments, math.Float64bits(float64(d)), uint64(k.fills.Ptr), uint64(count))
	return kernel.Launch(s, blocks, lanes, arguments...)
}
