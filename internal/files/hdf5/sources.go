package hdf5

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A Source is a dataset that a virtual one maps, as the mapping names it. The file "." is the virtual one's own.
// In either name, "%b" stands for each number from zero up, and "%%" for a percent sign.
type Source struct{ File, Dataset string }

func (s *session) mapping(properties id) (sources []Source) {
	count := 0
	if s.call("H5Pget_layout", properties) == virtual {
		s.call("H5Pget_virtual_count", properties, dynlib.To(&count))
	}
	for i := range count {
		sources = append(sources, Source{
			File: s.text("H5Pget_virtual_filename", properties, i), Dataset: s.text("H5Pget_virtual_dsetname", properties, i),
		})
	}
	return sources
}

// numbered returns a source's name with a number for its pattern.
func numbered(name string, number int) string {
	return strings.NewReplacer("%%", "%", "%b", strconv.Itoa(number)).Replace(name)
}

func isPattern(name string) bool { return numbered(name, 0) != numbered(name, 1) }

// The variables of the environment that list more folders for the library to look in.
const (
	linkFolders    = "HDF5_EXT_PREFIX"
	virtualFolders = "HDF5_VDS_PREFIX"
	storageFolders = "HDF5_EXTFILE_PREFIX"
)

// find returns the regular files that a name in a parent file can mean, in the order in which the library tries them.
func find(name, parent, variable string) (paths []string) {
	if filepath.IsAbs(name) {
		paths, name = []string{name}, filepath.Base(name)
	}
	// Paths are joined as they are spelt, since "link/.." is not ".".
	home, _ := filepath.Split(parent)
	for _, folder := range filepath.SplitList(os.Getenv(variable)) {
		paths = append(paths, strings.Replace(folder, "${ORIGIN}", home+".", 1)+"/"+name)
	}
	paths = append(paths, home+name, name)
	if actual, err := filepath.EvalSymlinks(parent); err == nil {
		paths = append(paths, filepath.Dir(actual)+"/"+name)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isRegular(path) })
}

// isRegular keeps a pipe from being opened, which would wait for a writer or take its bytes.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isHDF5(path string) bool {
	if !isRegular(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // It was only read.
	return cdm.IsHDF5(file)
}

// absentSource returns the first source of a mapping that cannot be opened, or that ends at none, as "file:dataset".
// The library reads such a source as fill values, and reports nothing. A pattern counts too, since the library takes
// the first number that is absent for its end.
func (s *session) absentSource(parent string, mapping []Source, depth int) (absent string) {
	const deepest = 16 // which only a mapping that leads back to itself will reach
	isChecked := map[Source]bool{}
	for _, source := range mapping {
		if isChecked[source] {
			continue
		}
		isChecked[source] = true
		paths := []string{parent}
		if source.File != "." {
			paths = find(numbered(source.File, 0), parent, virtualFolders)
		}
		name := source.File + ":" + source.Dataset
		if len(paths) == 0 || isPattern(source.File) || isPattern(source.Dataset) || depth == deepest {
			return name
		}
		err := s.try(func(s *session) {
			file := s.open("H5Fopen", paths[0], readOnly, defaults)
			object := s.open("H5Dopen2", file, numbered(source.Dataset, 0), defaults)
			if inner := s.mapping(s.open("H5Dget_create_plist", object)); s.err == nil {
				absent = s.absentSource(s.fileName(object), inner, depth+1)
			}
		})
		if err != nil {
			return name
		}
		if absent != "" {
			return absent
		}
	}
	return ""
}

// OtherFiles returns the files that an HDF5 file leads to, at any remove, through its external links, its virtual
// datasets and its external storage. Where a name can mean several, it returns them all. It passes over what cannot
// be read, since nothing can be read through that.
func OtherFiles(name string) (paths []string) {
	if !isHDF5(name) {
		return nil // Other formats need no library.
	}
	_ = run(func(s *session) {
		seen := map[string]bool{resolved(name): true}
		for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
			for _, path := range s.filesNamedIn(queue[0]) {
				if actual := resolved(path); !seen[actual] {
					seen[actual] = true
					paths, queue = append(paths, path), append(queue, path)
				}
			}
		}
	})
	return paths
}

// resolved returns one spelling for the paths that lead to a file.
func resolved(path string) string {
	actual, _ := filepath.EvalSymlinks(path)
	absolute, _ := filepath.Abs(cmp.Or(actual, path))
	return cmp.Or(absolute, path)
}

func (s *session) filesNamedIn(name string) (paths []string) {
	_ = s.try(func(s *session) {
		file := s.open("H5Fopen", name, readOnly, defaults)
		visit := s.either("H5Lvisit2", "H5Lvisit")
		// A group that is damaged ends the listing, and the links up to there still count.
		for _, member := range collect(func() { s.word(visit, file, byName, increasing, collectMember(), 0) }) {
			_ = s.try(func(s *session) {
				switch kind, link := member[0], member[1:]; kind {
				case externalLink:
					target, _ := s.linkValue(file, link, kind)
					paths = append(paths, find(target, name, linkFolders)...)
				case hardLink:
					if object := s.open("H5Oopen", file, link, defaults); s.call("H5Iget_type", object) == datasetKind {
						paths = append(paths, s.filesOf(s.open("H5Dget_create_plist", object), name)...)
					}
				}
			})
		}
	})
	return paths
}

// filesOf returns the other files that hold a dataset's elements.
func (s *session) filesOf(properties id, parent string) (paths []string) {
	for i := range s.call("H5Pget_external_count", properties) {
		const longest = 1 << 12
		name := make([]byte, longest+1)
		s.call("H5Pget_external", properties, i, longest, dynlib.First(name), 0, 0)
		paths = append(paths, find(dynlib.Text(&name[0]), parent, storageFolders)...)
	}
	for _, source := range s.mapping(properties) {
		for number := 0; number == 0 || isPattern(source.File); number++ {
			found := find(numbered(source.File, number), parent, virtualFolders)
			if len(found) == 0 {
				break
			}
			paths = append(paths, found...)
		}
	}
	return paths
}
