package hdf5

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

var collectAttribute = sync.OnceValue(func() uintptr {
	return dynlib.Callback(func(_ uintptr, name *byte, _, _ uintptr) uintptr {
		collected = append(collected, dynlib.Text(name))
		return 0
	})
})

// attributeNames lists an object's attributes by one of its indexes.
func (s *session) attributeNames(object id, index, direction int) []string {
	return collect(func() { s.call("H5Aiterate2", object, index, direction, 0, collectAttribute(), 0) })
}

// attributes returns an object's attributes. One that cannot be read, or that NetCDF has no type for, has no value.
func (f *File) attributes(s *session, object id) (all cdm.Attributes) {
	for _, name := range s.attributeNames(object, byName, increasing) {
		var value cdm.Value
		if err := s.try(func(s *session) { value = f.attribute(s, object, name) }); err != nil {
			value = cdm.Value{}
		}
		all = append(all, cdm.Attribute{Name: name, Value: value})
	}
	return all
}

func (f *File) attribute(s *session, object id, name string) cdm.Value {
	attribute := s.open("H5Aopen", object, name, defaults)
	space := s.open("H5Aget_space", attribute)
	shape, _ := s.extents(space)
	f.beyondNetCDF = f.beyondNetCDF || len(shape) > 1
	e := s.element(s.open("H5Aget_type", attribute))
	if e.Type == cdm.Other {
		return cdm.Value{}
	}
	n := s.count("H5Sget_simple_extent_npoints", space)
	value := s.get(e, n, func(buffer unsafe.Pointer) { s.call("H5Aread", attribute, e.memory, buffer) })
	// NetCDF writes its characters as one string of a fixed length. Characters also survive JSON in any encoding.
	if e.Type == cdm.String && n <= 1 && (!e.pointer || !utf8.ValidString(value.Text())) {
		return cdm.Text(value.Text())
	}
	return value
}

// visitAttribute lends out an open attribute's elements as type t, with whatever the library allocated for them.
func (s *session) visitAttribute(attribute, t id, use func(p *parts, data []byte)) {
	p, n := s.partsOf(t), s.count("H5Sget_simple_extent_npoints", s.open("H5Aget_space", attribute))
	if n == 0 {
		return
	}
	data := make([]byte, n*p.size)
	if s.call("H5Aread", attribute, t, dynlib.First(data)); s.err == nil {
		use(p, data)
		s.reclaim(t, n, data)
	}
}

// netCDFMarks are the attributes that only a writer of NetCDF-4 leaves.
var netCDFMarks = []string{"_NCProperties", "_nc3_strict", "_Netcdf4Dimid", "_Netcdf4Coordinates"}

// withoutBookkeeping drops the attributes that tell how the file is laid out, and nothing about its data.
func (f *File) withoutBookkeeping(all cdm.Attributes) cdm.Attributes {
	isMark := func(a cdm.Attribute) bool { return slices.Contains(netCDFMarks, a.Name) }
	f.markedNetCDF = f.markedNetCDF || slices.ContainsFunc(all, isMark) || isBareDimension(all)
	if isScale(all) {
		all = all.Without("CLASS", "NAME")
	}
	return all.Without(netCDFMarks...).Without("DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST")
}

func isScale(all cdm.Attributes) bool { return all.Get("CLASS").Text() == "DIMENSION_SCALE" }

// isBareDimension reports whether a dataset only stands for a NetCDF dimension that has no coordinate variable.
func isBareDimension(all cdm.Attributes) bool {
	return strings.HasPrefix(all.Get("NAME").Text(), "This is a netCDF dimension but not a netCDF variable")
}
