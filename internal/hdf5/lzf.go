package hdf5

import (
	"unsafe"

	"github.com/gosz/gosz/internal/dynlib"
)

// LZF is a filter that h5py has built in, so its users have no plugin for it.
const lzfFilter = 32000

// A filterClass is an H5Z_class2_t.
type filterClass struct {
	version, id int32
	_           int32 // whether it has an encoder
	hasDecoder  int32
	name        *byte
	_           [2]uintptr // callbacks for a dataset that is being created
	filter      uintptr
}

// lzfName is a variable because the library keeps the pointer.
var lzfName = []byte("lzf\x00")

func (s *session) registerLZF() {
	if s.err != nil {
		return
	}
	library := s.library
	// A filter replaces the buffer, and returns the new length, or zero on failure.
	filter := func(_, _, _ uintptr, length int, capacity *int, buffer *uintptr) int {
		data, ok := decodeLZF(unsafe.Slice(dynlib.Recast[*byte](*buffer), length))
		if !ok || len(data) == 0 {
			return 0
		}
		memory, err := library.Call("H5resize_memory", *buffer, len(data))
		if err != nil || memory == 0 {
			return 0
		}
		*buffer, *capacity = memory, len(data)
		return copy(unsafe.Slice(dynlib.Recast[*byte](memory), len(data)), data)
	}
	class := filterClass{version: 1, id: lzfFilter, hasDecoder: 1, name: &lzfName[0], filter: dynlib.Callback(filter)}
	s.call("H5Zregister", dynlib.To(&class))
}

// decodeLZF reads items that each start with a byte of three and five bits. If the three are zero, the five count the
// literal bytes that follow, less one. Otherwise the item repeats earlier output: the three bits are its length less
// two, to which another byte adds if all are set, and the five bits and a last byte are its distance less one.
func decodeLZF(src []byte) (dst []byte, ok bool) {
	for len(src) > 0 {
		length, low := int(src[0]>>5), int(src[0]&31)
		src = src[1:]
		if length == 0 {
			if len(src) <= low {
				return nil, false
			}
			dst, src = append(dst, src[:low+1]...), src[low+1:]
			continue
		}
		if length == 7 && len(src) > 0 {
			length, src = length+int(src[0]), src[1:]
		}
		if len(src) == 0 {
			return nil, false
		}
		from := len(dst) - (low<<8 + int(src[0]) + 1)
		if from < 0 {
			return nil, false
		}
		// The copy goes byte by byte, since it may overlap its own output.
		for i := range length + 2 {
			dst = append(dst, dst[from+i])
		}
		src = src[1:]
	}
	return dst, true
}
