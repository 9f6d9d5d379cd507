package dynlib

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PluginPattern matches the libraries that HDF5 would take for plug-ins.
const PluginPattern = "*.dll"

// Where a Python or conda environment has its libraries and its packages.
const libraryFolder, packageFolders = "Library/bin", "[Ll]ib/site-packages"

// fileNames gives Visual C++'s name, and then MinGW's.
func fileNames(stem string, versions []int) []string {
	names := []string{strings.TrimPrefix(stem, "lib") + ".dll", stem + ".dll"}
	for _, version := range versions {
		names = append(names, fmt.Sprintf("%s-%d.dll", stem, version))
	}
	return names
}

// inWheel matches a library that delvewheel has bundled with a package, or that lies in it, as in h5py.
func inWheel(pkg, stem string) []string {
	name := strings.TrimPrefix(stem, "lib")
	return []string{pkg + ".libs/" + name + "-*.dll", pkg + "/" + name + ".dll"}
}

// systemFolders are those that [Open] does not search by itself: where installers put their programs.
func systemFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isRelative)
}

// openBundled opens a library of a wheel, which finds the others beside it.
func openBundled(path string) (uintptr, error) { return Open(path) }
