package gpu

import (
	"time"
	"unsafe"
)

// driver is the part of the CUDA driver API that both bindings provide.
// Every method after retainContext needs a pinned thread, and those after popContext a current context.
type driver interface {
	deviceCount() (int, error)
	describe(ordinal int) (Info, error)
	retainContext(ordinal int) (uintptr, error)
	pushContext(context uintptr) error
	popContext() error

	freeMemory() (int, error)
	alloc(size int) (Ptr, error)
	free(p Ptr) error
	allocPinned(size int) (unsafe.Pointer, error)
	freePinned(p unsafe.Pointer) error
	copyToDevice(dst Ptr, src unsafe.Pointer, size int, s Stream) error
	copyToHost(dst unsafe.Pointer, src Ptr, size int, s Stream) error
	copyOnDevice(dst, src Ptr, size int, s Stream) error
	fill(dst Ptr, value byte, size int, s Stream) error
	isPinned(p unsafe.Pointer) bool

	newStream() (Stream, error)
	destroyStream(s Stream) error
	synchronize(s Stream) error
	newEvent(timed bool) (uintptr, error)
	destroyEvent(event uintptr) error
	record(event uintptr, s Stream) error
	hold(s Stream, event uintptr) error
	wait(event uintptr) error
	elapsed(start, end uintptr) (time.Duration, error)

	beginCapture(s Stream) error
	isCapturing(s Stream) (bool, error)
	endCapture(s Stream) (uintptr, error)
	launchGraph(graph uintptr, s Stream) error
	destroyGraph(graph uintptr) error

	loadModule(image []byte) (uintptr, error)
	function(module uintptr, name string) (uintptr, error)
	variable(module uintptr, name string) (Buffer, error)
	allowShared(function uintptr, bytes, carveoutPercent int) error
	occupancy(function uintptr, threads, sharedBytes int) (int, error)
	launch(function uintptr, blocks, rows, threads, sharedBytes int, s Stream, args []unsafe.Pointer) error
	canStartEarly(function uintptr) (bool, error)
	launchEarly(function uintptr, config *earlyLaunch, args []unsafe.Pointer) error
}
