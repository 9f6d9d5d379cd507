package hdf5

import (
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/filter"
)

// The IDs of filters.
const (
	DeflateFilter  = 1
	ShuffleFilter  = 2
	ChecksumFilter = 3
	GoszFilter     = filter.ID
	lzfFilter      = 32000 // h5py has it built in, so its users have no plugin for it
)

// A Filter is one step of a dataset's pipeline.
type Filter struct {
	ID         int
	Parameters []uint32
}

// A filterClass is an H5Z_class2_t.
type filterClass struct {
	version, id            int32
	hasEncoder, hasDecoder int32
	name                   *byte
	_                      [2]uintptr // callbacks for a dataset that is being created
	filter                 uintptr
}

// These are variables because the library keeps the pointers. It stores a filter's name with each dataset, and quotes
// it to a reader who lacks the filter.
var lzfName, goszName = []byte("lzf\x00"), []byte("gosz: install its HDF5 plug-in\x00")

// filterFailure is why a filter of ours last failed, which the library does not pass on. Only its thread uses it.
var filterFailure error

// register gives the library a filter that only decodes. Chunks are encoded beforehand, and written directly.
func (s *session) register(id int32, name []byte, decode func(stored []byte, parameters []uint32) ([]byte, error)) {
	if s.err != nil {
		return
	}
	const reverse = 0x100 // H5Z_FLAG_REVERSE
	library := s.library
	// A filter replaces the buffer, and returns the new length, or zero on failure.
	callback := func(flags uintptr, count int, parameters *uint32, length int, capacity *int, buffer *uintptr) int {
		if flags&reverse == 0 {
			return 0
		}
		data, err := decode(unsafe.Slice(dynlib.Recast[*byte](*buffer), length), unsafe.Slice(parameters, count))
		filterFailure = err
		if err != nil || len(data) == 0 {
			return 0
		}
		memory, err := library.Call("H5resize_memory", *buffer, len(data))
		if err != nil || memory == 0 {
			return 0
		}
		*buffer, *capacity = memory, len(data)
		return copy(unsafe.Slice(dynlib.Recast[*byte](memory), len(data)), data)
	}
	class := filterClass{
		version: 1, id: id, hasEncoder: 1, hasDecoder: 1, name: &name[0], filter: dynlib.Callback(callback),
	}
	s.call("H5Zregister", dynlib.To(&class))
}

func decodeGosz(stored []byte, parameters []uint32) ([]byte, error) {
	return filter.Decode(parameters, stored, nil, gosz.WithDevice(gosz.CPU()))
}
