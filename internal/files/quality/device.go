package quality

import (
	_ "embed"
	"errors"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
)

//go:embed quality.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "quality.cu")

const threads = 256

// settings has the layout of Settings in quality.cu.
type settings struct {
	fills                   [wire.MaxFills]float64
	bound, low, unit        float64
	fillCount, pointwise, n int
	extents, sides, counts  [3]int
}

func newSettings(shape codec.Shape, r Reference) settings {
	w := newWindows(shape, r)
	s := settings{
		bound: r.Bound.Value, low: r.Min, unit: r.unit(), n: shape.Len(),
		extents: w.extents, sides: w.sides, counts: w.counts,
	}
	s.fillCount = copy(s.fills[:], r.Fills)
	if r.Bound.Mode == codec.Pointwise {
		s.pointwise = 1
	}
	return s
}

// CompareOnDevice is [Compare] for arrays in device memory. It waits for the stream.
func CompareOnDevice(
	device *gpu.Device, t codec.Type, shape codec.Shape, original, decoded gpu.Buffer, r Reference, s gpu.Stream,
) (_ Quality, err error) {
	if r.Valid != nil || r.Bound.Floor != 0 {
		return Quality{}, errors.New("only the CPU compares within a valid range, or above a floor")
	}
	size := shape.Len() * t.Size()
	if t != t.Wide() {
		// The kernels take float32 and float64 only.
		x, y := codec.NewArray(t, shape), codec.NewArray(t, shape)
		if err := errors.Join(device.Download(x.Data, original, s), device.Download(y.Data, decoded, s)); err != nil {
			return Quality{}, err
		}
		return Compare(x, y, r)
	}
	kernels, errKernels := device.Kernels(module, "quality", "errors_"+t.String(), "similarity_"+t.String())
	errOriginal := original.Check("original", size, t.Size())
	errDecoded := decoded.Check("decoded array", size, t.Size())
	if err := errors.Join(errKernels, errOriginal, errDecoded); err != nil {
		return Quality{}, err
	}

	// The layout of Work in quality.cu: the settings, the histogram, and the sums of each warp of each kernel.
	const histogramSize, sumsSize = 8 * bins, int(unsafe.Sizeof(sums{}))
	blocks := min(shape.Len()/(8*threads)+1, 8*device.Info().Multiprocessors)
	warps := blocks * threads / 32
	set := newSettings(shape, r)
	head := unsafe.Slice((*byte)(unsafe.Pointer(&set)), unsafe.Sizeof(set))
	results := make([]byte, histogramSize+len(kernels)*warps*sumsSize)
	work, err := device.AllocWith(head, len(head)+len(results))
	if err != nil {
		return Quality{}, err
	}
	defer func() { err = errors.Join(err, device.Free(work)) }()
	for _, kernel := range kernels {
		err := kernel.Launch(s, blocks, threads, uint64(original.Ptr), uint64(decoded.Ptr), uint64(work.Ptr))
		if err != nil {
			return Quality{}, err
		}
	}
	if err := device.Download(results, work.Slice(len(head), work.Size), s); err != nil {
		return Quality{}, err
	}
	tally := Tally{Reference: r, histogram: raw.Cast[[bins]int](results)[0]}
	for _, part := range raw.Cast[sums](results[histogramSize:]) {
		tally.sums.merge(part)
	}
	return tally.Quality(), nil
}
