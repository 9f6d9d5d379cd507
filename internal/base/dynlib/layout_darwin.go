package dynlib

// PluginPattern matches the libraries that HDF5 would take for plug-ins, which end in .so or .dylib.
const PluginPattern = "lib*.[sd][oy]*"

// Where a Python or conda environment has its libraries and its packages. A user's own folder has no version.
const libraryFolder, packageFolders = "lib", "lib/python*/site-packages"

func fileNames(stem string, _ []int) []string { return []string{stem + ".dylib"} }

// inWheel matches a library that delocate has bundled with a package.
func inWheel(pkg, stem string) []string { return []string{pkg + "/.dylibs/" + stem + ".*dylib"} }

// systemFolders are those that the loader does not search by itself: Homebrew's and MacPorts'.
func systemFolders() []string {
	return []string{"/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib"}
}

// openBundled opens a library of a wheel, which finds the others by itself.
func openBundled(path string) (uintptr, error) { return Open(path) }
