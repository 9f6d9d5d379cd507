package hdf5

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A Copy is a new file that takes all of another's groups, links, types and attributes.
// Its caller decides how each dataset is stored.
type Copy struct {
	source    *File
	id        id
	format    Format
	types     []namedType
	UserBlock int // the bytes at its start that the library leaves to the caller
}

// A namedType is one that is an object of its file, which datasets and attributes share. It need not have a link.
type namedType struct {
	address        uint64 // in the old file
	original, copy id
}

// NewCopy starts a copy, once [File.Datasets] has been called.
func (f *File) NewCopy(name string, format Format) (*Copy, error) {
	c := &Copy{source: f, format: format}
	err := run(func(s *session) {
		root := s.open("H5Gget_create_plist", s.open("H5Gopen2", f.id, "/", defaults))
		creation := s.groupProperties("H5P_CLS_FILE_CREATE_ID", root)
		original := s.open("H5Fget_create_plist", f.id)
		s.call("H5Pget_userblock", original, dynlib.To(&c.UserBlock))
		s.call("H5Pset_userblock", creation, c.UserBlock)

		// A writer of small files may have made the nodes of the trees small.
		var chunkNode, groupNode, groupLeaf int32
		s.call("H5Pget_istore_k", original, dynlib.To(&chunkNode))
		s.call("H5Pget_sym_k", original, dynlib.To(&groupNode), dynlib.To(&groupLeaf))
		if format == Format16 {
			s.call("H5Pset_istore_k", creation, chunkNode)
			s.call("H5Pset_sym_k", creation, groupNode, groupLeaf)
		}

		access := s.open("H5Pcreate", s.predefined("H5P_CLS_FILE_ACCESS_ID"))
		s.call("H5Pset_libver_bounds", access, int(format), s.newestFormat())
		c.id = s.count("H5Fcreate", name, truncate, creation, access)
	})
	return c, err
}

// Close finishes the file.
func (c *Copy) Close() error {
	return run(func(s *session) {
		for _, t := range c.types {
			s.release(t.original)
			s.release(t.copy)
		}
		s.call("H5Fclose", c.id)
	})
}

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
	Drop   func(name string) bool
	Add    cdm.Attribute // of text
	Rename map[string]string
}

// Write makes the whole copy. It calls store for each of [File.Datasets], which must call [Copy.Keep] or
// [Copy.Create]. It fills the indirect ones itself, since their references need every object to exist.
func (c *Copy) Write(ctx context.Context, store func(d *Dataset) (Edit, error)) error {
	edits := map[string]Edit{}
	first, last := c.source.inOrderOfMaking()
	for _, n := range slices.Concat(first, last) {
		var err error
		if n.dataset != nil && n.dataset.Variable.Path != "" {
			edits[n.link], err = store(n.dataset)
		} else {
			err = run(func(s *session) { c.copyNode(ctx, s, n) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", n.link, err)
		}
	}
	if err := run(func(s *session) { c.restoreOrder(s, last) }); err != nil {
		return err
	}
	for _, n := range c.source.nodes {
		err := run(func(s *session) {
			if d := n.dataset; d != nil && d.Indirect && d.Absent == "" {
				c.copyElements(ctx, s, d, s.open("H5Dopen2", c.id, d.link, defaults))
				d.release(s)
			}
			if n.kind != 0 {
				from, to := s.open("H5Oopen", c.source.id, n.link, defaults), s.open("H5Oopen", c.id, n.link, defaults)
				c.copyAttributes(s, from, to, edits[n.link])
			}
		})
		if err != nil {
			return fmt.Errorf("%s: %w", n.link, err)
		}
	}
	return run(func(s *session) {
		// An attribute of one of these can add another to the list.
		for i := 0; i < len(c.types); i++ {
			if t := c.types[i]; c.source.firstLinks[t.address] == "" {
				c.copyAttributes(s, t.original, t.copy, Edit{})
			}
		}
	})
}

func (c *Copy) copyNode(ctx context.Context, s *session, n node) {
	if n.link == cdm.Root {
		return
	}
	switch link := c.linkProperties(s, n.link); {
	case n.sameAs != "":
		s.call("H5Lcreate_hard", c.id, n.sameAs, c.id, n.link, link, defaults)
	case n.targetFile != "":
		s.call("H5Lcreate_external", n.targetFile, n.target, c.id, n.link, link, defaults)
	case n.target != "":
		s.call("H5Lcreate_soft", n.target, c.id, n.link, link, defaults)
	case n.kind == groupKind:
		original := s.open("H5Gget_create_plist", s.open("H5Gopen2", c.source.id, n.link, defaults))
		s.open("H5Gcreate2", c.id, n.link, link, s.groupProperties("H5P_CLS_GROUP_CREATE_ID", original), defaults)
	case n.kind == typeKind:
		s.call("H5Olink", c.typeFor(s, s.open("H5Topen2", c.source.id, n.link, defaults)), c.id, n.link, link, defaults)
	default: // a dataset that only stands for a NetCDF dimension
		c.keep(ctx, s, n.dataset)
	}
}

// linkProperties gives a new link the character set of the old one's name.
func (c *Copy) linkProperties(s *session, link string) id {
	properties := s.open("H5Pcreate", s.predefined("H5P_CLS_LINK_CREATE_ID"))
	s.call("H5Pset_char_encoding", properties, s.linkInfo(c.source.id, link).characterSet)
	return properties
}

// typeFor returns the copy's type for one of the old file. A named type becomes an object when it is first needed,
// and gets its link in its turn, since a dataset may come before its type.
func (c *Copy) typeFor(s *session, original id) id {
	if s.call("H5Tcommitted", original) == 0 {
		return s.open("H5Tcopy", original)
	}
	address := s.address(original, ".")
	if at := slices.IndexFunc(c.types, func(t namedType) bool { return t.address == address }); at >= 0 {
		return c.types[at].copy
	}
	t := s.open("H5Tcopy", original)
	properties := s.objectProperties("H5P_CLS_DATATYPE_CREATE_ID", s.open("H5Tget_create_plist", original))
	s.call("H5Tcommit_anon", c.id, t, properties, defaults)
	s.call("H5Iinc_ref", original)
	if s.call("H5Iinc_ref", t); s.err == nil {
		c.types = append(c.types, namedType{address: address, original: original, copy: t})
	}
	return t
}

// copyAttributes copies an object's comment too.
func (c *Copy) copyAttributes(s *session, from, to id, edit Edit) {
	if comment := s.text("H5Oget_comment", from); comment != "" {
		s.call("H5Oset_comment", to, comment)
	}
	index := s.order("H5Pget_attr_creation_order", s.propertiesOf(from))
	direction := increasing
	if index == byName {
		direction = asStored // Programs that open attributes by number get them in this order.
	}
	for _, name := range s.attributeNames(from, index, direction) {
		if edit.Drop != nil && edit.Drop(name) {
			continue
		}
		newName := cmp.Or(edit.Rename[name], name)
		if err := s.try(func(s *session) { c.copyAttribute(s, from, to, name, newName) }); err != nil {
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

func (c *Copy) copyAttribute(s *session, from, to id, name, newName string) {
	original := s.open("H5Aopen", from, name, defaults)
	stored, space := s.open("H5Aget_type", original), s.open("H5Aget_space", original)
	properties, t := s.open("H5Aget_create_plist", original), s.open("H5Tcopy", stored)
	attribute := s.open("H5Acreate2", to, newName, c.typeFor(s, stored), space, properties, defaults)
	s.visitAttribute(original, t, func(p *parts, data []byte) {
		c.translate(s, p, data)
		s.call("H5Awrite", attribute, t, dynlib.First(data))
	})
}
