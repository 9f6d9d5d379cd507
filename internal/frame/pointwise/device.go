package pointwise

import (
	_ "embed"
	"errors"
	"strconv"
	"unsafe"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/limits"
)

//go:embed pointwise.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "pointwise.cu")

const threads, perThread = 256, 16

// Fusing is a codec's kernels that may be able to apply a map as they load and store values.
type Fusing interface {
	// Numbers reports whether they can.
	Numbers() bool

	// Number makes them apply the map at an address, and put the range of the values in the trailer.
	Number(m gpu.Ptr) error
}

// FuseInto gives the map to such kernels. It returns its copy in device memory, for the caller to free after them.
func (m *Map) FuseInto(kernels Fusing, device *gpu.Device) (gpu.Buffer, error) {
	memory, err := device.AllocWith(raw.BytesOf(m), int(unsafe.Sizeof(*m)))
	if err != nil {
		return gpu.Buffer{}, err
	}
	if err := kernels.Number(memory.Ptr); err != nil {
		return gpu.Buffer{}, errors.Join(err, device.Free(memory))
	}
	return memory, nil
}

// workspace is Workspace in pointwise.cu. The array of numbers follows it.
type workspace struct {
	seal [limits.SealSize]byte
	m    Map
}

// numbersAt leaves the numbers as well aligned as the allocation is.
const numbersAt = (unsafe.Sizeof(workspace{}) + 255) &^ 255

// A DeviceMap applies a map to arrays of one length in device memory. Its calls only queue work.
// One goroutine at a time may use them.
type DeviceMap struct {
	device                     *gpu.Device
	memory                     gpu.Buffer
	forward, inverse, putRange *gpu.Kernel
	n                          int
}

// OnDevice returns the kernels for n values.
func (m *Map) OnDevice(device *gpu.Device, n int) (*DeviceMap, error) {
	suffix := "_f" + strconv.Itoa(8*int(m.size))
	found, err := device.Kernels(module, "point-wise", "forward"+suffix, "inverse"+suffix, "put_range")
	if err != nil {
		return nil, err
	}
	memory, err := device.AllocWith(raw.BytesOf(&workspace{m: *m}), int(numbersAt)+n*int(m.size))
	if err != nil {
		return nil, err
	}
	return &DeviceMap{device, memory, found[0], found[1], found[2], n}, nil
}

func (k *DeviceMap) blocks() int { return k.n/(threads*perThread) + 1 }

// Forward is [Map.Forward], and returns where the numbers will be. It also finds the range of the ordinary values.
func (k *DeviceMap) Forward(src gpu.Ptr, s gpu.Stream) (gpu.Ptr, error) {
	numbers := k.memory.Ptr + gpu.Ptr(numbersAt)
	return numbers, k.forward.Launch(s, k.blocks(), threads, uint64(k.memory.Ptr), uint64(numbers), uint64(src),
		uint64(k.n))
}

// PutRange puts that range into the trailer of the numbers' frame, whose result is at `result`.
func (k *DeviceMap) PutRange(frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	return k.putRange.Launch(s, 1, 32, uint64(k.memory.Ptr), uint64(frame.Ptr), uint64(result))
}

// Inverse is [Map.Inverse], and clamps the values to the range of the frame that they came from.
func (k *DeviceMap) Inverse(array gpu.Ptr, frame gpu.Buffer, s gpu.Stream) error {
	return k.inverse.Launch(s, k.blocks(), threads,
		uint64(k.memory.Ptr), uint64(array), uint64(k.n), uint64(frame.Ptr), uint64(frame.Size))
}

// Workspace returns the bytes of device memory held.
func (k *DeviceMap) Workspace() int { return k.memory.Size }

// Close frees that memory.
func (k *DeviceMap) Close() error { return k.device.Free(k.memory) }
