package hdf5

import (
	"os"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
)

// A Scratch is a dataset of floats in a file that lives in memory. It has no cache, so each call runs its filter.
type Scratch struct{ object, element id }

// NewScratch makes a dataset of Float32 or Float64 values.
func NewScratch(t codec.Type, shape, chunk codec.Shape, filter Filter) (*Scratch, error) {
	const name, mandatory = "values", 0
	d := new(Scratch)
	err := run(func(s *session) {
		d.element = s.predefined("H5T_IEEE_F32LE")
		if t == codec.Float64 {
			d.element = s.predefined("H5T_IEEE_F64LE")
		}
		file := s.fileInMemory()

		properties, words := s.open("H5Pcreate", s.predefined("H5P_CLS_DATASET_CREATE_ID")), filter.Parameters
		s.call("H5Pset_chunk", properties, len(chunk), dynlib.First(chunk))
		s.call("H5Pset_filter", properties, filter.ID, mandatory, len(words), dynlib.First(words))
		space := s.open("H5Screate_simple", len(shape), dynlib.First(shape), 0)
		s.call("H5Dclose", s.count("H5Dcreate2", file, name, d.element, space, defaults, properties, defaults))
		d.object = s.openCached(file, name, 0)
	})
	return d, err
}

// fileInMemory returns a new file, which lasts as long as the session or any of its objects.
func (s *session) fileInMemory() id {
	const growth, noBackingStore = 1 << 20, 0
	access := s.open("H5Pcreate", s.predefined("H5P_CLS_FILE_ACCESS_ID"))
	s.call("H5Pset_fapl_core", access, growth, noBackingStore)
	// The library would first read any file that has the name, and none can have this one.
	return s.open("H5Fcreate", os.DevNull+"/scratch", truncate, defaults, access)
}

// everything is H5S_ALL.
const everything id = 0

// Write stores all the values, and returns the bytes that the filter made of them.
func (d *Scratch) Write(data []byte) (size int, err error) {
	err = run(func(s *session) {
		s.call("H5Dwrite", d.object, d.element, everything, everything, defaults, dynlib.First(data))
		size = s.count("H5Dget_storage_size", d.object)
	})
	return size, err
}

// Read decodes all the values.
func (d *Scratch) Read(data []byte) error {
	return run(func(s *session) {
		s.call("H5Dread", d.object, d.element, everything, everything, defaults, dynlib.First(data))
	})
}

// Close frees the dataset, and with it the file.
func (d *Scratch) Close() error { return run(func(s *session) { s.call("H5Dclose", d.object) }) }
