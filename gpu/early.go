package gpu

import (
	"cmp"
	"unsafe"
)

// Values from cuda.h.
const (
	functionPTXVersion = 5
	launchMayOverlap   = 6 // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
)

// An earlyLaunch is a CUlaunchConfig, and then its one CUlaunchAttribute.
type earlyLaunch struct {
	grid, block    [3]uint32
	sharedBytes    uint32
	stream         uintptr
	attributes     unsafe.Pointer
	attributeCount uint64
	attribute      [18]uint32
}

// StartEarly lets the device set up each later launch while the kernel before it still runs, which saves about two
// microseconds. The kernel must call await_earlier_kernels, in order.cuh, before it touches memory. Before Hopper it
// changes nothing.
func (k *Kernel) StartEarly() error {
	return k.device.enter(func() error {
		canWait, err := k.device.driver.canStartEarly(k.function)
		if canWait {
			k.early = &earlyLaunch{attributeCount: 1, attribute: [18]uint32{0: launchMayOverlap, 2: 1}}
			k.early.attributes = unsafe.Pointer(&k.early.attribute)
		}
		return err
	})
}

// canStartEarly asks the function and not the card, since PTX for an older card has no wait in it.
func (l *library) canStartEarly(function uintptr) (bool, error) {
	const hopper, firstToCapture = 90, 12030 // Older drivers cannot put such a launch in a graph.
	target, errTarget := l.create("cuFuncGetAttribute", functionPTXVersion, function)
	version, errVersion := l.create("cuDriverGetVersion")
	return target >= hopper && version >= firstToCapture, cmp.Or(errTarget, errVersion)
}

func (l *library) launchEarly(function uintptr, config *earlyLaunch, args []unsafe.Pointer) error {
	return l.call("cuLaunchKernelEx", uintptr(unsafe.Pointer(config)), function,
		uintptr(unsafe.Pointer(unsafe.SliceData(args))), 0)
}
