package netcdf

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A file is a [cdm.File].
type file struct {
	id         int32
	contents   cdm.Contents
	handles    map[string]handle       // by a variable's path
	dimensions map[int32]cdm.Dimension // by ID, which is unique in the file
	datasets   map[string]cdm.Variable // by a variable's path
}

// Open lists a local file's contents. For a NetCDF-4 file, datasets are its variables as libhdf5 sees them.
// They give the chunks, and two things that libnetcdf hides: how much of a variable was written, and a fill value with
// no attribute.
func Open(name string, datasets []cdm.Variable) (cdm.File, error) {
	// The library would take a name such as https://host/x for an address. An absolute path is never one.
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	f := &file{
		handles: map[string]handle{}, dimensions: map[int32]cdm.Dimension{}, datasets: map[string]cdm.Variable{},
	}
	for _, dataset := range datasets {
		f.datasets[dataset.Path] = dataset
	}
	if err := run(func(s *session) { s.call("nc_open", name, 0, dynlib.To(&f.id)) }); err != nil {
		return nil, err
	}
	err = run(func(s *session) {
		f.walk(s, f.id, cdm.Root)
		f.checkSize(s, name)
	})
	if err != nil {
		_ = f.Close() // The first failure says more.
		return nil, err
	}
	return f, nil
}

func (f *file) Contents() cdm.Contents { return f.contents }

func (f *file) Close() error { return closeFile(f.id) }

func (f *file) walk(s *session, group int32, groupPath string) {
	attributes := s.attributes(handle{group, global})
	f.contents.Groups = append(f.contents.Groups, cdm.Group{Path: groupPath, Attributes: attributes})
	f.addDimensions(s, group, groupPath)
	for _, id := range s.ids("nc_inq_varids", group) {
		f.addVariable(s, handle{group, id}, groupPath)
	}
	for _, child := range s.ids("nc_inq_grps", group) {
		f.walk(s, child, path.Join(groupPath, s.name("nc_inq_grpname", child)))
	}
}

func (f *file) addDimensions(s *session, group int32, groupPath string) {
	const withoutParents = 0
	var count int32
	s.call("nc_inq_dimids", group, dynlib.To(&count), 0, withoutParents)
	ids := make([]int32, count)
	s.call("nc_inq_dimids", group, dynlib.To(&count), dynlib.First(ids), withoutParents)
	unlimitedIDs := s.ids("nc_inq_unlimdims", group)
	for _, id := range ids {
		d := cdm.Dimension{Group: groupPath, Unlimited: slices.Contains(unlimitedIDs, id)}
		d.Name = s.name("nc_inq_dimname", group, id)
		s.call("nc_inq_dimlen", group, id, dynlib.To(&d.Len))
		f.dimensions[id] = d
		f.contents.Dimensions = append(f.contents.Dimensions, d)
	}
}

func (f *file) addVariable(s *session, h handle, groupPath string) {
	v := cdm.Variable{Path: path.Join(groupPath, s.name("nc_inq_varname", h.group, h.id)), Attributes: s.attributes(h)}
	var rank, noFill int32
	ids := make([]int32, maxDims)
	s.call("nc_inq_var", h.group, h.id, 0, dynlib.To(&v.Type), dynlib.To(&rank), dynlib.First(ids), 0)
	for _, id := range ids[:rank] {
		d, ok := f.dimensions[id]
		if !ok {
			// The library lets a variable use a dimension of a group that is not above it, and not yet walked.
			d = cdm.Dimension{Name: s.name("nc_inq_dimname", h.group, id), Group: groupPath}
			s.call("nc_inq_dimlen", h.group, id, dynlib.To(&d.Len))
		}
		v.Dimensions = append(v.Dimensions, d)
	}
	s.call("nc_inq_var_fill", h.group, h.id, dynlib.To(&noFill), 0)
	v.NoFill, v.Chunk = noFill != 0, f.datasets[v.Path].Chunk
	if own := f.datasets[v.Path].Fill; own != nil && own.Type == v.Type && !bytes.Equal(own.Bytes, fillOf(v)) {
		v.Fill = own
	}
	f.contents.Variables = append(f.contents.Variables, v)
	f.handles[v.Path] = h
}

// attributes gives those whose type the file defines no elements.
func (s *session) attributes(h handle) (all cdm.Attributes) {
	var count int32
	s.call("nc_inq_varnatts", h.group, h.id, dynlib.To(&count))
	for i := range count {
		var t cdm.Type
		var n int
		a := cdm.Attribute{Name: s.name("nc_inq_attname", h.group, h.id, i)}
		s.call("nc_inq_att", h.group, h.id, a.Name, dynlib.To(&t), dynlib.To(&n))
		if t.Size() > 0 {
			buffer := make([]byte, n*t.Size())
			s.call("nc_get_att", h.group, h.id, a.Name, dynlib.First(buffer))
			a.Value = s.value(t, buffer)
		}
		all = append(all, a)
	}
	return all
}

func (f *file) Read(v cdm.Variable, box codec.Region, data []byte) error {
	return run(func(s *session) { f.read(s, v, box, data) })
}

func (f *file) Load(v cdm.Variable) (value cdm.Value, err error) {
	buffer := make([]byte, v.Shape().Len()*v.Type.Size())
	err = run(func(s *session) {
		f.read(s, v, codec.Whole(v.Shape()), buffer)
		value = s.value(v.Type, buffer)
	})
	return value, err
}

// read never asks the library for more of a variable than was written. A variable can be shorter than its unlimited
// dimension, and the library puts the fill values for the rest at the end of the buffer, whichever axis they belong to.
func (f *file) read(s *session, v cdm.Variable, box codec.Region, data []byte) {
	h, written := f.handles[v.Path], box
	if extents := f.datasets[v.Path].Shape(); len(extents) == len(box) {
		written = box.Within(codec.Whole(extents))
	}
	read := func(box codec.Region, data []byte) { s.moveBox("nc_get_vara", h, box, data) }
	if slices.Equal(written, box) {
		cdm.ReadInParts(box, v.Chunk, data, read)
		return
	}
	size := v.Type.Size()
	part := make([]byte, written.Shape().Len()*size)
	cdm.ReadInParts(written, v.Chunk, part, read)
	fill := fillOf(v)
	for element := range slices.Chunk(data, size) {
		copy(element, fill)
	}
	raw.Scatter(data, part, size, codec.Whole(written.Shape()).Runs(box.Shape()))
}

// fillOf returns the bytes of a point that was never written. A string's are a null pointer.
func fillOf(v cdm.Variable) []byte {
	declared := v.Attributes.Get("_FillValue").Cast(v.Type)
	switch {
	case v.Fill != nil:
		return v.Fill.Bytes
	case declared.Len() == 1 && v.Type != cdm.String:
		return declared.Bytes
	}
	return v.Type.DefaultFill().Bytes
}

// moveBox reads or writes a box.
func (s *session) moveBox(function string, h handle, box codec.Region, data []byte) {
	if len(data) > 0 {
		s.call(function, h.group, h.id, dynlib.First(cdm.Corner(box)), dynlib.First(box.Shape()), dynlib.First(data))
	}
}
