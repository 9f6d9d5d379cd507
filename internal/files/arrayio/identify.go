package arrayio

import (
	"bytes"
	"encoding/binary"
	"io"
	"regexp"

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
	"GGUF\x02\x00":            "a GGUF file",
	"GGUF\x03\x00":            "a GGUF file",
	"\x80\x02\x8a\x0al\xfc":   "a PyTorch file",
	"PAR1\x15":                "a Parquet file",
	"ARROW1":                  "an Arrow file",
	"NRRD000":                 "an NRRD file",
	"ObjectType =":            "a MetaImage file",
	"#ASDF ":                  "an ASDF file",
	"II+\x00\x08\x00":         "a TIFF file",
	"MM\x00+\x00\x08":         "a TIFF file",
	"\x89PNG\r\n":             "a PNG image",
}

// isSafetensors reports whether a file starts with the length of a header, and then a JSON object that describes
// tensors. The format has no signature.
func isSafetensors(start []byte) bool {
	const lengthSize, longestHeader = 8, 100_000_000
	return len(start) > lengthSize && binary.LittleEndian.Uint64(start) <= longestHeader &&
		tensorsHeader.Match(start[lengthSize:])
}

var tensorsHeader = regexp.MustCompile(
	`^\s*\{\s*"(__metadata__"|[^\x00-\x1f]*"\s*:\s*\{\s*"(dtype|shape|data_offsets)")`)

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
	if isSafetensors(start) {
		return "", "a safetensors file"
	}
	for signature, other := range unreadable {
		if bytes.HasPrefix(start, []byte(signature)) {
			return "", other
		}
	}
	return Raw, ""
}
