package hdf5

import "errors"

func unfilterLZF(stored []byte, _ []uint32) ([]byte, error) {
	data, ok := decodeLZF(stored)
	if !ok {
		return nil, errors.New("a chunk's LZF data is damaged")
	}
	return data, nil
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
