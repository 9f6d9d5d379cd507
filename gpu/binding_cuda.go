//go:build cuda

package gpu

import (
	"reflect"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/gosz/gosz/internal/base/dynlib"
)

// Binding names the route to the driver that this build takes.
const Binding = "gorgonia.org/cu"

// A Ptr is a device address, a CUdeviceptr.
type Ptr = cu.DevicePtr

// A Stream is a CUstream. The zero value is the default stream.
type Stream = cu.Stream

// StreamOf wraps a CUstream or cudaStream_t that other code made.
func StreamOf(handle uintptr) Stream { return dynlib.Recast[Stream](handle) }

// gorgonia drives the GPU through gorgonia.org/cu. The embedded library supplies what that package lacks (pinned
// memory), and the calls where it would allocate in a plan's steady state or add nothing.
type gorgonia struct{ *library }

func systemDriver() (driver, error) {
	lib, err := loadLibrary(driverLibrary)
	return gorgonia{lib}, err
}

// check turns an error of gorgonia.org/cu, whose type is an unexported integer, into an [Error].
func (g gorgonia) check(call string, err error) error {
	if v := reflect.ValueOf(err); v.CanInt() {
		return g.describeError(call, int(v.Int()))
	}
	return err
}

func (g gorgonia) deviceCount() (int, error) {
	count, err := cu.NumDevices()
	return count, g.check("cuDeviceGetCount", err)
}

func (g gorgonia) retainContext(ordinal int) (uintptr, error) {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return 0, g.check("cuDeviceGet", err)
	}
	context, err := device.RetainPrimaryCtx()
	return dynlib.Recast[uintptr](context), g.check("cuDevicePrimaryCtxRetain", err)
}

func (g gorgonia) alloc(size int) (Ptr, error) {
	p, err := cu.MemAlloc(int64(size))
	return p, g.check("cuMemAlloc", err)
}

func (g gorgonia) free(p Ptr) error { return g.check("cuMemFree", cu.MemFree(p)) }

func (g gorgonia) copyToDevice(dst Ptr, src unsafe.Pointer, size int, s Stream) error {
	return g.check("cuMemcpyHtoDAsync", cu.MemcpyHtoDAsync(dst, src, int64(size), s))
}

func (g gorgonia) copyToHost(dst unsafe.Pointer, src Ptr, size int, s Stream) error {
	return g.check("cuMemcpyDtoHAsync", cu.MemcpyDtoHAsync(dst, src, int64(size), s))
}

func (g gorgonia) fill(dst Ptr, value byte, size int, s Stream) error {
	return g.check("cuMemsetD8Async", cu.MemsetD8Async(dst, value, int64(size), s))
}

func (g gorgonia) newStream() (Stream, error) {
	s, err := cu.MakeStream(cu.NonBlocking)
	return s, g.check("cuStreamCreate", err)
}

func (g gorgonia) destroyStream(s Stream) error { return g.check("cuStreamDestroy", s.Destroy()) }

func (g gorgonia) synchronize(s Stream) error {
	return g.check("cuStreamSynchronize", s.Synchronize())
}

func (g gorgonia) loadModule(image []byte) (uintptr, error) {
	module, err := cu.LoadData(string(image))
	return dynlib.Recast[uintptr](module), g.check("cuModuleLoadData", err)
}

func (g gorgonia) function(module uintptr, name string) (uintptr, error) {
	function, err := dynlib.Recast[cu.Module](module).Function(name)
	return dynlib.Recast[uintptr](function), g.check("cuModuleGetFunction", err)
}

func (g gorgonia) launch(function uintptr, blocks, rows, threads, sharedBytes int, s Stream, args []unsafe.Pointer,
) error {
	return g.check("cuLaunchKernel",
		dynlib.Recast[cu.Function](function).Launch(blocks, rows, 1, threads, 1, 1, sharedBytes, s, args))
}
