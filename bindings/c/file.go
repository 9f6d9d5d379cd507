package main

// #include <stdlib.h>
// #include "private.h"
import "C"

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// An openFile is the Go side of a gosz_file, with the archive's header and index.
type openFile struct {
	*os.File
	archive func() (*gosz.File, error)
}

// files has the open ones by their descriptors. In the child of a fork it starts empty, and the descriptors still hold.
var (
	files     = map[uintptr]*openFile{}
	filesLock sync.Mutex
)

// adopt returns what belongs to a descriptor. If that is new, it takes the os.File that `file` returns.
func adopt(handle C.gosz_file, file func() *os.File) *openFile {
	filesLock.Lock()
	defer filesLock.Unlock()
	descriptor := uintptr(handle.descriptor)
	if files[descriptor] == nil {
		f := file()
		open := func() (*gosz.File, error) { return gosz.Open(f, int64(handle.size)) }
		files[descriptor] = &openFile{f, sync.OnceValues(open)}
	}
	return files[descriptor]
}

func fileOf(handle C.gosz_file) *openFile {
	return adopt(handle, func() *os.File { return os.NewFile(uintptr(handle.descriptor), "the archive") })
}

func closeFile(handle C.gosz_file) error {
	f := fileOf(handle)
	filesLock.Lock()
	delete(files, uintptr(handle.descriptor))
	filesLock.Unlock()
	return f.Close()
}

func archiveIn(file *C.gosz_file) (*gosz.File, error) {
	if err := notNull("the file", file); err != nil {
		return nil, err
	}
	return fileOf(*file).archive()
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
			return err
		}
		f, err := archiveIn(&opened)
		if err != nil {
			_ = closeFile(opened) // Nothing was written.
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
		return C.gosz_file{}, fmt.Errorf("%s: regions can be read only from a regular file, and this is %v",
			path, info.Mode())
	}
	file, err := os.Open(path)
	if err != nil {
		return C.gosz_file{}, err
	}
	if info, err = file.Stat(); err != nil {
		return C.gosz_file{}, errors.Join(err, file.Close())
	}
	handle := C.gosz_file{descriptor: C.uintptr_t(file.Fd()), size: C.size_t(info.Size())}
	adopt(handle, func() *os.File { return file })
	return handle, nil
}

//export goszFileClose
func goszFileClose(m *C.messages, file *C.gosz_file) C.int {
	return guard(m, func() error {
		if file == nil {
			return nil
		}
		defer C.free(unsafe.Pointer(file))
		return closeFile(*file)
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
