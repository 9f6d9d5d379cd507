package peers

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/raw"
)

var bitcomp struct {
	createPlan  func(plan *uintptr, size, t, mode, algorithm int) int32
	destroyPlan func(plan uintptr) int32
	maxSize     func(size int) int
	compress32  func(plan uintptr, src, dst gpu.Ptr, step float32) int32
	compress64  func(plan uintptr, src, dst gpu.Ptr, step float64) int32
	sizeAsync   func(compressed, size gpu.Ptr, stream uintptr) int32
	uncompress  func(plan uintptr, src, dst gpu.Ptr) int32
}

// LoadBitcomp returns the loader's error if nvCOMP is not installed.
var LoadBitcomp = sync.OnceValue(func() error {
	search := dynlib.Search{Variable: "GOSZ_LIBNVCOMP", Stems: []string{"libnvcomp"}, Versions: []int{5}}
	return search.Bind(map[string]any{
		"bitcompCreatePlan": &bitcomp.createPlan, "bitcompDestroyPlan": &bitcomp.destroyPlan,
		"bitcompCompressLossy_fp32": &bitcomp.compress32, "bitcompCompressLossy_fp64": &bitcomp.compress64,
		"bitcompMaxBuflen": &bitcomp.maxSize, "bitcompGetCompressedSizeAsync": &bitcomp.sizeAsync,
		"bitcompUncompress": &bitcomp.uncompress,
	})
})

// Values from bitcomp.h.
const bitcompFloat, bitcompDouble, bitcompLossySigned = 9, 10, 1

// The algorithms of Bitcomp. The sparse one is faster, and has the lower ratio on most fields.
const (
	BitcompDefault = iota
	BitcompSparse
)

type bitcompTrip struct {
	device         *gpu.Device
	plan           uintptr
	isWide         bool
	step           float64
	array, decoded gpu.Ptr
	compressed     gpu.Buffer
	size           gpu.Pinned
}

// Bitcomp returns a trip through nvCOMP's lossy Bitcomp, on the default stream, with a step of twice the bound.
// Of `a`, only the type and the shape count.
func Bitcomp(
	device *gpu.Device, a codec.Array, array, decoded gpu.Ptr, bound float64, algorithm int,
) (_ Trip, err error) {
	if err := errors.Join(LoadBitcomp(), checkArray("bitcomp", a)); err != nil {
		return nil, err
	}
	t := &bitcompTrip{device: device, isWide: a.Type == codec.Float64, step: 2 * bound, array: array, decoded: decoded}
	size, element := a.Shape.Len()*a.Type.Size(), bitcompFloat
	if t.isWide {
		element = bitcompDouble
	}
	err = t.call(func() int32 { return bitcomp.createPlan(&t.plan, size, element, bitcompLossySigned, algorithm) })
	if err != nil {
		return nil, err
	}
	if t.compressed, err = device.Alloc(bitcomp.maxSize(size)); err == nil {
		t.size, err = device.AllocPinned(8)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// call waits for the work that f has queued.
func (t *bitcompTrip) call(f func() int32) error {
	err := t.device.WithContext(func() error {
		if status := f(); status != 0 {
			return fmt.Errorf("bitcomp has failed with status %d", status)
		}
		return nil
	})
	return cmp.Or(err, t.device.Synchronize(gpu.Stream{}))
}

func (t *bitcompTrip) Compress() (int, error) {
	err := t.call(func() (status int32) {
		if t.isWide {
			status = bitcomp.compress64(t.plan, t.array, t.compressed.Ptr, t.step)
		} else {
			status = bitcomp.compress32(t.plan, t.array, t.compressed.Ptr, float32(t.step))
		}
		return cmp.Or(status, bitcomp.sizeAsync(t.compressed.Ptr, t.size.Buffer().Ptr, 0))
	})
	return int(raw.View[uint64](t.size)[0]), err
}

func (t *bitcompTrip) Decompress() error {
	return t.call(func() int32 { return bitcomp.uncompress(t.plan, t.compressed.Ptr, t.decoded) })
}

func (t *bitcompTrip) Close() error {
	err := t.call(func() int32 { return bitcomp.destroyPlan(t.plan) })
	return errors.Join(err, t.device.Free(t.compressed), t.device.FreePinned(t.size))
}
