package arrayio

import (
	"bytes"
	"io"

	"github.com/gosz/gosz/internal/files/cdm"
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
	if cdm.IsClassic(start) || cdm.IsHDF5(known) {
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
