package dynlib

import (
	"debug/pe"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/windows"
)

// Open loads a library for the life of the process. What it depends on must lie beside it or be the system's.
// The working folder is never searched, since it may hold files from anyone.
func Open(path string) (uintptr, error) {
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if filepath.Base(path) != path {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return 0, err
		}
		path, flags = absolute, flags|windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	library, err := windows.LoadLibraryEx(path, 0, flags)
	if err != nil {
		return 0, fmt.Errorf("%s, or a library that it needs: %w", path, err)
	}
	return uintptr(library), nil
}

// Symbol finds a function or a variable, in the library or in those that it imports.
func Symbol(library uintptr, name string) (uintptr, error) {
	address, err := windows.GetProcAddress(windows.Handle(library), name)
	if err == nil {
		return address, nil
	}
	imports, isKnown := knownImports.Load(library)
	if !isKnown {
		imports = importsOf(windows.Handle(library))
		knownImports.Store(library, imports)
	}
	for _, imported := range imports.([]windows.Handle) {
		if address, err := windows.GetProcAddress(imported, name); err == nil {
			return address, nil
		}
	}
	return 0, fmt.Errorf("%s lacks %s: %w", pathOf(windows.Handle(library)), name, err)
}

// knownImports has them by library, since each of hundreds of symbols would otherwise read its file again.
var knownImports sync.Map

// importsOf returns the libraries that were loaded for one, or none if its file cannot be read.
func importsOf(library windows.Handle) (imports []windows.Handle) {
	file, err := pe.Open(pathOf(library))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // It was only read.
	symbols, _ := file.ImportedSymbols()
	seen := map[string]bool{}
	for _, symbol := range symbols {
		_, name, _ := strings.Cut(symbol, ":")
		if seen[name] {
			continue
		}
		seen[name] = true
		var imported windows.Handle
		if windows.GetModuleHandleEx(borrowed, windows.StringToUTF16Ptr(name), &imported) == nil {
			imports = append(imports, imported)
		}
	}
	return imports
}

const borrowed = windows.GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT

// FileOf returns the path of the library that holds an address, or nothing.
func FileOf(address uintptr) string {
	const byAddress = windows.GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS
	var library windows.Handle
	if windows.GetModuleHandleEx(borrowed|byAddress, Recast[*uint16](address), &library) != nil {
		return ""
	}
	return pathOf(library)
}

func pathOf(library windows.Handle) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	length, _ := windows.GetModuleFileName(library, &path[0], uint32(len(path))) // It is zero after a failure.
	return windows.UTF16ToString(path[:length])
}
