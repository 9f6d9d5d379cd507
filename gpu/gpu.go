// Package gpu gives access to NVIDIA GPUs: devices, memory, streams and embedded kernels.
// It is the only package that knows the driver.
//
// By default the driver is loaded at run time, so a program needs no CUDA toolkit to build and no GPU to start.
// With the build tag cuda the calls go through gorgonia.org/cu, and [Ptr] and [Stream] are that package's types.
//
// All work runs in a device's primary context, which the CUDA runtime also uses. Each call pins its thread, makes that
// context current and restores the previous one, so any goroutine may call.
package gpu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
)

// Info describes a device.
type Info struct {
	Ordinal         int    `json:"ordinal"`
	Name            string `json:"name"`
	Memory          int    `json:"memory_bytes"`
	Multiprocessors int    `json:"multiprocessors"`
	SharedMemory    int    `json:"shared_memory_bytes"` // the most that a block may opt in to
	Capability      string `json:"compute_capability"`
	CUDA            string `json:"cuda"` // the latest version that the driver supports
	PCIBus          string `json:"pci_bus"`
}

// A Device is an open GPU. It stays open for the life of the process, and is safe for concurrent use.
type Device struct {
	info      Info
	driver    driver
	context   uintptr
	translate func(*Module) ([]byte, error)

	allocated   atomic.Int64
	ring        ring
	sparePinned chan Pinned
	profile     atomic.Pointer[profile]
	profiling   sync.Mutex

	mu      sync.Mutex
	modules map[*Module]uintptr
}

var (
	system = sync.OnceValues(systemDriver)

	openMu sync.Mutex
	opened = map[int]*Device{}
)

// Devices starts the driver and lists the GPUs. Where there is none, the error wraps [ErrUnavailable] and says why.
func Devices() ([]Info, error) {
	drv, err := system()
	if err != nil {
		return nil, err
	}
	count, err := drv.deviceCount()
	if err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, fmt.Errorf("%w: the driver sees no device", ErrUnavailable)
	}
	infos := make([]Info, count)
	for i := range infos {
		if infos[i], err = drv.describe(i); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

// Open returns the GPU with the given ordinal, the same value on every call.
// The first call starts the driver, which takes a few tenths of a second.
func Open(ordinal int) (*Device, error) {
	openMu.Lock()
	defer openMu.Unlock()
	if d := opened[ordinal]; d != nil {
		return d, nil
	}
	drv, err := system()
	if err != nil {
		return nil, err
	}
	d, err := open(drv, ordinal)
	if err == nil {
		opened[ordinal] = d
	}
	return d, err
}

// IsPresent reports whether the machine has an NVIDIA GPU, even one that its driver or the kernels cannot use.
func IsPresent() bool {
	if infos, _ := Devices(); len(infos) > 0 {
		return true
	}
	// A job that its scheduler has given no GPU still sees the machine's.
	if visible, isSet := os.LookupEnv("CUDA_VISIBLE_DEVICES"); isSet && (visible == "" || visible == "-1") {
		return false
	}
	nodes, _ := filepath.Glob("/dev/nvidia[0-9]*") // The pattern is well formed.
	return len(nodes) > 0
}

// IsOpen reports whether [Open] has already paid the cost of starting that GPU.
func IsOpen(ordinal int) bool {
	openMu.Lock()
	defer openMu.Unlock()
	return opened[ordinal] != nil
}

// OpenStandIn opens a device of a library that imitates the driver. Its modules are loaded from the images that
// translate returns. Package gputest is built on it.
func OpenStandIn(path string, ordinal int, translate func(*Module) ([]byte, error)) (*Device, error) {
	lib, err := loadLibrary(path)
	if err != nil {
		return nil, err
	}
	d, err := open(lib, ordinal)
	if err != nil {
		return nil, err
	}
	d.translate = translate
	return d, nil
}

func open(drv driver, ordinal int) (*Device, error) {
	count, err := drv.deviceCount()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("%w: asked for gpu:%d, but the driver sees %d device(s)", ErrUnavailable, ordinal, count)
	}
	d := &Device{driver: drv, modules: map[*Module]uintptr{}, ring: newRing(), translate: (*Module).unpack}
	d.sparePinned = make(chan Pinned, sparePinnedCount)
	if d.info, err = drv.describe(ordinal); err != nil {
		return nil, err
	}
	if d.context, err = drv.retainContext(ordinal); err != nil {
		return nil, err
	}
	return d, nil
}

// Info describes the device.
func (d *Device) Info() Info { return d.info }

// String returns the device's name as options spell it, such as "gpu:0".
func (d *Device) String() string { return fmt.Sprintf("gpu:%d", d.info.Ordinal) }

// WithContext runs f on a thread that has the device's context, which other CUDA libraries then work in.
func (d *Device) WithContext(f func() error) error { return d.enter(f) }

// enter runs f on a pinned thread with the device's context current.
func (d *Device) enter(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.driver.pushContext(d.context); err != nil {
		return err
	}
	return errors.Join(f(), d.driver.popContext())
}
