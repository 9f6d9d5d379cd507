package dynlib

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Search says where a library may be.
type Search struct {
	Variable string   // of the environment; if it is set, it names the only path to try
	Stems    []string // such as "libnetcdf"
	Versions []int    // of the ABI, for a system that lacks the development package's plain name
	Wheels   []string // the Python packages that bundle it
}

// Load tries the wheels and the libraries of the Python and conda environments, and then the system.
// Its error is the loader's own.
func (s Search) Load() (*Library, error) {
	if path := os.Getenv(s.Variable); path != "" {
		handle, err := Open(path)
		if err != nil {
			return nil, fmt.Errorf("%s is set: %w", s.Variable, err)
		}
		return newLibrary(handle), nil
	}
	var first, broken error
	bundled := s.inWheels()
	for i, path := range slices.Concat(bundled, s.installed()) {
		open := Open
		if i < len(bundled) {
			open = openBundled
		}
		handle, err := open(path)
		if err == nil {
			return newLibrary(handle), nil
		}
		first = cmp.Or(first, err)
		// A library that is there but lacks a dependency or a symbol says more than the names that are not there.
		if !strings.Contains(err.Error(), path+": cannot open shared object file: No such file") {
			broken = cmp.Or(broken, err)
		}
	}
	return nil, cmp.Or(broken, first)
}

func (s Search) inWheels() (paths []string) {
	var patterns []string
	for _, pkg := range s.Wheels {
		for _, stem := range s.Stems {
			patterns = append(patterns, inWheel(pkg, stem)...)
		}
	}
	for _, folder := range PackageFolders() {
		for _, pattern := range patterns {
			paths = append(paths, Glob(folder, pattern)...)
		}
	}
	return paths
}

// installed returns the files that exist, and then the bare names, for the loader's own search.
func (s Search) installed() (paths []string) {
	var names, folders []string
	for _, stem := range s.Stems {
		names = append(names, fileNames(stem, s.Versions)...)
	}
	for _, prefix := range environments() {
		folders = append(folders, filepath.Join(prefix, libraryFolder))
	}
	for _, folder := range append(folders, systemFolders()...) {
		for _, name := range names {
			if path := filepath.Join(folder, name); exists(path) {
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
