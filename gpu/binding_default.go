//go:build !cuda

package gpu

// Binding names the route to the driver that this build takes.
const Binding = "run-time"

// A Ptr is a device address, a CUdeviceptr.
type Ptr uint64

// A Stream is a CUstream. The zero value is the default stream.
type Stream struct{ handle uintptr }

func systemDriver() (driver, error) { return loadLibrary(driverLibrary) }

// StreamOf wraps a CUstream or cudaStream_t that other code made.
func StreamOf(handle uintptr) Stream { return Stream{handle} }
