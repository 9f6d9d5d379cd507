//go:build linux || darwin

package dynlib

import "github.com/ebitengine/purego"

// Open loads a library for the life of the process.
func Open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// Symbol finds a function.
func Symbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

// Call calls a function whose parameters and result are integers or pointers.
func Call(function uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}
