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
	properties := s.propertiesOf(object)
	switch n.kind {
	case groupKind:
		o.Kind = outline.Group
	case typeKind:
		o.Kind, o.Traits[outline.Type] = outline.NamedType, s.typeText(object)
	default:
		o.Kind, o.Variable = outline.Variable, n.dataset.Variable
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
	for _, name := range s.attributeNames(object, order, increasing) {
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
	p, element := s.partsOf(stored), s.fillValue(properties, stored)
	if s.err != nil {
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
	var flat []byte
	s.visitAttribute(attribute, stored, func(p *parts, data []byte) {
		for element := range slices.Chunk(data, p.size) {
			flat = f.flatten(s, flat, p, element)
			p.walk(element, func(kind partKind, reference []byte) {
				if kind == objectPart {
					link, _ := f.referent(s, kind, reference)
					a.Links = append(a.Links, link)
				}
			})
		}
	})
	a.Elements = string(flat)
	return a
}
