package hdf5

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// Storage is how a dataset lies in its file.
type Storage struct {
	Shape, Most codec.Shape // as it is, and as it may become; an unlimited axis has −1
	Chunk       codec.Shape // nil unless it has chunks
	Filters     []int
	Size        int  // the bytes that its elements take there
	Elsewhere   bool // whether other datasets or files hold the elements
	Null        bool // whether it has no shape and no elements

	LacksFilter bool     // whether one of its filters is a plug-in that is not installed
	Mapping     []Source // of a virtual dataset
	Absent      string   // a source that is not there, in whose place the library would give fill values

	ElementSize int
	Number      bool   // whether each element is the variable's type of number, and needs no conversion
	BigEndian   bool   // of such a number, or of an element of its own type
	Indirect    bool   // whether elements hold variable-length data or references
	Blank       []byte // an element that was never written; nil if that is undefined

	Own codec.Type // as [File.OwnType] gives it
}

// Len returns the number of elements.
func (s Storage) Len() int {
	if s.Null {
		return 0
	}
	return s.Shape.Len()
}

// IsInOtherFiles reports whether files besides its own hold any of the elements.
func (s Storage) IsInOtherFiles() bool {
	isOutside := func(source Source) bool { return source.File != "." }
	return s.Elsewhere && (s.Mapping == nil || slices.ContainsFunc(s.Mapping, isOutside))
}

// A Dataset is a variable as it is stored, of any type.
type Dataset struct {
	Variable cdm.Variable
	Aliases  []string // the paths of its other hard links
	Storage

	file   *File
	link   string
	object id // while it is open for reading

	fillRefers   bool // whether its fill value has a reference
	pipeline     []step
	chunkOptions int32 // whether chunks at its edges pass the filters by

	address int // of its elements in the file, if they lie there in one run; otherwise zero or less
}

// chunk returns nil for a dataset that has no chunks.
func (s *session) chunk(properties id, rank int) codec.Shape {
	if s.call("H5Pget_layout", properties) != chunked {
		return nil
	}
	chunk := make(codec.Shape, rank)
	s.call("H5Pget_chunk", properties, rank, dynlib.First(chunk))
	return chunk
}

// The values of H5T_order_t.
const littleEndian, bigEndian = 0, 1

func (d *Dataset) describe(s *session, object id) {
	space, stored := s.open("H5Dget_space", object), s.open("H5Dget_type", object)
	properties := s.open("H5Dget_create_plist", object)
	d.Shape, d.Most = s.extents(space)
	d.Null = s.call("H5Sget_simple_extent_type", space) == nullSpace
	d.ElementSize, d.Indirect = s.count("H5Tget_size", stored), s.partsOf(stored).isIndirect()
	d.Size = s.count("H5Dget_storage_size", object)

	layout := s.call("H5Pget_layout", properties)
	d.Elsewhere = layout == virtual || s.call("H5Pget_external_count", properties) > 0
	d.Chunk, d.address = s.chunk(properties, len(d.Shape)), int(s.word("H5Dget_offset", object))
	if d.Chunk != nil {
		s.call("H5Pget_chunk_opts", properties, dynlib.To(&d.chunkOptions))
	}
	d.pipeline = s.pipeline(properties)
	for _, step := range d.pipeline {
		d.Filters, d.LacksFilter = append(d.Filters, step.ID), d.LacksFilter || s.lacks(step)
	}
	if d.Mapping = s.mapping(properties); d.Mapping != nil {
		d.Absent = s.absentSource(s.fileName(object), d.Mapping, 0)
	}
	if class := s.call("H5Tget_class", stored); class == integerClass || class == floatClass {
		e, little := s.element(stored), s.open("H5Tcopy", stored)
		s.call("H5Tset_order", little, 0)
		d.Number = e.IsNumber() && s.call("H5Tequal", little, e.memory) != 0
		d.BigEndian = d.Number && s.call("H5Tget_order", stored) == bigEndian
	}
	if own := s.ownType(stored); own != 0 {
		// The two parts of a complex number could differ in their byte order.
		if order := s.call("H5Tget_order", stored); order == littleEndian || order == bigEndian {
			d.Own, d.BigEndian = own, order == bigEndian
		}
	}
	status, time := s.fillSettings(properties)
	d.fillRefers = status == userDefined && s.partsOf(stored).has(objectPart, regionPart)
	if !d.Indirect && status != undefinedFill && time != neverFill {
		d.Blank = s.fillValue(properties, stored)
	}
}

func (s *session) fillSettings(properties id) (status, time int32) {
	s.call("H5Pfill_value_defined", properties, dynlib.To(&status))
	s.call("H5Pget_fill_time", properties, dynlib.To(&time))
	return status, time
}

// fillValue returns one element of type t.
func (s *session) fillValue(properties, t id) []byte {
	fill := make([]byte, s.count("H5Tget_size", t))
	s.call("H5Pget_fill_value", properties, t, dynlib.First(fill))
	return fill
}

func (d *Dataset) open(s *session) id {
	if d.object == 0 {
		// Callers ask for whole chunks where they can, so the cache need hold few.
		d.object = s.openCached(d.file.id, d.link, min(2*d.Chunk.Len()*d.ElementSize, cacheSize))
	}
	return d.object
}

// Read fills data with the elements of a box, as they are stored. They must not be indirect.
// It is safe for concurrent use.
func (d *Dataset) Read(box codec.Region, data []byte) error {
	if d.readDirectly(box, data) == nil {
		return nil
	}
	return run(func(s *session) {
		object := d.open(s)
		clear(data) // The library may leave out what was never written.
		d.file.read(s, object, s.open("H5Dget_type", object), box, data)
	})
}

// Flatten returns bytes that stand for the elements of a box, of any type. Equal elements give equal bytes in any file.
func (d *Dataset) Flatten(box codec.Region) (flat []byte, err error) {
	err = run(func(s *session) {
		d.visit(s, box, func(_ id, p *parts, data []byte) {
			for element := range slices.Chunk(data, d.ElementSize) {
				flat = d.file.flatten(s, flat, p, element)
			}
		})
	})
	return flat, err
}

// visit lends out the elements of a box, with whatever the library allocated for them.
func (d *Dataset) visit(s *session, box codec.Region, use func(stored id, p *parts, data []byte)) {
	object, n := d.open(s), box.Shape().Len()
	stored, data := s.open("H5Dget_type", object), make([]byte, n*d.ElementSize)
	d.file.read(s, object, stored, box, data)
	if p := s.partsOf(stored); s.err == nil {
		use(stored, p, data)
		s.reclaim(stored, n, data)
	}
}

// Release frees what reading has kept in memory.
func (d *Dataset) Release() error {
	return run(func(s *session) { d.release(s) })
}

func (d *Dataset) release(s *session) {
	if d.object != 0 {
		s.release(d.object)
		d.object = 0
	}
}
