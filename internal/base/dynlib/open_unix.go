//go:build linux || darwin

package dynlib

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// Open loads a library for the life of the process.
func Open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// Symbol finds a function or a variable, in the library or in those that it depends on.
func Symbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

// FileOf returns the path of the library that holds an address, or nothing.
func FileOf(address uintptr) string {
	var info struct { // a Dl_info
		path *byte
		_    [3]uintptr
	}
	var dladdr func(address uintptr, info unsafe.Pointer) int32
	purego.RegisterLibFunc(&dladdr, purego.RTLD_DEFAULT, "dladdr")
	dladdr(address, To(&info))
	return Text(info.path)
}
