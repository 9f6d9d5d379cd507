package dynlib

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A Search says where a library may be.
type Search struct {
	Variable string   // of the environment; if it is set, it names the only path to try
	Stems    []string // such as "libnetcdf"
	Versions []int    // of the ABI, for a Linux system that lacks the development package's plain .so link
}

// Load tries an active conda environment, and then the system. Its error is the loader's own.
func (s Search) Load() (*Library, error) {
	var first, broken error
	for _, path := range s.paths() {
		handle, err := Open(path)
		if err == nil {
			return &Library{handle: handle, symbols: map[string]uintptr{}}, nil
		}
		first = cmp.Or(first, err)
		// A library that is there but lacks a dependency or a symbol says more than the names that are not there.
		if !strings.Contains(err.Error(), path+": cannot open shared object file: No such file") {
			broken = cmp.Or(broken, err)
		}
	}
	if path := os.Getenv(s.Variable); path != "" {
		return nil, fmt.Errorf("%s is set: %w", s.Variable, first)
	}
	return nil, cmp.Or(broken, first)
}

func (s Search) paths() (paths []string) {
	if path := os.Getenv(s.Variable); path != "" {
		return []string{path}
	}
	var names, prefixes []string
	for _, stem := range s.Stems {
		if runtime.GOOS == "darwin" {
			names = append(names, stem+".dylib")
			continue
		}
		names = append(names, stem+".so")
		for _, version := range s.Versions {
			names = append(names, fmt.Sprintf("%s.so.%d", stem, version))
		}
	}
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		prefixes = append(prefixes, conda)
	}
	if runtime.GOOS == "darwin" {
		prefixes = append(prefixes, "/opt/homebrew", "/usr/local")
	}
	for _, prefix := range prefixes {
		for _, name := range names {
			path := filepath.Join(prefix, "lib", name)
			if _, err := os.Stat(path); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return append(paths, names...)
}

// Bind loads the library, and makes each Go function variable call the C function that its key names.
// Those may be called from any thread.
func (s Search) Bind(functions map[string]any) error {
	library, err := s.Load()
	if err != nil {
		return err
	}
	for name, target := range functions {
		function, err := library.Symbol(name)
		if err != nil {
			return err
		}
		Bind(target, function)
	}
	return nil
}
