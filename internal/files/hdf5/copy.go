package hdf5

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A Format is the oldest release of libhdf5 that must open a file.
type Format int

// The formats, as values of H5F_libver_t.
const (
	Format18  Format = 1 // what libnetcdf writes, and every other implementation reads
	Format110 Format = 2 // indexes a dataset's chunks in a few bytes, where the other takes kilobytes
)

// A Copy is a new file that takes all of another's groups, links, types and attributes.
// Its caller decides how each dataset is stored.
type Copy struct {
	source    *File
	id        id
	UserBlock int // the bytes at its start that the library leaves to the caller
}

// NewCopy starts a copy, once [File.Datasets] has been called.
func (f *File) NewCopy(name string, format Format) (*Copy, error) {
	c := &Copy{source: f}
	err := run(func(s *session) {
		root := s.open("H5Gget_create_plist", s.open("H5Gopen2", f.id, "/", defaults))
		creation := s.groupProperties("H5P_CLS_FILE_CREATE_ID", root)
		s.call("H5Pget_userblock", s.open("H5Fget_create_plist", f.id), dynlib.To(&c.UserBlock))
		s.call("H5Pset_userblock", creation, c.UserBlock)

		var oldest, latest int32
		access := s.open("H5Pcreate", s.predefined("H5P_CLS_FILE_ACCESS_ID"))
		s.call("H5Pget_libver_bounds", access, dynlib.To(&oldest), dynlib.To(&latest))
		s.call("H5Pset_libver_bounds", access, int(format), latest)
		c.id = s.count("H5Fcreate", name, truncate, creation, access)
	})
	return c, err
}

// Close finishes the file.
func (c *Copy) Close() error { return run(func(s *session) { s.call("H5Fclose", c.id) }) }

// Past a few links or attributes, the library would give an object a heap and two trees, which take kilobytes.
const mostInHeader, leastInHeap = 128, 96

// objectProperties starts the properties of a new object from those of its original. A copy of all of them would
// bring addresses in the old file, and the names of outside files that writing would overwrite.
func (s *session) objectProperties(class string, original id) id {
	var order int32
	properties := s.open("H5Pcreate", s.predefined(class))
	s.call("H5Pget_attr_creation_order", original, dynlib.To(&order))
	s.call("H5Pset_attr_creation_order", properties, order)
	s.call("H5Pset_attr_phase_change", properties, mostInHeader, leastInHeap)
	s.call("H5Pset_obj_track_times", properties, 0)
	return properties
}

func (s *session) groupProperties(class string, original id) id {
	var order int32
	properties := s.objectProperties(class, original)
	s.call("H5Pget_link_creation_order", original, dynlib.To(&order))
	s.call("H5Pset_link_creation_order", properties, order)
	s.call("H5Pset_link_phase_change", properties, mostInHeader, leastInHeap)
	return properties
}

// An Edit changes a dataset's attributes. The zero Edit changes nothing.
type Edit struct {
	Drop func(name string) bool
	Add  cdm.Attribute // of text
}

// Write makes the whole copy. It calls store for each of [File.Datasets], which must call [Copy.Keep] or
// [Copy.Create]. It fills the indirect ones itself, since their references need every object to exist.
func (c *Copy) Write(store func(d *Dataset) (Edit, error)) error {
	edits := map[string]Edit{}
	for _, n := range c.source.nodes {
		var err error
		if n.dataset != nil && n.dataset.Variable.Path != "" {
			edits[n.link], err = store(n.dataset)
		} else {
			err = run(func(s *session) { c.copyNode(s, n) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", n.link, err)
		}
	}
	for _, n := range c.source.nodes {
		err := run(func(s *session) {
			if n.dataset != nil && n.dataset.Indirect {
				c.copyIndirect(s, n.dataset)
			}
			if n.kind != 0 {
				c.copyAttributes(s, n, edits[n.link])
			}
		})
		if err != nil {
			return fmt.Errorf("%s: %w", n.link, err)
		}
	}
	return nil
}

func (c *Copy) copyNode(s *session, n node) {
	switch {
	case n.link == cdm.Root:
	case n.sameAs != "":
		s.call("H5Lcreate_hard", c.id, n.sameAs, c.id, n.link, defaults, defaults)
	case n.targetFile != "":
		s.call("H5Lcreate_external", n.targetFile, n.target, c.id, n.link, defaults, defaults)
	case n.target != "":
		s.call("H5Lcreate_soft", n.target, c.id, n.link, defaults, defaults)
	case n.kind == groupKind:
		original := s.open("H5Gget_create_plist", s.open("H5Gopen2", c.source.id, n.link, defaults))
		s.open("H5Gcreate2", c.id, n.link, defaults, s.groupProperties("H5P_CLS_GROUP_CREATE_ID", original), defaults)
	default: // a named type, or a dataset that only stands for a NetCDF dimension
		c.keep(s, n.link)
	}
}

// Keep copies a dataset's chunks as they are. It must be neither indirect nor stored elsewhere.
func (c *Copy) Keep(d *Dataset) error { return run(func(s *session) { c.keep(s, d.link) }) }

func (c *Copy) keep(s *session, link string) {
	const withoutAttributes = 0x10 // H5O_COPY_WITHOUT_ATTR_FLAG
	options := s.open("H5Pcreate", s.predefined("H5P_CLS_OBJECT_COPY_ID"))
	s.call("H5Pset_copy_object", options, withoutAttributes)
	s.call("H5Ocopy", c.source.id, link, c.id, link, options, defaults)
}

// translate makes the references in elements lead to the copy's objects.
func (c *Copy) translate(s *session, p *parts, data []byte) {
	if !p.has(objectPart, regionPart) {
		return
	}
	types := map[partKind]int{objectPart: objectRef, regionPart: regionRef}
	for element := range slices.Chunk(data, p.size) {
		p.walk(element, func(kind partKind, reference []byte) {
			referenceType, isReference := types[kind]
			if !isReference {
				return
			}
			s.fail(s.try(func(s *session) {
				link, selection := c.source.referent(s, kind, reference)
				clear(reference)
				if link != "" {
					s.call("H5Rcreate", dynlib.First(reference), c.id, link, referenceType, selection)
				}
			}))
		})
	}
}

// indirectRun is how many indirect elements are in memory at a time.
const indirectRun = 1 << 12

func (c *Copy) copyIndirect(s *session, d *Dataset) {
	defer d.release(s)
	if d.Null {
		return
	}
	object := s.open("H5Dopen2", c.id, d.link, defaults)
	for box := range cdm.Tiles(codec.Whole(d.Shape), cdm.Grow(d.Shape, nil, indirectRun)) {
		s.fail(s.try(func(s *session) {
			d.visit(s, box, func(stored id, p *parts, data []byte) {
				c.translate(s, p, data)
				s.transfer("H5Dwrite", object, stored, box, dynlib.First(data))
			})
		}))
		if s.err != nil {
			return
		}
	}
}

func (c *Copy) copyAttributes(s *session, n node, edit Edit) {
	from, to := s.open("H5Oopen", c.source.id, n.link, defaults), s.open("H5Oopen", c.id, n.link, defaults)
	getters := map[int]string{
		groupKind: "H5Gget_create_plist", datasetKind: "H5Dget_create_plist", typeKind: "H5Tget_create_plist",
	}
	order := s.order("H5Pget_attr_creation_order", s.open(getters[n.kind], from))
	for _, name := range collect(func() { s.call("H5Aiterate2", from, order, increasing, 0, collectAttribute(), 0) }) {
		if edit.Drop != nil && edit.Drop(name) {
			continue
		}
		if err := s.try(func(s *session) { c.copyAttribute(s, from, to, name) }); err != nil {
			s.fail(fmt.Errorf("attribute %s: %w", name, err))
		}
	}
	if text := edit.Add.Bytes; len(text) > 0 {
		const scalar = 0 // H5S_SCALAR
		t := s.open("H5Tcopy", s.predefined("H5T_C_S1"))
		s.call("H5Tset_size", t, len(text))
		attribute := s.open("H5Acreate2", to, edit.Add.Name, t, s.open("H5Screate", scalar), defaults, defaults)
		s.call("H5Awrite", attribute, t, dynlib.First(text))
	}
}

func (c *Copy) copyAttribute(s *session, from, to id, name string) {
	original := s.open("H5Aopen", from, name, defaults)
	t, space := s.open("H5Tcopy", s.open("H5Aget_type", original)), s.open("H5Aget_space", original)
	attribute := s.open("H5Acreate2", to, name, t, space, defaults, defaults)
	p, n := s.partsOf(t), s.count("H5Sget_simple_extent_npoints", space)
	if n == 0 {
		return
	}
	data := make([]byte, n*p.size)
	s.call("H5Aread", original, t, dynlib.First(data))
	c.translate(s, p, data)
	s.call("H5Awrite", attribute, t, dynlib.First(data))
	s.reclaim(t, n, data)
}
