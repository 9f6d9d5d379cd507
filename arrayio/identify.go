package arrayio

import (
	"bytes"
	"io"
)

// unreadable maps the signatures of other formats to their names, so that none passes for raw values.
var unreadable = map[string]string{
	"\x89gsz\x01":             "a gosz archive",
	"\x89gsz\x02":             "a gosz archive",
	"\xe7fr\xd4\x01":          "a gosz frame",
	"\xe7fr\xd4\x02":          "a gosz frame",
	"PK\x03\x04":              "a zip or .npz archive",
	"\x1f\x8b\x08\x00":        "gzip data",
	"\x1f\x8b\x08\x08":        "gzip data",
	"\x28\xb5\x2f\xfd":        "zstd data",
	"\xfd7zXZ\x00":            "xz data",
	"BZh91AY":                 "bzip2 data",
	"GRIB":                    "a GRIB file",
	"SIMPLE  =":               "a FITS file",
	"\x0e\x03\x13\x01":        "an HDF4 file",
	"II*\x00":                 "a TIFF file",
	"MM\x00*":                 "a TIFF file",
	"MATLAB 5.0":              "a MATLAB file",
	"# vtk Data":              "a VTK file",
	"<?xml ":                  "an XML file",
	"<VTKFile":                "a VTK file",
	"version https://git-lfs": "a Git LFS pointer",
}

// identify returns a file's format, or else what it is that cannot be read.
func identify(src source, start []byte) (format Format, other string) {
	var known io.ReaderAt = bytes.NewReader(start)
	if src.file != nil {
		known = src.file
	}
	if isClassic(start) || isHDF5(known) {
		return NetCDF, ""
	}
	if bytes.HasPrefix(start, []byte(numpyMagic)) {
		return NumPy, ""
	}
	for signature, other := range unreadable {
		if bytes.HasPrefix(start, []byte(signature)) {
			return "", other
		}
	}
	return Raw, ""
}

// isClassic reports whether a file has one of NetCDF's formats that are not HDF5.
func isClassic(start []byte) bool {
	switch string(start[:min(len(start), 4)]) {
	case "CDF\x01", "CDF\x02", "CDF\x05":
		return true
	}
	return false
}

// isHDF5 also looks at each power of two from 512 on, since a block of the user's may come first, as MATLAB's does.
func isHDF5(file io.ReaderAt) bool {
	const signature = "\x89HDF\r\n\x1a\n"
	found := make([]byte, len(signature))
	for at := int64(0); string(found) != signature; at = max(2*at, 512) {
		if n, _ := file.ReadAt(found, at); n < len(found) {
			return false
		}
	}
	return true
}
