package dynlib

import (
	"debug/elf"
	"fmt"
	"path/filepath"
)

// PluginPattern matches the libraries that HDF5 would take for plug-ins.
const PluginPattern = "lib*.so*"

// Where a Python or conda environment has its libraries and its packages.
const libraryFolder, packageFolders = "lib", "lib/python3*/*-packages"

func fileNames(stem string, versions []int) []string {
	names := []string{stem + ".so"}
	for _, version := range versions {
		names = append(names, fmt.Sprintf("%s.so.%d", stem, version))
	}
	return names
}

// inWheel matches a library that auditwheel has bundled with a package.
func inWheel(pkg, stem string) []string { return []string{pkg + ".libs/" + stem + "-*.so*"} }

// systemFolders are those that the loader does not search by itself.
func systemFolders() []string { return nil }

// openBundled opens a library of a wheel. It may not say where those that it needs are, and rely on the package's
// extension for that. So those that lie beside it are loaded first.
func openBundled(path string) (uintptr, error) {
	if file, err := elf.Open(path); err == nil {
		needed, _ := file.ImportedLibraries() // The loader names whatever is wrong.
		_ = file.Close()                      // It was only read.
		for _, name := range needed {
			if beside := filepath.Join(filepath.Dir(path), name); exists(beside) {
				_, _ = openBundled(beside)
			}
		}
	}
	return Open(path)
}
