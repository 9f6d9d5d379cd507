package main

// #include <stdlib.h>
// #include "private.h"
import "C"

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// A descriptor is an open file. Unlike an os.File, it has no finalizer, and means the same in the child of a fork.
type descriptor C.int

func (d descriptor) ReadAt(data []byte, offset int64) (done int, err error) {
	for done < len(data) {
		n, err := syscall.Pread(int(d), data[done:], offset+int64(done))
		switch {
		case err == syscall.EINTR: //nolint:errorlint // A system call returns it as it is.
		case err != nil:
			return done, os.NewSyscallError("read", err)
		case n == 0:
			return done, io.EOF
		default:
			done += n
		}
	}
	return done, nil
}

// files has the header and the index of each descriptor. In the child of a fork it starts empty.
var files sync.Map

func archiveIn(file *C.gosz_file) (*gosz.File, error) {
	if err := notNull("the file", file); err != nil {
		return nil, err
	}
	d := descriptor(file.descriptor)
	if f, ok := files.Load(d); ok {
		return f.(*gosz.File), nil
	}
	f, err := gosz.Open(d, int64(file.size))
	if err == nil {
		files.Store(d, f)
	}
	return f, err
}

func archiveAt(data unsafe.Pointer, size C.size_t) (*gosz.File, error) {
	stored, err := bytesAt("the data", data, asInt(size), 1)
	if err != nil {
		return nil, err
	}
	return gosz.Open(bytes.NewReader(stored), int64(len(stored)))
}

//export goszFileOpen
func goszFileOpen(m *C.messages, file **C.gosz_file, array *C.gosz_array, path *C.char) C.int {
	return guard(m, func() error {
		errArray := notNull("the array's description", array)
		if err := cmp.Or(notNull("the file", file), errArray, notNull("the path", path)); err != nil {
			return err
		}
		opened, err := openRegular(C.GoString(path))
		if err != nil {
			return fmt.Errorf("%s: %w", C.GoString(path), err)
		}
		f, err := archiveIn(&opened)
		if err != nil {
			_ = syscall.Close(int(opened.descriptor)) // Nothing was written.
			return fmt.Errorf("%s: %w", C.GoString(path), err)
		}
		*file = (*C.gosz_file)(C.malloc(C.sizeof_gosz_file))
		**file = opened
		*array = describe(f.Type, f.Shape, f.Fortran)
		return nil
	})
}

func openRegular(path string) (C.gosz_file, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return C.gosz_file{}, fmt.Errorf("regions can be read only from a regular file, and this is %v", info.Mode())
	}
	d, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return C.gosz_file{}, err
	}
	size, err := syscall.Seek(d, 0, io.SeekEnd)
	if err != nil {
		_ = syscall.Close(d) // Nothing was written.
	}
	return C.gosz_file{descriptor: C.int(d), size: C.size_t(size)}, err
}

//export goszFileClose
func goszFileClose(m *C.messages, file *C.gosz_file) C.int {
	return guard(m, func() error {
		if file == nil {
			return nil
		}
		defer C.free(unsafe.Pointer(file))
		files.Delete(descriptor(file.descriptor))
		return os.NewSyscallError("close", syscall.Close(int(file.descriptor)))
	})
}

//export goszFileRead
func goszFileRead(
	m *C.messages, file *C.gosz_file, values unsafe.Pointer, capacity C.size_t,
	box *C.gosz_region, step *C.size_t, device *C.char,
) C.int {
	return guard(m, func() error {
		f, err := archiveIn(file)
		if err != nil {
			return err
		}
		return readRegion(m, f, values, capacity, regionOf(f.Shape, box, step), device)
	})
}

//export goszDecompressRegion
func goszDecompressRegion(
	m *C.messages, values unsafe.Pointer, capacity C.size_t, data unsafe.Pointer, size C.size_t,
	box *C.gosz_region, step *C.size_t, device *C.char,
) C.int {
	return guard(m, func() error {
		f, err := archiveAt(data, size)
		if err != nil {
			return err
		}
		return readRegion(m, f, values, capacity, regionOf(f.Shape, box, step), device)
	})
}

// regionOf takes pointers that may be nil.
func regionOf(shape codec.Shape, box *C.gosz_region, step *C.size_t) codec.Region {
	// A quarter of the limit keeps the sums from overflowing, and still lies outside every array.
	const most = math.MaxInt64 / 4
	region := codec.Whole(shape)
	for axis := range region {
		r := &region[axis]
		if step != nil {
			r.Step = int(min(unsafe.Slice(step, len(shape))[axis], most))
		}
		if box == nil {
			continue
		}
		r.Start = int(min(box.start[axis], most))
		r.End = r.Start
		if count := box.count[axis]; count > 0 {
			r.End += int(min(count-1, C.size_t(most/r.Stride())+1))*r.Stride() + 1
		}
	}
	return region
}

func readRegion(
	m *C.messages, f *gosz.File, values unsafe.Pointer, capacity C.size_t, region codec.Region, device *C.char,
) error {
	if err := region.Check(f.Shape); err != nil {
		return err
	}
	room, errRoom := roomFor(f.Type, region.Shape(), values, capacity)
	onDevice, errDevice := deviceNamed(device)
	if err := cmp.Or(errRoom, errDevice); err != nil {
		return err
	}
	options, done := callOptions(m)
	defer done()
	_, err := f.With(append(options, onDevice)...).WriteRegion(bytes.NewBuffer(room[:0]), region)
	return err
}
