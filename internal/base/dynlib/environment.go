package dynlib

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// environments returns the folders of Python and conda environments: the one that this program is installed in, and
// then those that are active. A virtual one that sees the packages of its base is followed by that.
func environments() (prefixes []string) {
	for _, prefix := range []string{ownEnvironment(), os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")} {
		if prefix != "" {
			prefixes = append(append(prefixes, prefix), bases(prefix)...)
		}
	}
	return prefixes
}

// ownEnvironment returns the folder above this program's, if that is where installers put commands. The one above a
// folder of another name, such as /tmp/x, may be anyone's.
func ownEnvironment() string {
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	folder := filepath.Dir(program)
	if name := filepath.Base(folder); err != nil || name != "bin" && name != "Scripts" {
		return ""
	}
	if prefix := filepath.Dir(folder); Glob(prefix, packageFolders+"/gosz") != nil {
		return prefix
	}
	return ""
}

var (
	seesBase = regexp.MustCompile(`(?mi)^include-system-site-packages *= *true`)
	baseHome = regexp.MustCompile(`(?m)^home *= *(.*?)\r?$`)
)

func bases(prefix string) []string {
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg")) // Other environments have none.
	home := baseHome.FindSubmatch(settings)
	if home == nil || !seesBase.Match(settings) {
		return nil
	}
	return []string{strings.TrimSuffix(string(home[1]), "/bin")}
}

// PackageFolders returns the folders in which this program's user would find Python packages.
func PackageFolders() []string {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PYTHONPATH")), isRelative)
	for _, prefix := range environments() {
		folders = append(folders, Glob(prefix, packageFolders)...)
	}
	return folders
}

// Glob returns the paths in a folder that match a pattern. The folder's own name is no pattern.
func Glob(folder, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are well formed.
	for i, path := range paths {
		paths[i] = filepath.Join(folder, path)
	}
	return paths
}

// isRelative reports whether a path depends on the working folder, from which no library is loaded.
func isRelative(path string) bool { return !filepath.IsAbs(path) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
