package hdf5

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gosz/gosz/internal/base/dynlib"
)

// LoadPlugin makes a filter available. It looks in the folders of HDF5_PLUGIN_PATH, then in the hdf5plugin package of
// the Python environment, and last wherever the library itself does.
func LoadPlugin(filter int) error {
	return run(func(s *session) {
		var broken error
		for _, path := range pluginFiles() {
			found, err := s.loadPlugin(path, filter)
			if found {
				return
			}
			broken = cmp.Or(broken, err)
		}
		// Some releases fail where others answer no, if their own folder of plug-ins is missing.
		if int32(s.word("H5Zfilter_avail", filter)) > 0 {
			return
		}
		err := fmt.Errorf("no plug-in has HDF5 filter %d: activate an environment that has hdf5plugin, "+
			"or set HDF5_PLUGIN_PATH to the plug-in's folder", filter)
		if broken != nil {
			err = fmt.Errorf("%w (%w)", err, broken)
		}
		s.fail(err)
	})
}

func pluginFiles() (paths []string) {
	folders := filepath.SplitList(os.Getenv("HDF5_PLUGIN_PATH"))
	for _, packages := range dynlib.PackageFolders() {
		folders = append(folders, filepath.Join(packages, "hdf5plugin", "plugins"))
	}
	for _, folder := range folders {
		paths = append(paths, dynlib.Glob(folder, dynlib.PluginPattern)...)
	}
	return paths
}

// loadPlugin registers the library at path, if that is the plug-in of a filter.
func (s *session) loadPlugin(path string, filter int) (found bool, err error) {
	plugin, err := dynlib.Open(path)
	if err != nil {
		return false, err
	}
	describe, errNoPlugin := dynlib.Symbol(plugin, "H5PLget_plugin_info")
	if errNoPlugin != nil {
		return false, nil //nolint:nilerr // The folder may hold other libraries.
	}
	class := dynlib.Recast[*filterClass](dynlib.Call(describe, nil))
	if class == nil || int(class.id) != filter {
		return false, nil
	}
	// Those of hdf5plugin are linked to no libhdf5, and must be told which one is in use.
	if function, err := dynlib.Symbol(plugin, "init_filter"); err == nil {
		var initialize func(path string) int32
		dynlib.Bind(&initialize, function)
		if initialize(s.libraryPath()) < 0 {
			s.fail(fmt.Errorf("%s cannot use %s", path, s.libraryPath()))
		}
	}
	s.call("H5Zregister", dynlib.To(class))
	return true, nil
}

// libraryPath returns the file from which libhdf5 was loaded.
func (s *session) libraryPath() string {
	function, err := s.library.Symbol("H5open")
	s.fail(err)
	return dynlib.FileOf(function)
}
