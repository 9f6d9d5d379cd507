package hdf5

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
)

// The values of H5T_class_t that have a part to play here.
const (
	integerClass   = 0
	floatClass     = 1
	stringClass    = 3
	compoundClass  = 6
	referenceClass = 7
	enumClass      = 8
	sequenceClass  = 9
	arrayClass     = 10
)

var classNames = []string{
	"integer", "float", "time", "string", "bit field", "opaque", "compound", "reference", "enum", "variable-length",
	"array", "complex",
}

// An element says how to read a stored type.
type element struct {
	cdm.Type        // Other if it cannot be read
	name     string // of a type that cannot be read
	memory   id     // the type to ask the library for
	size     int    // of that type
	pointer  bool   // whether it is a string that the library allocates
}

func (s *session) element(stored id) element {
	class, size := s.call("H5Tget_class", stored), s.count("H5Tget_size", stored)
	switch {
	case class == floatClass && size <= 4: // A float32 holds any float16 exactly.
		return element{Type: cdm.Float, memory: s.predefined("H5T_IEEE_F32LE"), size: 4}
	case class == floatClass && size <= 8:
		return element{Type: cdm.Double, memory: s.predefined("H5T_IEEE_F64LE"), size: 8}
	case class == floatClass:
		return element{name: fmt.Sprint("float", 8*size)}
	case class == integerClass || class == enumClass: // h5py stores a bool as an enum.
		const smallest = 1 // H5T_DIR_ASCEND
		memory := s.open("H5Tget_native_type", stored, smallest)
		size, signed := s.count("H5Tget_size", memory), s.call("H5Tget_sign", memory) != 0
		return element{Type: cdm.Integer(size, signed), name: classNames[class], memory: memory, size: size}
	case class == stringClass:
		return element{Type: cdm.String, memory: stored, size: size, pointer: s.call("H5Tis_variable_str", stored) != 0}
	case class < len(classNames):
		return element{name: classNames[class]}
	}
	return element{name: "unknown"}
}

// get returns n elements, which read puts in a buffer.
func (s *session) get(e element, n int, read func(buffer unsafe.Pointer)) cdm.Value {
	buffer := make([]byte, n*e.size)
	if n > 0 {
		read(dynlib.First(buffer))
	}
	v := cdm.Value{Type: e.Type}
	switch {
	case e.Type != cdm.String:
		v.Bytes = buffer
	case e.pointer:
		v.Strings = dynlib.Texts(buffer)
		for _, pointer := range raw.View[uint64](buffer) {
			s.call("H5free_memory", uintptr(pointer))
		}
	default:
		for text := range slices.Chunk(buffer, max(e.size, 1)) {
			v.Strings = append(v.Strings, string(bytes.TrimRight(text, "\x00")))
		}
	}
	return v
}

// extents returns a dataspace's shape, and the most that it can grow to.
func (s *session) extents(space id) (shape, most codec.Shape) {
	rank := s.call("H5Sget_simple_extent_ndims", space)
	shape, most = make(codec.Shape, rank), make(codec.Shape, rank)
	s.call("H5Sget_simple_extent_dims", space, dynlib.First(shape), dynlib.First(most))
	return shape, most
}
