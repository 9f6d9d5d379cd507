// Package netcdf reads and writes variables through the system's libnetcdf, which also reads most HDF5 files.
package netcdf

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gosz/gosz/internal/dynlib"
)

// ErrNoLibrary means that libnetcdf is not installed.
var ErrNoLibrary = errors.New("NetCDF and HDF5 files need libnetcdf: install libnetcdf-dev (Debian), netcdf (Fedora, Homebrew) " +
	"or libnetcdf (conda-forge), or set GOSZ_LIBNETCDF to its path")

// Values from netcdf.h.
const (
	global        = -1
	maxName       = 256
	maxDims       = 1024
	createNetCDF4 = 0x1000
	noFill        = 0x100
	formatNetCDF4 = 3
	formatCDF5    = 5
)

// The library is not thread-safe, and HDF5 keeps its settings by thread. So one thread makes every call.
var library = sync.OnceValues(func() (func(func(handle uintptr)), error) {
	names := []string{
		"libnetcdf.so", "libnetcdf.so.22", "libnetcdf.so.19", "libnetcdf.so.18", "libnetcdf.so.15",
		"libnetcdf.dylib", "/opt/homebrew/lib/libnetcdf.dylib",
	}
	if path := os.Getenv("GOSZ_LIBNETCDF"); path != "" {
		names = []string{path}
	}
	for _, name := range names {
		handle, err := dynlib.Open(name)
		if err != nil {
			continue
		}
		calls, done := make(chan func(uintptr)), make(chan struct{})
		go func() {
			runtime.LockOSThread()
			for call := range calls {
				call(handle)
				done <- struct{}{}
			}
		}()
		return func(call func(uintptr)) {
			calls <- call
			<-done
		}, nil
	}
	return nil, ErrNoLibrary
})

// A session makes calls until one fails. The others then do nothing, and their results are zero.
type session struct{ err error }

// call takes integers, strings, and the pointers that `to` and `first` make.
func (s *session) call(name string, args ...any) {
	onThread, err := library()
	if s.fail(err); s.err != nil {
		return
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	words := make([]uintptr, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = first(append([]byte(text), 0))
		}
		switch arg := arg.(type) {
		case int:
			words[i] = uintptr(arg)
		case int32:
			words[i] = uintptr(arg)
		case unsafe.Pointer:
			pinner.Pin(arg)
			words[i] = uintptr(arg)
		}
	}
	onThread(func(handle uintptr) {
		function, errFunction := dynlib.Symbol(handle, name)
		describe, errDescribe := dynlib.Symbol(handle, "nc_strerror")
		if s.fail(errors.Join(errFunction, errDescribe)); s.err != nil {
			return
		}
		if status := int32(dynlib.Call(function, words)); status != 0 {
			s.err = fmt.Errorf("%s (%s)", dynlib.Text(dynlib.Recast[*byte](dynlib.Call(describe, []uintptr{uintptr(status)}))), name)
		}
	})
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func to[T any](p *T) unsafe.Pointer { return unsafe.Pointer(p) }

// first points to a slice's elements. It is not nil even if there are none.
func first[T any](s []T) unsafe.Pointer {
	if len(s) == 0 {
		return to(new(T))
	}
	return to(&s[0])
}

// ids makes a call that counts and then lists.
func (s *session) ids(name string, group int32) []int32 {
	var count int32
	s.call(name, group, to(&count), 0)
	ids := make([]int32, count)
	s.call(name, group, to(&count), first(ids))
	return ids
}

type nameBuffer [maxName + 1]byte

func (n *nameBuffer) String() string { return dynlib.Text(&n[0]) }
