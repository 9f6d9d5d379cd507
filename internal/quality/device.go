package quality

import (
	_ "embed"
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/raw"
)

//go:embed quality.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "quality.cu")

const threads = 256

// CompareOnDevice is [Compare] for arrays in device memory. It waits for the stream.
func CompareOnDevice(device *gpu.Device, t codec.Type, shape codec.Shape, original, decoded gpu.Buffer, r Reference, s gpu.Stream) (_ Quality, err error) {
	size := shape.Len() * t.Size()
	kernels, err := device.Kernels(module, "quality", "errors_"+t.String(), "similarity_"+t.String())
	if err := errors.Join(err, codec.CheckBuffer("original", original, size, t.Size()), codec.CheckBuffer("decoded array", decoded, size, t.Size())); err != nil {
		return Quality{}, err
	}
	// The layout of Work in quality.cu: the settings, the histogram, and the sums of each warp of each kernel.
	w, pointwise := newWindows(shape, r), map[bool]uint64{true: 1}[r.Bound.Mode == codec.Pointwise]
	fills := append(slices.Clone(r.Fills), make([]float64, codec.MaxFills)...)[:codec.MaxFills]
	settings := append(raw.View[uint64](fills), math.Float64bits(r.Bound.Value), math.Float64bits(r.Min), math.Float64bits(r.unit()))
	settings = append(settings, uint64(min(len(r.Fills), codec.MaxFills)), pointwise, uint64(shape.Len()))
	for _, n := range slices.Concat(w.extents[:], w.sides[:], w.counts[:]) {
		settings = append(settings, uint64(n))
	}
	blocks := min(shape.Len()/(8*threads)+1, 8*device.Info().Multiprocessors)
	results := make([]byte, 8*Bins+len(kernels)*blocks*threads/32*int(unsafe.Sizeof(sums{})))
	work, err := device.AllocWith(raw.View[byte](settings), 8*len(settings)+len(results))
	if err != nil {
		return Quality{}, err
	}
	defer func() { err = errors.Join(err, device.Free(work)) }()
	for _, kernel := range kernels {
		if err := kernel.Launch(s, blocks, threads, uint64(original.Ptr), uint64(decoded.Ptr), uint64(work.Ptr)); err != nil {
			return Quality{}, err
		}
	}
	if err := device.Download(results, work.Slice(8*len(settings), work.Size), s); err != nil {
		return Quality{}, err
	}
	tally := Tally{Reference: r, histogram: raw.Cast[[Bins]int](results)[0]}
	for _, part := range raw.Cast[sums](results[8*Bins:]) {
		tally.sums.merge(part)
	}
	return tally.Quality(), nil
}
