package pointwise

import (
	_ "embed"
	"strconv"
	"unsafe"

	"github.com/gosz/gosz/gpu"
)

//go:embed pointwise.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "pointwise.cu")

const threads, perThread = 256, 8

// Kernels apply a map to arrays of one length in device memory. One goroutine at a time may use them.
type Kernels struct {
	Memory gpu.Buffer // the map, and then the array of numbers; the caller frees it

	forward, inverse *gpu.Kernel
	n                int
}

const mapRoom = 256

// OnDevice returns the kernels for n values.
func (m *Map) OnDevice(device *gpu.Device, n int) (*Kernels, error) {
	suffix := "_f" + strconv.Itoa(8*int(m.size))
	found, err := device.Kernels(module, "point-wise", "pointwise_forward"+suffix, "pointwise_inverse"+suffix)
	if err != nil {
		return nil, err
	}
	memory, err := device.AllocWith(unsafe.Slice((*byte)(unsafe.Pointer(m)), unsafe.Sizeof(*m)), mapRoom+n*int(m.size))
	if err != nil {
		return nil, err
	}
	return &Kernels{memory, found[0], found[1], n}, nil
}

// Forward queues [Map.Forward], and returns where the numbers will be.
func (k *Kernels) Forward(src gpu.Ptr, s gpu.Stream) (gpu.Ptr, error) {
	numbers := k.Memory.Ptr + mapRoom
	return numbers, k.launch(k.forward, numbers, src, s)
}

// Inverse queues [Map.Inverse].
func (k *Kernels) Inverse(array gpu.Ptr, s gpu.Stream) error {
	return k.launch(k.inverse, array, array, s)
}

func (k *Kernels) launch(kernel *gpu.Kernel, dst, src gpu.Ptr, s gpu.Stream) error {
	return kernel.Launch(s, k.n/(threads*perThread)+1, threads, uint64(dst), uint64(src), uint64(k.n), uint64(k.Memory.Ptr))
}
