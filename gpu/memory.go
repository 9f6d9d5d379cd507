package gpu

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gosz/gosz/internal/base/damage"
)

// A Buffer is a range of device memory: from [Device.Alloc], or the caller's own.
type Buffer struct {
	Ptr  Ptr
	Size int // in bytes
}

// Slice returns the bytes from start up to end. Like a slice expression, it panics when they are out of range.
func (b Buffer) Slice(start, end int) Buffer {
	if start < 0 || end < start || end > b.Size {
		panic(fmt.Sprintf("gpu: range %d:%d of a buffer of %d bytes", start, end, b.Size))
	}
	return Buffer{b.Ptr + Ptr(start), end - start}
}

// Check returns an error that names the buffer's role, unless b has `size` bytes or more at a multiple of `alignment`.
func (b Buffer) Check(role string, size, alignment int) error {
	switch {
	case b.Size < size:
		return fmt.Errorf("%w: the %s's buffer has %d bytes, but needs %d", damage.ErrShortBuffer, role, b.Size, size)
	case b.Ptr == 0 && b.Size > 0:
		return fmt.Errorf("the %s's address is null", role)
	case b.Ptr%Ptr(alignment) != 0:
		return fmt.Errorf("the %s's address %#x is not a multiple of %d", role, uint64(b.Ptr), alignment)
	}
	return nil
}

// Alloc returns size bytes of uninitialized device memory. When there is too little, the error wraps [ErrOutOfMemory].
func (d *Device) Alloc(size int) (Buffer, error) {
	if size < 0 {
		return Buffer{}, fmt.Errorf("cannot allocate %d bytes", size)
	}
	if size == 0 {
		return Buffer{}, nil
	}
	var p Ptr
	err := d.enter(func() (err error) {
		p, err = d.driver.alloc(size)
		return err
	})
	if errors.Is(err, ErrOutOfMemory) {
		return Buffer{}, fmt.Errorf("%w: %s (%s) cannot provide %d bytes", ErrOutOfMemory, d, d.info.Name, size)
	}
	if err != nil {
		return Buffer{}, err
	}
	d.allocated.Add(int64(size))
	return Buffer{p, size}, nil
}

// Free releases a buffer from [Device.Alloc]. The zero Buffer is ignored.
func (d *Device) Free(b Buffer) error {
	if b.Ptr == 0 {
		return nil
	}
	err := d.enter(func() error { return d.driver.free(b.Ptr) })
	if err == nil {
		d.allocated.Add(-int64(b.Size))
	}
	return err
}

// Allocated returns the bytes that Alloc and AllocPinned have handed out and that are not yet freed.
func (d *Device) Allocated() int { return int(d.allocated.Load()) }

// Available returns the bytes of device memory that no program holds at the moment.
func (d *Device) Available() (size int, err error) {
	err = d.enter(func() (err error) {
		size, err = d.driver.freeMemory()
		return err
	})
	return size, err
}

// Fill queues the setting of every byte of b to value.
func (d *Device) Fill(b Buffer, value byte, s Stream) error {
	if b.Size == 0 {
		return nil
	}
	return d.enter(func() error { return d.driver.fill(b.Ptr, value, b.Size, s) })
}

// Copy queues a copy of src to the start of dst, within the device. The two must not overlap.
func (d *Device) Copy(dst, src Buffer, s Stream) error {
	if src.Size > dst.Size {
		return fmt.Errorf("a copy of %d bytes does not fit a device buffer of %d", src.Size, dst.Size)
	}
	if src.Size == 0 {
		return nil
	}
	return d.enter(func() error { return d.driver.copyOnDevice(dst.Ptr, src.Ptr, src.Size, s) })
}

// Pinned is page-locked host memory, which kernels can also reach.
type Pinned []byte

// Buffer returns the memory as kernels address it.
func (p Pinned) Buffer() Buffer {
	return Buffer{Ptr(uintptr(unsafe.Pointer(unsafe.SliceData(p)))), len(p)}
}

// AllocPinned returns size bytes of uninitialized pinned memory.
func (d *Device) AllocPinned(size int) (Pinned, error) {
	if size <= 0 || size > sparePinnedSize {
		p, err := d.pin(size)
		d.allocated.Add(int64(len(p)))
		return p, err
	}
	var p Pinned
	select {
	case p = <-d.sparePinned:
	default:
		var err error
		if p, err = d.pin(sparePinnedSize); err != nil {
			return nil, err
		}
	}
	d.allocated.Add(int64(size))
	return p[:size], nil
}

// Pinning takes over a millisecond however little it is, and every plan needs a few bytes. So small blocks are kept.
const sparePinnedSize, sparePinnedCount = 64, 64

func (d *Device) pin(size int) (Pinned, error) {
	var p unsafe.Pointer
	err := d.enter(func() (err error) {
		p, err = d.driver.allocPinned(size)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("pinning %d bytes of host memory: %w", size, err)
	}
	return unsafe.Slice((*byte)(p), size), nil
}

// FreePinned releases memory from [Device.AllocPinned]. A nil value is ignored.
func (d *Device) FreePinned(p Pinned) error {
	if p == nil {
		return nil
	}
	if cap(p) == sparePinnedSize {
		select {
		case d.sparePinned <- p[:cap(p)]:
			d.allocated.Add(-int64(len(p)))
			return nil
		default:
		}
	}
	err := d.enter(func() error { return d.driver.freePinned(unsafe.Pointer(unsafe.SliceData(p))) })
	if err == nil {
		d.allocated.Add(-int64(len(p)))
	}
	return err
}
