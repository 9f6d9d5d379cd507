package strips

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// A DeviceCoder runs a coder on a fixed number of values in device memory, and makes the same stream as [Encode].
// Each call waits for its stream. It is safe for concurrent use.
type DeviceCoder struct {
	device         *gpu.Device
	encode, decode *gpu.Kernel
	n, tiles       int
	option         uint64

	mu     sync.Mutex
	slots  gpu.Buffer
	result gpu.Pinned
}

// NewDeviceCoder finds the kernels that GOSZ_STRIP_KERNELS defined under a name. They receive `option` as it is.
func NewDeviceCoder(device *gpu.Device, m *gpu.Module, name string, n int, option uint64) (k *DeviceCoder, err error) {
	if err := (codec.Shape{n}).Check(); err != nil {
		return nil, err
	}
	k = &DeviceCoder{device: device, n: n, tiles: tile.Flat(n).Tiles(), option: option}
	if k.encode, err = device.Kernel(m, name+"_encode"); err != nil {
		return nil, err
	}
	if k.decode, err = device.Kernel(m, name+"_decode"); err != nil {
		return nil, err
	}
	if k.slots, err = device.AllocWith(nil, k.tiles*scan.SlotSize); err != nil {
		return nil, err
	}
	if k.result, err = device.AllocPinned(codec.ResultSize); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// Encode writes the stream of values to dst and returns its size. [MaxSize] bytes are always enough.
func (k *DeviceCoder) Encode(dst, values gpu.Buffer, s gpu.Stream) (int, error) {
	if dst.Size < indexSize(k.n) {
		return 0, fmt.Errorf("%w: the index alone needs %d bytes", codec.ErrShortBuffer, indexSize(k.n))
	}
	return k.run(k.encode, values, dst, s)
}

// Decode fills values from the stream that starts src.
func (k *DeviceCoder) Decode(values, src gpu.Buffer, s gpu.Stream) error {
	if err := checkIndex(src.Size, k.n); err != nil {
		return err
	}
	_, err := k.run(k.decode, values, src, s)
	return err
}

func (k *DeviceCoder) run(kernel *gpu.Kernel, values, stream gpu.Buffer, s gpu.Stream) (int, error) {
	if err := errors.Join(values.Check("array", 4*k.n, 4),
		stream.Check("stream", 0, 4)); err != nil {
		return 0, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.result == nil {
		return 0, errors.New("the kernels are closed")
	}
	clear(k.result)
	err := kernel.Launch(s, k.tiles, tile.Blocks, uint64(values.Ptr), uint64(k.n), uint64(stream.Ptr),
		uint64(stream.Size),
		uint64(k.slots.Ptr), uint64(k.result.Buffer().Ptr), k.option)
	if err := errors.Join(err, k.device.Synchronize(s)); err != nil {
		return 0, err
	}
	result := raw.Cast[codec.Result](k.result)[0]
	return int(result.Size), result.Err()
}

// Close frees the workspace.
func (k *DeviceCoder) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	err := errors.Join(k.device.Free(k.slots), k.device.FreePinned(k.result))
	k.slots, k.result = gpu.Buffer{}, nil
	return err
}
