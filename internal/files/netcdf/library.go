// Package netcdf reads and writes NetCDF files through libnetcdf, which it loads at run time.
package netcdf

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// ErrNoLibrary means that libnetcdf cannot be loaded.
var ErrNoLibrary = errors.New("NetCDF files need libnetcdf")

// Values from netcdf.h.
const (
	global        = -1 // stands for a group where a variable's ID would go
	maxName       = 256
	maxDims       = 1024
	unlimited     = 0
	chunked       = 0
	createNetCDF4 = 0x1000
	noFilter      = -136

	formatClassic  = 1
	formatOffset64 = 2
	formatCDF5     = 5
)

// Library returns libnetcdf, which it loads once.
var Library = sync.OnceValues(func() (*dynlib.Library, error) {
	search := dynlib.Search{
		Variable: "GOSZ_LIBNETCDF", Stems: []string{"libnetcdf"}, Versions: []int{22, 19, 18, 15},
		Wheels: []string{"netcdf4", "netCDF4"}, // Its releases spell the folder both ways.
	}
	library, err := search.Load()
	if err != nil {
		return nil, fmt.Errorf("%w (%w): install netCDF4 (pip), libnetcdf-dev (Debian), "+
			"netcdf (Fedora, Homebrew) or libnetcdf (conda-forge), or set GOSZ_LIBNETCDF to its path",
			ErrNoLibrary, err)
	}
	return library, nil
})

// A session makes calls until one fails. The later ones then do nothing, and their results stay zero.
type session struct {
	library *dynlib.Library
	err     error
}

// run calls f on the library's thread, and returns the first failure.
func run(f func(s *session)) error {
	library, err := Library()
	if err != nil {
		return err
	}
	s := session{library: library}
	dynlib.OnThread(func() { f(&s) })
	return s.err
}

func (s *session) call(name string, args ...any) {
	if s.err != nil {
		return
	}
	result, err := s.library.Call(name, args...)
	s.fail(err)
	if status := int32(result); status != 0 {
		text, err := s.library.Call("nc_strerror", status)
		reason := dynlib.Text(dynlib.Recast[*byte](text))
		if status == noFilter {
			reason += ": set HDF5_PLUGIN_PATH to the folder of its plugin"
		}
		s.fail(cmp.Or(err, fmt.Errorf("%s (%s)", reason, name)))
	}
}

func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

// ids makes a call that counts and then lists.
func (s *session) ids(name string, group int32) []int32 {
	var count int32
	s.call(name, group, dynlib.To(&count), 0)
	ids := make([]int32, count)
	s.call(name, group, dynlib.To(&count), dynlib.First(ids))
	return ids
}

// name makes a call whose last argument receives a name.
func (s *session) name(function string, args ...any) string {
	name := make([]byte, maxName+1)
	s.call(function, append(args, dynlib.First(name))...)
	return dynlib.Text(&name[0])
}

// value takes over what the library wrote to a buffer. Strings are pointers there, and must be freed.
func (s *session) value(t cdm.Type, buffer []byte) cdm.Value {
	if t != cdm.String {
		return cdm.Value{Type: t, Bytes: buffer}
	}
	v := cdm.Value{Type: t, Strings: dynlib.Texts(buffer)}
	s.call("nc_free_string", v.Len(), dynlib.First(buffer))
	return v
}

// put makes a call whose last argument is a value's elements.
func (s *session) put(v cdm.Value, name string, args ...any) {
	if v.Type != cdm.String {
		s.call(name, append(args, dynlib.First(v.Bytes))...)
		return
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	texts := make([]unsafe.Pointer, len(v.Strings))
	for i, text := range v.Strings {
		texts[i] = dynlib.String(text)
		pinner.Pin(texts[i])
	}
	s.call(name, append(args, dynlib.First(texts))...)
}

// A handle is a variable of an open file, or with the ID `global`, a group.
type handle struct{ group, id int32 }

func closeFile(id int32) error { return run(func(s *session) { s.call("nc_close", id) }) }
