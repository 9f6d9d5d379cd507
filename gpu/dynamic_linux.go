package gpu

import "github.com/ebitengine/purego"

func openDynamic(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func findSymbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

func callC(function uintptr, args []uintptr) int {
	result, _, _ := purego.SyscallN(function, args...)
	return int(int32(result))
}
