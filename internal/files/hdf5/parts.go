package hdf5

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/raw"
)

// A partKind says what the bytes of a part are.
type partKind int

const (
	plainPart    partKind = iota // the value itself
	textPart                     // a pointer to a C string
	sequencePart                 // a sequence
	objectPart                   // a reference to an object
	regionPart                   // a reference to a part of a dataset
	arrayPart                    // elements of one type
	compoundPart                 // members
)

// parts is the structure of a type in memory. Its pointers and references mean nothing in another file.
type parts struct {
	kind         partKind
	offset, size int      // within its compound
	inner        []*parts // the members, or else the one type of the elements
}

func (s *session) partsOf(t id) *parts {
	p := &parts{size: s.count("H5Tget_size", t)}
	is := func(name string) bool { return s.call("H5Tequal", t, s.predefined(name)) != 0 }
	switch class := s.call("H5Tget_class", t); {
	case class == stringClass && s.call("H5Tis_variable_str", t) != 0:
		p.kind = textPart
	case class == sequenceClass:
		p.kind, p.inner = sequencePart, []*parts{s.partsOf(s.open("H5Tget_super", t))}
	case class == arrayClass:
		p.kind, p.inner = arrayPart, []*parts{s.partsOf(s.open("H5Tget_super", t))}
	case class == compoundClass:
		p.kind = compoundPart
		for i := range s.call("H5Tget_nmembers", t) {
			member := s.partsOf(s.open("H5Tget_member_type", t, i))
			member.offset = s.count("H5Tget_member_offset", t, i)
			p.inner = append(p.inner, member)
		}
	case class == referenceClass && is("H5T_STD_REF_OBJ"):
		p.kind = objectPart
	case class == referenceClass && is("H5T_STD_REF_DSETREG"):
		p.kind = regionPart
	case class == referenceClass:
		s.fail(errors.New("it has references of the kind that HDF5 1.12 added, which gosz cannot copy"))
	}
	return p
}

func (p *parts) has(kinds ...partKind) bool {
	hasOne := func(inner *parts) bool { return inner.has(kinds...) }
	return slices.Contains(kinds, p.kind) || slices.ContainsFunc(p.inner, hasOne)
}

func (p *parts) isIndirect() bool { return p.has(textPart, sequencePart, objectPart, regionPart) }

// walk visits an element and then all that it holds.
func (p *parts) walk(element []byte, visit func(kind partKind, data []byte)) {
	visit(p.kind, element)
	switch p.kind {
	case compoundPart:
		for _, member := range p.inner {
			member.walk(element[member.offset:][:member.size], visit)
		}
	case sequencePart, arrayPart:
		if p.kind == sequencePart {
			list := sequenceIn(element)
			element = unsafe.Slice(dynlib.Recast[*byte](list.elements), list.length*p.inner[0].size)
		}
		for inner := range slices.Chunk(element, p.inner[0].size) {
			p.inner[0].walk(inner, visit)
		}
	}
}

// sequenceIn copies, since a compound's member need not be aligned.
func sequenceIn(element []byte) (list sequence) {
	copy(raw.BytesOf(&list), element)
	return list
}

// reclaim frees what the library allocated while it read n elements.
func (s *session) reclaim(t id, n int, data []byte) {
	space := s.open("H5Screate_simple", 1, dynlib.To(&n), 0)
	s.call(s.either("H5Treclaim", "H5Dvlen_reclaim"), t, space, defaults, dynlib.First(data))
}

// referent returns the first link to what a reference leads to, and for a region its selection.
// The link is empty if it leads nowhere.
func (f *File) referent(s *session, kind partKind, reference []byte) (link string, selection id) {
	address := binary.LittleEndian.Uint64(reference)
	if kind == objectPart || address == 0 {
		return f.firstLinks[address], -1
	}
	object := s.open("H5Rdereference2", f.id, defaults, regionRef, dynlib.First(reference))
	return f.firstLinks[s.address(object, ".")], s.open("H5Rget_region", f.id, regionRef, dynlib.First(reference))
}

// flatten appends what an element holds, without its pointers, addresses and padding.
func (f *File) flatten(s *session, flat []byte, p *parts, element []byte) []byte {
	addText := func(text string) { flat = append(append(flat, text...), 0) }
	p.walk(element, func(kind partKind, data []byte) {
		switch kind {
		case plainPart:
			flat = append(flat, data...)
		case textPart:
			addText(dynlib.Text(dynlib.Recast[*byte](binary.LittleEndian.Uint64(data))))
		case sequencePart:
			flat = binary.AppendVarint(flat, int64(sequenceIn(data).length))
		case objectPart, regionPart:
			s.fail(s.try(func(s *session) {
				link, selection := f.referent(s, kind, data)
				if addText(link); selection > 0 {
					flat = s.appendSelection(flat, selection)
				}
			}))
		}
	})
	return flat
}

// appendSelection appends the points of a region, or the corners of its blocks.
func (s *session) appendSelection(flat []byte, selection id) []byte {
	const points, blocks = 1, 2 // values of H5S_sel_type
	var list []uint64
	switch rank := s.call("H5Sget_simple_extent_ndims", selection); s.call("H5Sget_select_type", selection) {
	case points:
		count := s.count("H5Sget_select_elem_npoints", selection)
		list = make([]uint64, count*rank)
		s.call("H5Sget_select_elem_pointlist", selection, 0, count, dynlib.First(list))
	case blocks:
		count := s.count("H5Sget_select_hyper_nblocks", selection)
		list = make([]uint64, 2*count*rank)
		s.call("H5Sget_select_hyper_blocklist", selection, 0, count, dynlib.First(list))
	}
	flat = binary.AppendVarint(flat, int64(s.count("H5Sget_select_npoints", selection)))
	return append(flat, raw.View[byte](list)...)
}
