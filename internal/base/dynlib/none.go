//go:build !linux && !darwin

package dynlib

import "errors"

var errPlatform = errors.New("libraries can be loaded on Linux and macOS only")

// Open fails on this system.
func Open(string) (uintptr, error) { return 0, errPlatform }

// Symbol fails on this system.
func Symbol(uintptr, string) (uintptr, error) { return 0, errPlatform }

// Call has nothing to call on this system.
func Call(uintptr, []uintptr) uintptr { panic(errPlatform) }

// Bind has nothing to bind on this system.
func Bind(any, uintptr) { panic(errPlatform) }

// Callback has no caller on this system.
func Callback(any) uintptr { panic(errPlatform) }
