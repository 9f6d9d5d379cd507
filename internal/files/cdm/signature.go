package cdm

import "io"

// IsClassic reports whether a file has one of NetCDF's formats that are not HDF5.
func IsClassic(start []byte) bool {
	switch string(start[:min(len(start), 4)]) {
	case "CDF\x01", "CDF\x02", "CDF\x05":
		return true
	}
	return false
}

// IsHDF5 also looks at each power of two from 512 on, since a block of the user's may come first, as MATLAB's does.
func IsHDF5(file io.ReaderAt) bool {
	const signature = "\x89HDF\r\n\x1a\n"
	found := make([]byte, len(signature))
	for at := int64(0); string(found) != signature; at = max(2*at, 512) {
		if n, _ := file.ReadAt(found, at); n < len(found) {
			return false
		}
	}
	return true
}
