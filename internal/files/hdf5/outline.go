package hdf5

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/outline"
)

// Outline describes every link and object, once [File.Datasets] has been called.
func (f *File) Outline() (outline.Outline, error) {
	whole := outline.Outline{Ordered: true}
	for _, n := range f.nodes {
		o := outline.Object{Path: n.link, Traits: map[outline.Trait]string{}}
		switch {
		case n.sameAs != "":
			o.Kind, o.Traits[outline.Target] = outline.HardLink, n.sameAs
		case n.targetFile != "":
			o.Kind, o.Traits[outline.Target] = outline.ExternalLink, fmt.Sprintf("%q in %q", n.target, n.targetFile)
		case n.target != "":
			o.Kind, o.Traits[outline.Target] = outline.SoftLink, n.target
		default:
			if err := run(func(s *session) { f.outlineObject(s, n, &o) }); err != nil {
				return whole, fmt.Errorf("%s: %w", n.link, err)
			}
		}
		whole.Objects = append(whole.Objects, o)
	}
	return whole, nil
}

func (f *File) outlineObject(s *session, n node, o *outline.Object) {
	object := s.open("H5Oopen", f.id, n.link, defaults)
	var properties id
	switch n.kind {
	case groupKind:
		o.Kind, properties = outline.Group, s.open("H5Gget_create_plist", object)
	case typeKind:
		o.Kind, properties = outline.NamedType, s.open("H5Tget_create_plist", object)
		o.Traits[outline.Type] = s.typeText(object)
	default:
		o.Kind, properties, o.Variable = outline.Variable, s.open("H5Dget_create_plist", object), n.dataset.Variable
		stored := s.open("H5Dget_type", object)
		o.Traits[outline.Type] = f.usedTypeText(s, stored)
		o.Traits[outline.Shape] = s.shapeText(s.open("H5Dget_space", object))
		o.Traits[outline.MaxShape] = outline.ShapeText(n.dataset.Most)
		o.Traits[outline.Fill] = f.fillText(s, properties, stored, o.Variable.Fill)
	}
	if n.link == cdm.Root {
		o.Traits[outline.UserBlock] = f.userBlockText(s)
	}
	if comment := s.text("H5Oget_comment", object); comment != "" {
		o.Traits[outline.Comment] = strconv.Quote(comment)
	}
	order := s.order("H5Pget_attr_creation_order", properties)
	names := collect(func() { s.call("H5Aiterate2", object, order, increasing, 0, collectAttribute(), 0) })
	for _, name := range names {
		err := s.try(func(s *session) { o.Attributes = append(o.Attributes, f.outlineAttribute(s, object, name)) })
		if err != nil {
			s.fail(fmt.Errorf("attribute %s: %w", name, err))
		}
	}
}

func (s *session) shapeText(space id) string {
	if s.call("H5Sget_simple_extent_type", space) == nullSpace {
		return "null"
	}
	shape, _ := s.extents(space)
	return outline.ShapeText(shape)
}

// fillText returns nothing for the library's default. The value is nil unless the dataset holds numbers.
func (f *File) fillText(s *session, properties, stored id, value *cdm.Value) string {
	switch status, _ := s.fillSettings(properties); {
	case status == undefinedFill:
		return "undefined"
	case status != userDefined:
		return ""
	}
	p := s.partsOf(stored)
	element := make([]byte, p.size)
	if s.call("H5Pget_fill_value", properties, stored, dynlib.First(element)); s.err != nil {
		return ""
	}
	defer s.reclaim(stored, 1, element)
	flat := f.flatten(s, nil, p, element)
	if value != nil {
		return fmt.Sprintf("%s (bytes %x)", outline.NumbersText(*value), flat)
	}
	return fmt.Sprintf("%q", flat)
}

func (f *File) userBlockText(s *session) string {
	var size int64
	if s.call("H5Pget_userblock", s.open("H5Fget_create_plist", f.id), dynlib.To(&size)); size == 0 {
		return ""
	}
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(f.bytes, 0, size))
	s.fail(err)
	return fmt.Sprintf("%d bytes with the hash %.8x", size, hash.Sum(nil))
}

func (f *File) outlineAttribute(s *session, object id, name string) outline.Attribute {
	attribute := s.open("H5Aopen", object, name, defaults)
	stored, space := s.open("H5Aget_type", attribute), s.open("H5Aget_space", attribute)
	a := outline.Attribute{Name: name, Type: f.usedTypeText(s, stored), Shape: s.shapeText(space)}
	if s.call("H5Tget_class", stored) != enumClass {
		// The library cannot convert every odd kind of number, and the elements stand for those too.
		_ = s.try(func(s *session) { a.Value = f.attribute(s, object, name) })
	}
	p, n := s.partsOf(stored), s.count("H5Sget_simple_extent_npoints", space)
	if n == 0 {
		return a
	}
	data := make([]byte, n*p.size)
	if s.call("H5Aread", attribute, stored, dynlib.First(data)); s.err != nil {
		return a
	}
	defer s.reclaim(stored, n, data)
	var flat []byte
	for element := range slices.Chunk(data, p.size) {
		flat = f.flatten(s, flat, p, element)
		p.walk(element, func(kind partKind, reference []byte) {
			if kind == objectPart {
				link, _ := f.referent(s, kind, reference)
				a.Links = append(a.Links, link)
			}
		})
	}
	a.Elements = string(flat)
	return a
}
