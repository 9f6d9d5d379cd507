//go:build !linux

package gpu

import "errors"

var errPlatform = errors.New("GPUs are supported on Linux only")

func openDynamic(string) (uintptr, error) { return 0, errPlatform }

func findSymbol(uintptr, string) (uintptr, error) { return 0, errPlatform }

func callC(uintptr, []uintptr) int { panic(errPlatform) }
