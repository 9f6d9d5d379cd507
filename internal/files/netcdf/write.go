package netcdf

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A writer takes the elements of one variable of a new file.
type writer struct {
	file     int32
	variable cdm.Variable
	handle   handle
	index    int // of the next element
}

// Create starts a NetCDF-4 file. The result takes the elements of the first variable, in C order and in whole elements.
// Each of the other variables must have all its elements.
func Create(name string, contents cdm.Contents) (io.WriteCloser, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	w := &writer{variable: contents.Variables[0]}
	if err := run(func(s *session) { s.call("nc_create", name, createNetCDF4, dynlib.To(&w.file)) }); err != nil {
		return nil, err
	}
	err = run(func(s *session) {
		handles := s.define(w.file, contents)
		w.handle = handles[0]
		for i, v := range contents.Variables {
			if h := handles[i]; v.Len() > 0 {
				corner := cdm.Corner(codec.Whole(v.Shape()))
				s.put(v.Value, "nc_put_vara", h.group, h.id, dynlib.First(corner), dynlib.First(v.Shape()))
			}
		}
	})
	if err != nil {
		_ = w.Close() // The first failure says more.
		return nil, err
	}
	return w, nil
}

// CreateEmpty writes a NetCDF-4 file that has all but the variables' elements, and returns the name that each of the
// variables has there.
func CreateEmpty(name string, contents cdm.Contents) (names []string, err error) {
	if name, err = filepath.Abs(name); err != nil {
		return nil, err
	}
	var file int32
	if err := run(func(s *session) { s.call("nc_create", name, createNetCDF4, dynlib.To(&file)) }); err != nil {
		return nil, err
	}
	err = run(func(s *session) {
		for _, h := range s.define(file, contents) {
			names = append(names, s.name("nc_inq_varname", h.group, h.id))
		}
	})
	return names, cmp.Or(err, closeFile(file))
}

func (w *writer) Write(data []byte) (int, error) {
	n := len(data) / w.variable.Type.Size()
	if n*w.variable.Type.Size() != len(data) || w.index+n > w.variable.Shape().Len() {
		return 0, errors.New("the data is not whole elements of the variable")
	}
	err := run(func(s *session) {
		for box, part := range w.variable.Boxes(data, w.index) {
			s.moveBox("nc_put_vara", w.handle, box, part)
		}
	})
	if err != nil {
		return 0, err
	}
	w.index += n
	return len(data), nil
}

func (w *writer) Close() error { return closeFile(w.file) }
