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
// In either name, "%b" makes it a series, numbered from zero, and "%%" is a percent sign.
type Source struct{ File, Dataset string }

func (s *session) mapping(properties id) (sources []Source) {
	count := 0
	if s.call("H5Pget_layout", properties) == virtual {
		s.call("H5Pget_virtual_count", properties, dynlib.To(&count))
	}
	for i := range count {
		file := s.text("H5Pget_virtual_filename", properties, i)
		sources = append(sources, Source{File: file, Dataset: s.text("H5Pget_virtual_dsetname", properties, i)})
	}
	return sources
}

// numbered returns a member of a series, under its real names. Any other source is the same for every number.
func (source Source) numbered(number int) Source {
	names := strings.NewReplacer("%%", "%", "%b", strconv.Itoa(number))
	return Source{File: names.Replace(source.File), Dataset: names.Replace(source.Dataset)}
}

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

// absentSource returns the first source of a mapping that cannot be opened, as "file:dataset", or else nothing.
// The library reads such a source as fill values, and reports nothing.
func (s *session) absentSource(parent string, mapping []Source, depth int) string {
	isChecked, blocks := map[Source]bool{}, 0
	var series []Source
	for _, source := range mapping {
		if isChecked[source] {
			continue
		}
		isChecked[source] = true
		if absent := s.absentBehind(parent, source.numbered(0), depth); absent != "" {
			return absent
		}
		if source.numbered(0) != source.numbered(1) {
			series, blocks = append(series, source), max(blocks, s.seriesLength(parent, source))
		}
	}
	// The series of one mapping are its parts side by side, so all must be as long as the longest.
	for _, source := range series {
		for number := 1; number < blocks; number++ {
			if absent := s.absentBehind(parent, source.numbered(number), depth); absent != "" {
				return absent
			}
		}
	}
	return ""
}

// longestGap is how many numbers of a series can be absent before it counts as ended. To the library, that is one.
const longestGap = 100

func (s *session) seriesLength(parent string, source Source) (length int) {
	for number := 0; number <= length+longestGap; number++ {
		if s.try(func(s *session) { s.openSource(parent, source.numbered(number)) }) == nil {
			length = number + 1
		}
	}
	return length
}

// absentBehind is [session.absentSource] for one source, which may be virtual itself.
func (s *session) absentBehind(parent string, source Source, depth int) (absent string) {
	const deepest = 8 // which only a mapping that leads back to itself will reach
	err := s.try(func(s *session) {
		object := s.openSource(parent, source)
		if inner := s.mapping(s.open("H5Dget_create_plist", object)); inner != nil && depth < deepest {
			absent = s.absentSource(s.fileName(object), inner, depth+1)
		}
	})
	if err != nil {
		return source.File + ":" + source.Dataset
	}
	return absent
}

func (s *session) openSource(parent string, source Source) id {
	paths := []string{parent}
	if source.File != "." {
		paths = find(source.File, parent, virtualFolders)
	}
	if len(paths) == 0 {
		s.fail(os.ErrNotExist)
		return 0
	}
	return s.open("H5Dopen2", s.open("H5Fopen", paths[0], readOnly, defaults), source.Dataset, defaults)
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
		isSeries := source.numbered(0).File != source.numbered(1).File
		for number, length := 0, 0; number == 0 || isSeries && number <= length+longestGap; number++ {
			if found := find(source.numbered(number).File, parent, virtualFolders); len(found) > 0 {
				paths, length = append(paths, found...), number+1
			}
		}
	}
	return paths
}

// LinkedFiles returns the names that the file's external links give, once [File.Datasets] has been called.
func (f *File) LinkedFiles() (names []string) {
	for _, n := range f.nodes {
		if n.targetFile != "" {
			names = append(names, n.targetFile)
		}
	}
	return names
}
