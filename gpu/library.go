package gpu

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/gosz/gosz/internal/base/dynlib"
)

const driverLibrary = "libcuda.so.1"

// Values from cuda.h.
const (
	attributeMultiprocessors = 16
	attributeBus             = 33
	attributeSlot            = 34
	attributeDomain          = 50
	attributeMajor           = 75
	attributeMinor           = 76
	attributeSharedOptIn     = 97
	functionMaxShared        = 8
	functionCarveout         = 9
	hostPortableAndMapped    = 1 | 2
	streamNonBlocking        = 1
	eventDisableTiming       = 2
	pointerMemoryType        = 2
	memoryTypeHost           = 1
	captureRelaxed           = 2
)

var symbols = strings.Fields(`
	cuInit cuGetErrorString cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute cuDeviceTotalMem_v2
	cuDevicePrimaryCtxRetain cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuMemGetInfo_v2
	cuMemAlloc_v2 cuMemFree_v2 cuMemHostAlloc cuMemFreeHost cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemsetD8Async
	cuStreamCreate cuStreamDestroy_v2 cuStreamSynchronize cuStreamWaitEvent
	cuEventCreate cuEventDestroy_v2 cuEventRecord cuEventSynchronize cuModuleLoadData cuModuleGetFunction cuLaunchKernel
	cuDriverGetVersion cuMemcpyDtoDAsync_v2 cuPointerGetAttributes cuEventElapsedTime cuStreamBeginCapture_v2
	cuStreamIsCapturing cuStreamEndCapture cuGraphInstantiateWithFlags cuGraphDestroy cuGraphLaunch cuGraphExecDestroy
	cuModuleGetGlobal_v2 cuFuncGetAttribute cuFuncSetAttribute cuOccupancyMaxActiveBlocksPerMultiprocessor
	cuLaunchKernelEx`)

// library is the driver, loaded at run time.
type library struct{ functions map[string]uintptr }

func loadLibrary(path string) (*library, error) {
	handle, err := dynlib.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot load the NVIDIA driver: %w", ErrUnavailable, err)
	}
	l := &library{functions: map[string]uintptr{}}
	for _, name := range symbols {
		if l.functions[name], err = dynlib.Symbol(handle, name); err != nil {
			return nil, fmt.Errorf("%w: the NVIDIA driver is too old: %w", ErrUnavailable, err)
		}
	}
	if err := l.call("cuInit", 0); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return l, nil
}

// argumentLists saves a heap allocation on each call, since the arguments of a C call escape.
var argumentLists = sync.Pool{New: func() any { return new([11]uintptr) }}

// call makes a driver call. An argument must not point to Go memory that could move or be collected.
func (l *library) call(name string, args ...uintptr) error {
	list := argumentLists.Get().(*[11]uintptr)
	code := callC(l.functions[name], list[:copy(list[:], args)])
	argumentLists.Put(list)
	if code == 0 {
		return nil
	}
	return l.describeError(name, code)
}

func callC(function uintptr, args []uintptr) int { return int(int32(dynlib.Call(function, args))) }

// callWithPointers is call for arguments that point to Go memory.
//
//go:uintptrescapes
func (l *library) callWithPointers(name string, args ...uintptr) error { return l.call(name, args...) }

// create makes a call whose first parameter receives a handle.
//
//go:uintptrescapes
func (l *library) create(name string, args ...uintptr) (uintptr, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	handle := new(uintptr)
	pinner.Pin(handle)
	err := l.call(name, append([]uintptr{uintptr(unsafe.Pointer(handle))}, args...)...)
	return *handle, err
}

func (l *library) describeError(call string, code int) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	p := new(*byte)
	pinner.Pin(p)
	text := "unknown error"
	if callC(l.functions["cuGetErrorString"], []uintptr{uintptr(code), uintptr(unsafe.Pointer(p))}) == 0 {
		text = dynlib.Text(*p)
	}
	return &Error{Call: strings.TrimSuffix(call, "_v2"), Code: code, Text: text}
}

func handleOf(s Stream) uintptr { return dynlib.Recast[uintptr](s) }

func (l *library) deviceCount() (int, error) {
	count, err := l.create("cuDeviceGetCount")
	return int(count), err
}

func (l *library) describe(ordinal int) (Info, error) {
	device, err := l.create("cuDeviceGet", uintptr(ordinal))
	if err != nil {
		return Info{}, err
	}
	name := make([]byte, 256)
	errName := l.callWithPointers("cuDeviceGetName", uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), device)
	name, _, _ = bytes.Cut(name, []byte{0})
	memory, errMemory := l.create("cuDeviceTotalMem_v2", device)
	units, errUnits := l.create("cuDeviceGetAttribute", attributeMultiprocessors, device)
	shared, errShared := l.create("cuDeviceGetAttribute", attributeSharedOptIn, device)
	major, errMajor := l.create("cuDeviceGetAttribute", attributeMajor, device)
	minor, errMinor := l.create("cuDeviceGetAttribute", attributeMinor, device)
	version, errVersion := l.create("cuDriverGetVersion")
	bus, errBus := l.create("cuDeviceGetAttribute", attributeBus, device)
	slot, errSlot := l.create("cuDeviceGetAttribute", attributeSlot, device)
	domain, errDomain := l.create("cuDeviceGetAttribute", attributeDomain, device)
	return Info{
		Ordinal: ordinal, Name: string(name), Memory: int(memory),
		Multiprocessors: int(units), SharedMemory: int(shared),
		Capability: fmt.Sprintf("%d.%d", major, minor), CUDA: fmt.Sprintf("%d.%d", version/1000, version%1000/10),
		PCIBus: fmt.Sprintf("%08x:%02x:%02x.0", domain, bus, slot),
	}, cmp.Or(errName, errMemory, errUnits, errShared, errMajor, errMinor, errVersion, errBus, errSlot, errDomain)
}

func (l *library) retainContext(ordinal int) (uintptr, error) {
	device, err := l.create("cuDeviceGet", uintptr(ordinal))
	if err != nil {
		return 0, err
	}
	return l.create("cuDevicePrimaryCtxRetain", device)
}

func (l *library) pushContext(context uintptr) error { return l.call("cuCtxPushCurrent_v2", context) }

// popped is where the driver hands back the context that it pops. Nothing reads it.
var popped uintptr

func (l *library) popContext() error {
	return l.call("cuCtxPopCurrent_v2", uintptr(unsafe.Pointer(&popped)))
}

func (l *library) freeMemory() (int, error) {
	var total uintptr
	free, err := l.create("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&total)))
	return int(free), err
}

func (l *library) alloc(size int) (Ptr, error) {
	p, err := l.create("cuMemAlloc_v2", uintptr(size))
	return Ptr(p), err
}

func (l *library) free(p Ptr) error { return l.call("cuMemFree_v2", uintptr(p)) }

func (l *library) allocPinned(size int) (unsafe.Pointer, error) {
	p, err := l.create("cuMemHostAlloc", uintptr(size), hostPortableAndMapped)
	return dynlib.Recast[unsafe.Pointer](p), err
}

func (l *library) freePinned(p unsafe.Pointer) error { return l.call("cuMemFreeHost", uintptr(p)) }

func (l *library) copyToDevice(dst Ptr, src unsafe.Pointer, size int, s Stream) error {
	return l.call("cuMemcpyHtoDAsync_v2", uintptr(dst), uintptr(src), uintptr(size), handleOf(s))
}

func (l *library) copyToHost(dst unsafe.Pointer, src Ptr, size int, s Stream) error {
	return l.call("cuMemcpyDtoHAsync_v2", uintptr(dst), uintptr(src), uintptr(size), handleOf(s))
}

func (l *library) copyOnDevice(dst, src Ptr, size int, s Stream) error {
	return l.call("cuMemcpyDtoDAsync_v2", uintptr(dst), uintptr(src), uintptr(size), handleOf(s))
}

// isPinned makes the plural call, which gives zero for memory that the driver does not know. The other gives an error.
func (l *library) isPinned(p unsafe.Pointer) bool {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	query := &struct {
		attribute, kind int32
		answer          *int32
	}{attribute: pointerMemoryType}
	query.answer = &query.kind
	pinner.Pin(query)
	err := l.call("cuPointerGetAttributes", 1, uintptr(unsafe.Pointer(&query.attribute)),
		uintptr(unsafe.Pointer(&query.answer)), uintptr(p))
	return err == nil && query.kind == memoryTypeHost
}

func (l *library) fill(dst Ptr, value byte, size int, s Stream) error {
	return l.call("cuMemsetD8Async", uintptr(dst), uintptr(value), uintptr(size), handleOf(s))
}

func (l *library) newStream() (Stream, error) {
	handle, err := l.create("cuStreamCreate", streamNonBlocking)
	return StreamOf(handle), err
}

func (l *library) destroyStream(s Stream) error { return l.call("cuStreamDestroy_v2", handleOf(s)) }

func (l *library) synchronize(s Stream) error { return l.call("cuStreamSynchronize", handleOf(s)) }

func (l *library) newEvent(timed bool) (uintptr, error) {
	if timed {
		return l.create("cuEventCreate", 0)
	}
	return l.create("cuEventCreate", eventDisableTiming)
}

func (l *library) elapsed(start, end uintptr) (time.Duration, error) {
	milliseconds, err := l.create("cuEventElapsedTime", start, end)
	return time.Duration(float64(math.Float32frombits(uint32(milliseconds))) * float64(time.Millisecond)), err
}

func (l *library) beginCapture(s Stream) error {
	return l.call("cuStreamBeginCapture_v2", handleOf(s), captureRelaxed)
}

// statuses saves a heap allocation on each asynchronous call.
var statuses = sync.Pool{New: func() any { return new(int32) }}

func (l *library) isCapturing(s Stream) (bool, error) {
	status := statuses.Get().(*int32)
	defer statuses.Put(status)
	err := l.call("cuStreamIsCapturing", handleOf(s), uintptr(unsafe.Pointer(status)))
	return *status != 0, err
}

// endCapture returns the graph in its executable form.
func (l *library) endCapture(s Stream) (uintptr, error) {
	graph := new(uintptr)
	if err := l.callWithPointers("cuStreamEndCapture", handleOf(s), uintptr(unsafe.Pointer(graph))); err != nil {
		return 0, err
	}
	executable, err := l.create("cuGraphInstantiateWithFlags", *graph, 0)
	return executable, cmp.Or(err, l.call("cuGraphDestroy", *graph))
}

func (l *library) launchGraph(graph uintptr, s Stream) error {
	return l.call("cuGraphLaunch", graph, handleOf(s))
}

func (l *library) destroyGraph(graph uintptr) error { return l.call("cuGraphExecDestroy", graph) }

func (l *library) destroyEvent(event uintptr) error { return l.call("cuEventDestroy_v2", event) }

func (l *library) record(event uintptr, s Stream) error {
	return l.call("cuEventRecord", event, handleOf(s))
}

func (l *library) wait(event uintptr) error { return l.call("cuEventSynchronize", event) }

func (l *library) hold(s Stream, event uintptr) error {
	return l.call("cuStreamWaitEvent", handleOf(s), event, 0)
}

func (l *library) loadModule(image []byte) (uintptr, error) {
	// The copy is aligned, which an embedded file need not be, and ends in the NUL that PTX text needs.
	image = append(bytes.Clone(image), 0)
	return l.create("cuModuleLoadData", uintptr(unsafe.Pointer(&image[0])))
}

func (l *library) function(module uintptr, name string) (uintptr, error) {
	text := append([]byte(name), 0)
	return l.create("cuModuleGetFunction", module, uintptr(unsafe.Pointer(&text[0])))
}

func (l *library) variable(module uintptr, name string) (Buffer, error) {
	text := append([]byte(name), 0)
	var size uintptr
	p, err := l.create("cuModuleGetGlobal_v2", uintptr(unsafe.Pointer(&size)), module,
		uintptr(unsafe.Pointer(&text[0])))
	return Buffer{Ptr(p), int(size)}, err
}

// allowShared never lowers the function's limit, which every Kernel of that function shares.
func (l *library) allowShared(function uintptr, bytes, carveoutPercent int) error {
	limit, err := l.create("cuFuncGetAttribute", functionMaxShared, function)
	if err == nil && bytes > int(limit) {
		err = l.call("cuFuncSetAttribute", function, functionMaxShared, uintptr(bytes))
	}
	if err != nil || carveoutPercent < 0 {
		return err
	}
	return l.call("cuFuncSetAttribute", function, functionCarveout, uintptr(carveoutPercent))
}

func (l *library) occupancy(function uintptr, threads, sharedBytes int) (int, error) {
	blocks, err := l.create("cuOccupancyMaxActiveBlocksPerMultiprocessor", function,
		uintptr(threads), uintptr(sharedBytes))
	return int(blocks), err
}

func (l *library) launch(function uintptr, blocks, rows, threads, sharedBytes int, s Stream, args []unsafe.Pointer,
) error {
	return l.call("cuLaunchKernel", function, uintptr(blocks), uintptr(rows), 1, uintptr(threads), 1, 1,
		uintptr(sharedBytes), handleOf(s), uintptr(unsafe.Pointer(unsafe.SliceData(args))), 0)
}
