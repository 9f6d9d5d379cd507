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

// loadBitcomp returns the loader's error if nvCOMP is not installed.
var loadBitcomp = sync.OnceValue(func() error {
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
	bitcompDefault = iota
	bitcompSparse
)

func bitcompPeer(name string, algorithm int) *Peer {
	open := func(job Job) (Trip, error) { return openBitcomp(job, algorithm) }
	return &Peer{Name: name, Kind: OnGPU, Load: loadBitcomp, Open: open}
}

type bitcompTrip struct {
	Job
	algorithm  int
	plan       uintptr
	compressed gpu.Buffer
	size       gpu.Pinned
}

// openBitcomp returns a trip through nvCOMP's lossy Bitcomp, on the default stream, with a step of twice the bound.
func openBitcomp(job Job, algorithm int) (_ Trip, err error) {
	if err := job.check("bitcomp"); err != nil {
		return nil, err
	}
	t, device := &bitcompTrip{Job: job, algorithm: algorithm}, job.Device
	size, element := len(job.Array.Data), bitcompFloat
	if job.Array.Type == codec.Float64 {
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
	err := t.Device.WithContext(func() error {
		if status := f(); status != 0 {
			return fmt.Errorf("bitcomp has failed with status %d", status)
		}
		return nil
	})
	return cmp.Or(err, t.Device.Synchronize(gpu.Stream{}))
}

func (t *bitcompTrip) Compress() (int, error) {
	err := t.call(func() (status int32) {
		if t.Array.Type == codec.Float64 {
			status = bitcomp.compress64(t.plan, t.ArrayOnDevice, t.compressed.Ptr, 2*t.Abs)
		} else {
			status = bitcomp.compress32(t.plan, t.ArrayOnDevice, t.compressed.Ptr, float32(2*t.Abs))
		}
		return cmp.Or(status, bitcomp.sizeAsync(t.compressed.Ptr, t.size.Buffer().Ptr, 0))
	})
	return int(raw.View[uint64](t.size)[0]), err
}

func (t *bitcompTrip) Decompress() error {
	return t.call(func() int32 { return bitcomp.uncompress(t.plan, t.compressed.Ptr, t.DecodedOnDevice) })
}

func (t *bitcompTrip) Resolved() (string, error) {
	return "bitcomp:algorithm=" + [...]string{bitcompDefault: "default", bitcompSparse: "sparse"}[t.algorithm], nil
}

func (t *bitcompTrip) Close() error {
	err := t.call(func() int32 { return bitcomp.destroyPlan(t.plan) })
	return errors.Join(err, t.Device.Free(t.compressed), t.Device.FreePinned(t.size))
}
