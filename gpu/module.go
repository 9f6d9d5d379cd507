package gpu

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/gosz/gosz/internal/base/ptx"
	"github.com/gosz/gosz/internal/base/wire"
)

// A Module is a set of compiled kernels. Each device loads it once, on first use.
type Module struct {
	image  []byte
	source string
}

// NewModule returns a module for image: a fatbin, a cubin or PTX, which may be compressed with zstd.
// source names the .cu file that it was built from, relative to the calling Go file; only tests read it.
func NewModule(image []byte, source string) *Module {
	_, caller, _, _ := runtime.Caller(1)
	return &Module{image: image, source: filepath.Join(filepath.Dir(caller), source)}
}

// Source returns the path of the module's .cu file on the machine that built the program.
func (m *Module) Source() string { return m.source }

func (m *Module) unpack() ([]byte, error) {
	if new(zstd.Header).Decode(m.image) != nil {
		return m.image, nil
	}
	return zstd.DecodeTo(nil, m.image)
}

// Load makes sure that the device can run the module. If it cannot, the error wraps [ErrUnavailable].
func (d *Device) Load(m *Module) error {
	_, err := d.load(m)
	return err
}

func (d *Device) load(m *Module) (handle uintptr, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if handle, ok := d.modules[m]; ok {
		return handle, nil
	}
	image, err := d.translate(m)
	if err != nil {
		return 0, err
	}
	err = d.enter(func() error {
		handle, err = d.driver.loadModule(ptx.MachineCode(image))
		if err == nil || errors.Is(err, ErrOutOfMemory) {
			return err
		}
		// A card that is newer than the machine code compiles the PTX.
		if text, found := ptx.Text(image); found {
			handle, err = d.driver.loadModule(text)
		}
		return err
	})
	if errors.Is(err, ErrOutOfMemory) {
		return 0, fmt.Errorf("%w: %s cannot hold the kernels", ErrOutOfMemory, d)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %s (compute capability %s) cannot load the kernels: %w",
			ErrUnavailable, d.info.Name, d.info.Capability, err)
	}
	d.modules[m] = handle
	return handle, nil
}

// Constant fills dst from the start of a variable that is declared extern "C" __device__, if the module has it.
func (d *Device) Constant(m *Module, name string, dst []byte) (found bool, err error) {
	module, err := d.load(m)
	if err != nil {
		return false, err
	}
	var variable Buffer
	err = d.enter(func() error {
		variable, err = d.driver.variable(module, name)
		return err
	})
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == codeNotFound {
		return false, nil
	}
	if err == nil {
		err = d.onOwnStream(func(s Stream) error { return d.Download(dst, variable, s) })
	}
	if err != nil {
		return false, fmt.Errorf("variable %s: %w", name, err)
	}
	return true, nil
}

// A Kernel is a function of a module, ready to launch. It holds its argument list, so one goroutine at a time may use
// it.
type Kernel struct {
	Label string // what [Device.Profile] calls it; at first the function's name

	device   *Device
	function uintptr
	shared   int          // bytes of dynamic shared memory
	early    *earlyLaunch // nil unless it starts early
	values   [wire.MaxArguments]uint64
	pointers [wire.MaxArguments]unsafe.Pointer
}

// Kernel finds a function that is declared extern "C". Each of its parameters must be a pointer or a 64-bit integer.
func (d *Device) Kernel(m *Module, name string) (*Kernel, error) {
	module, err := d.load(m)
	if err != nil {
		return nil, err
	}
	k := &Kernel{Label: name, device: d}
	for i := range k.values {
		k.pointers[i] = unsafe.Pointer(&k.values[i])
	}
	err = d.enter(func() error {
		k.function, err = d.driver.function(module, name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", name, err)
	}
	return k, nil
}

// UseShared gives each block of later launches so many bytes of dynamic shared memory. With the kernel's static
// shared memory they may come to [Info.SharedMemory].
//
// carveoutPercent is the share of that memory to take from the L1 cache, or -1 to leave it as it is. It is a hint,
// and holds for every Kernel of the same function.
func (k *Kernel) UseShared(bytes, carveoutPercent int) error {
	d := k.device
	if bytes < 0 || bytes > d.info.SharedMemory {
		return fmt.Errorf("kernel %s: a block of %s can have %d bytes of shared memory, not %d",
			k.Label, d, d.info.SharedMemory, bytes)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.enter(func() error { return d.driver.allowShared(k.function, bytes, carveoutPercent) }); err != nil {
		return fmt.Errorf("kernel %s, with %d bytes of shared memory: %w", k.Label, bytes, err)
	}
	k.shared = bytes
	return nil
}

// Resident returns how many blocks of so many threads fit on one multiprocessor at once.
func (k *Kernel) Resident(threads int) (blocks int, err error) {
	err = k.device.enter(func() error {
		blocks, err = k.device.driver.occupancy(k.function, threads, k.shared)
		return err
	})
	return blocks, err
}

// A Launch names a kernel, and gives its grid.
type Launch struct {
	Name            string
	Label           string // for profiles
	Blocks, Threads int
	Rows            int  // of blocks; zero means one
	Shared          int  // the bytes of dynamic shared memory for each block
	Item            int  // for a kernel that takes it, which part of the work is this launch's
	StartsEarly     bool // as after [Kernel.StartEarly]
}

// Launch queues the kernel on s, with a one-dimensional grid. It does not allocate.
func (k *Kernel) Launch(s Stream, blocks, threads int, args ...uint64) error {
	return k.LaunchRows(s, blocks, 1, threads, args...)
}

// LaunchRows is [Kernel.Launch] with several rows of blocks, which blockIdx.y numbers.
func (k *Kernel) LaunchRows(s Stream, blocks, rows, threads int, args ...uint64) error {
	if len(args) > wire.MaxArguments {
		return fmt.Errorf("a kernel takes at most %d arguments, not %d", wire.MaxArguments, len(args))
	}
	copy(k.values[:], args)
	d := k.device
	return d.timed(s, k.Label, false, func() error {
		return d.enter(func() error {
			if e := k.early; e != nil {
				e.grid, e.block = [3]uint32{uint32(blocks), uint32(rows), 1}, [3]uint32{uint32(threads), 1, 1}
				e.sharedBytes, e.stream = uint32(k.shared), handleOf(s)
				return d.driver.launchEarly(k.function, e, k.pointers[:])
			}
			return d.driver.launch(k.function, blocks, rows, threads, k.shared, s, k.pointers[:])
		})
	})
}

// Kernels finds several functions of a module, and gives them one label.
func (d *Device) Kernels(m *Module, label string, names ...string) ([]*Kernel, error) {
	kernels := make([]*Kernel, len(names))
	for i, name := range names {
		k, err := d.Kernel(m, name)
		if err != nil {
			return nil, err
		}
		k.Label, kernels[i] = label, k
	}
	return kernels, nil
}
