package main

// A system says how one names and links libraries. In a flag, {root} is the repository and {lib} the library's folder.
type system struct {
	library, plugin string
	loadName        string // by which the plug-in asks the loader for the library
	rpath           string // the flag that makes a program find the library where it was linked

	// Whether the C compiler must link the command. Go's own linker leaves an empty table of symbols' versions, which
	// auditwheel cannot read.
	linksCommand bool

	libraryFlags, pluginFlags, pluginLibraries []string
}

var systems = map[string]system{
	"linux": {
		library: "libgosz.so", plugin: "libh5gosz.so", loadName: "libgosz.so", rpath: "-Wl,-rpath,${libdir} ",
		libraryFlags:    []string{"-Wl,-soname,libgosz.so", "-Wl,--version-script,{root}/bindings/c/exports.map"},
		pluginFlags:     []string{"-fPIC", "-Wl,-rpath,$ORIGIN/.."},
		pluginLibraries: []string{"-ldl"},
		linksCommand:    true,
	},
	"darwin": {
		library: "libgosz.dylib", plugin: "libh5gosz.dylib", loadName: "@rpath/libgosz.dylib",
		rpath:        "-Wl,-rpath,${libdir} ",
		libraryFlags: []string{"-Wl,-install_name,@rpath/libgosz.dylib"},
		pluginFlags:  []string{"-Wl,-install_name,@rpath/libh5gosz.dylib", "-Wl,-rpath,@loader_path/.."},
	},
	// MinGW's and Visual C++'s linkers both take gosz.lib. Nothing of the compiler's runtime may stay outside a DLL.
	"windows": {
		library: "gosz.dll", plugin: "h5gosz.dll", loadName: "gosz.dll",
		libraryFlags: []string{"-Wl,--out-implib,{lib}/gosz.lib"},
		pluginFlags:  []string{"-static-libgcc"},
	},
}
