package hdf5

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A dataset is a variable before its dimensions have names.
type dataset struct {
	cdm.Variable
	link        string // its path in the file
	shape, most codec.Shape
	labels      []string   // of its axes
	scales      [][]string // the links of those that are attached to each axis
	isScale     bool
	isBare      bool // whether it is a NetCDF dimension alone, and no variable
}

// links returns the path of every group and dataset, and `wanted` too if it leads to one.
func (f *File) links(s *session, wanted string) []string {
	visit := s.either("H5Lvisit2", "H5Lvisit")
	links := []string{cdm.Root}
	for _, member := range collect(func() { s.call(visit, f.id, byName, increasing, collectMember(), 0) }) {
		// A soft link is left out, since it is another name for something that is listed anyway.
		if kind, link := member[0], member[1:]; kind != softLink {
			links = append(links, link)
		}
	}
	if !slices.Contains(links, wanted) && s.try(func(s *session) { s.open("H5Oopen", f.id, wanted, defaults) }) == nil {
		links = append(links, wanted)
	}
	return links
}

// list fills in the file's contents. What cannot be read is listed with the reason, and harms nothing else.
func (f *File) list(s *session, wanted string) {
	var datasets []*dataset
	for _, link := range f.links(s, wanted) {
		// NetCDF-4 adds this to a variable that has a dimension's name and is not its coordinate.
		group, name := path.Split(link)
		name = strings.TrimPrefix(name, "_nc4_non_coord_")
		d, kind := &dataset{link: link, Variable: cdm.Variable{Path: group + name}}, datasetKind
		err := s.try(func(s *session) {
			object := s.open("H5Oopen", f.id, link, defaults)
			if s.err == nil {
				kind = s.call("H5Iget_type", object)
			}
			switch kind {
			case groupKind:
				attributes := f.withoutBookkeeping(f.attributes(s, object))
				if s.err != nil {
					// An attribute of a newer format can end the listing. This one has no value, so the user is told.
					attributes = append(attributes, cdm.Attribute{Name: join(link, "*")})
				}
				f.contents.Groups = append(f.contents.Groups, cdm.Group{Path: link, Attributes: attributes})
			case datasetKind:
				f.describe(s, object, d)
			}
		})
		if err != nil {
			d.Type, d.Problem = cdm.Other, fmt.Errorf("cannot be read: %w", err)
		}
		if kind == datasetKind {
			datasets = append(datasets, d)
		}
	}
	f.nameDimensions(datasets)
	for _, d := range datasets {
		if !d.isBare {
			f.contents.Variables = append(f.contents.Variables, d.Variable)
			f.linkOf[d.Path] = d.link
		}
	}
}

func (f *File) describe(s *session, object id, d *dataset) {
	space := s.open("H5Dget_space", object)
	d.shape, d.most = s.extents(space)
	e := s.element(s.open("H5Dget_type", object))
	switch {
	case s.call("H5Sget_simple_extent_type", space) == nullSpace:
		d.Problem = errors.New("has no shape and no values")
	case e.Type == cdm.Other:
		d.Problem = fmt.Errorf("holds %s values, which gosz does not read", e.name)
	default:
		d.Type = e.Type
		d.Fill = s.fill(object, e)
		d.Chunk = s.chunk(s.open("H5Dget_create_plist", object), len(d.shape))
	}
	d.NoFill = d.Fill == nil
	all := f.attributes(s, object)
	d.Attributes, d.labels = f.withoutBookkeeping(all), all.Get("DIMENSION_LABELS").Strings
	d.isScale, d.isBare = isScale(all), isBareDimension(all)
	d.scales = make([][]string, len(d.shape))
	// Behind an external link, a reference leads to that other file, whose datasets are not listed.
	if s.call("H5Aexists", object, "DIMENSION_LIST") != 0 && s.fileName(object) == s.fileName(f.id) {
		// h5py reads a dataset whatever has become of its scales.
		err := s.try(func(s *session) { f.findScales(s, object, d.scales) })
		f.beyondNetCDF = f.beyondNetCDF || err != nil
	}
}

// fill returns the fill value that the writer of a dataset of numbers chose, or nil.
func (s *session) fill(object id, e element) *cdm.Value {
	properties := s.open("H5Dget_create_plist", object)
	if status, _ := s.fillSettings(properties); status != userDefined || !e.IsNumber() {
		return nil
	}
	return &cdm.Value{Type: e.Type, Bytes: s.fillValue(properties, e.memory)}
}

// A sequence is an hvl_t.
type sequence struct {
	length   int
	elements uintptr
}

// findScales reads the attribute that lists, for each axis, references to its scales.
func (f *File) findScales(s *session, object id, scales [][]string) {
	attribute := s.open("H5Aopen", object, "DIMENSION_LIST", defaults)
	if s.count("H5Sget_simple_extent_npoints", s.open("H5Aget_space", attribute)) != len(scales) {
		s.fail(errors.New("DIMENSION_LIST does not have an entry for each axis"))
	}
	lists := make([]sequence, len(scales))
	s.call("H5Aread", attribute, s.open("H5Tvlen_create", s.predefined("H5T_STD_REF_OBJ")), dynlib.First(lists))
	for axis, list := range lists {
		for _, reference := range unsafe.Slice(dynlib.Recast[*uint64](list.elements), list.length) {
			scales[axis] = append(scales[axis], f.target(s, object, reference))
		}
		s.call("H5free_memory", list.elements)
	}
}

// target returns the link that a dataset's reference leads to. It keeps each answer, since the library searches the
// whole file for it.
func (f *File) target(s *session, object id, reference uint64) string {
	if link, ok := f.targets[reference]; ok {
		return link
	}
	link := strings.TrimPrefix(s.text("H5Rget_name", object, objectRef, dynlib.To(&reference)), "/")
	if s.err == nil {
		f.targets[reference] = link
	}
	return link
}

func (s *session) fileName(object id) string { return s.text("H5Fget_name", object) }
