//go:build linux || darwin || windows

package dynlib

import "github.com/ebitengine/purego"

// Call calls a function whose parameters and result are integers or pointers.
func Call(function uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// Bind makes the Go function variable at target call a C function. It is for those that take floats.
func Bind(target any, function uintptr) { purego.RegisterFunc(target, function) }

// Callback returns a C pointer to a Go function. It is never freed, so make each one once.
func Callback(function any) uintptr { return purego.NewCallback(function) }
