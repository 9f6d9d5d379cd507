package hdf5

import (
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

// OwnType returns the element type of a dataset of 16-bit floats or of complex numbers, which NetCDF's data model
// lacks. For any other dataset it returns zero.
func (f *File) OwnType(v cdm.Variable) (t codec.Type, err error) {
	err = run(func(s *session) { t = s.ownType(s.open("H5Dget_type", f.dataset(s, v))) })
	return t, err
}

func (s *session) ownType(stored id) codec.Type {
	const nativeComplex = 11 // a value of H5T_class_t
	size := s.count("H5Tget_size", stored)
	switch class := s.call("H5Tget_class", stored); {
	case class == floatClass && size == 2:
		byBias := map[int]codec.Type{15: codec.Float16, 127: codec.BFloat16}
		return byBias[s.count("H5Tget_ebias", stored)]
	case class == nativeComplex || class == compoundClass && s.isPair(stored, size):
		bySize := map[int]codec.Type{8: codec.Complex64, 16: codec.Complex128}
		return bySize[size]
	}
	return 0
}

// isPair reports whether a compound is a real and then an imaginary part, under the names that h5py, netCDF4-python,
// MATLAB and Octave give them.
func (s *session) isPair(stored id, size int) bool {
	if s.call("H5Tget_nmembers", stored) != 2 {
		return false
	}
	for i, names := range [2][]string{{"r", "re", "real"}, {"i", "im", "imag"}} {
		member := s.open("H5Tget_member_type", stored, i)
		isHalf := s.call("H5Tget_class", member) == floatClass && 2*s.count("H5Tget_size", member) == size
		isNamed := slices.Contains(names, strings.ToLower(s.ownedText("H5Tget_member_name", stored, i)))
		if !isHalf || !isNamed || 2*s.count("H5Tget_member_offset", stored, i) != i*size {
			return false
		}
	}
	return true
}

// ReadOwn is [File.Read] for a dataset that has a [File.OwnType]. The elements keep their bits, but for the byte order.
func (f *File) ReadOwn(v cdm.Variable, box codec.Region, data []byte) error {
	return run(func(s *session) {
		object := f.dataset(s, v)
		f.read(s, object, s.littleEndianType(object), box, data)
	})
}

// OwnFill returns the fill value that a dataset with a [File.OwnType] was given, as [File.ReadOwn] would, or else nil.
func (f *File) OwnFill(v cdm.Variable) (fill []byte, err error) {
	err = run(func(s *session) {
		object := f.dataset(s, v)
		properties, memory := s.open("H5Dget_create_plist", object), s.littleEndianType(object)
		if status, _ := s.fillSettings(properties); status == userDefined {
			fill = s.fillValue(properties, memory)
		}
	})
	return fill, err
}

func (s *session) littleEndianType(dataset id) id {
	memory := s.open("H5Tcopy", s.open("H5Dget_type", dataset))
	s.call("H5Tset_order", memory, littleEndian)
	return memory
}
