//go:build !(linux || darwin || freebsd)

package cli

import "io/fs"

// groupClassOf knows of no groups. On Windows, a new file takes its access from its folder.
func groupClassOf(string, fs.FileInfo) groupClass { return groupClass{} }
