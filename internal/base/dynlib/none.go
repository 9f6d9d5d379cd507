//go:build !linux && !darwin && !windows

package dynlib

import "errors"

var errPlatform = errors.New("libraries can be loaded on Linux, macOS and Windows only")

// Open fails on this system.
func Open(string) (uintptr, error) { return 0, errPlatform }

// Symbol fails on this system.
func Symbol(uintptr, string) (uintptr, error) { return 0, errPlatform }

// FileOf knows of no library on this system.
func FileOf(uintptr) string { return "" }

// Call has nothing to call on this system.
func Call(uintptr, []uintptr) uintptr { panic(errPlatform) }

// Bind has nothing to bind on this system.
func Bind(any, uintptr) { panic(errPlatform) }

// Callback has no caller on this system.
func Callback(any) uintptr { panic(errPlatform) }

// PluginPattern matches nothing on this system.
const PluginPattern = ""

const libraryFolder, packageFolders = "", ""

func fileNames(stem string, _ []int) []string { return []string{stem} }
func inWheel(_, _ string) []string            { return nil }
func systemFolders() []string                 { return nil }
func openBundled(string) (uintptr, error)     { return 0, errPlatform }
