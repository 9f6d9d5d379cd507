package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/arrayio"
)

// foreignExtensions stand for formats that gosz does not write. Whatever opened such a file would fail, or misread it.
var foreignExtensions = strings.Fields(`
	.zarr .n5 .bp .bp4 .bp5 .npz .mat .sav .rds .rdata .jld2 .pkl .pickle .pt .pth .safetensors
	.hdf .hdf4 .h4 .he2 .he4 .he5 .h5ad .nc3 .netcdf .cdl .grib .grib1 .grib2 .grb .grb1 .grb2 .bufr
	.fits .fit .fts .asdf .nii .nrrd .mha .mhd .mrc .dcm .sgy .segy .root .vtk .vti .vtr .vts .vtu .xdmf .xmf .vdb
	.tif .tiff .png .jpg .jpeg .jp2 .exr .pfm .bmp .gif .pdf .svg .wav
	.csv .tsv .txt .asc .json .xml .html .yaml .xls .xlsx .parquet .arrow .feather .mtx
	.zip .tar .tgz .gz .bz2 .xz .zst .lz4 .7z .sz .sz3 .zfp`)

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(filepath.Clean(path))) }

// checkArchiveName refuses a name under which an archive would pass for something else.
func checkArchiveName(path string) error {
	extension := extensionOf(path)
	isArray := arrayio.FormatInName(path) != arrayio.Raw || arrayio.TypeInName(extension) != 0
	if isArray || slices.Contains(foreignExtensions, extension) {
		return fmt.Errorf("the name %s stands for another format, but compress writes a gosz archive: end it with %s",
			path, archiveSuffix)
	}
	return nil
}

// checkArrayName refuses a name that promises another format or type than the values will have.
func checkArrayName(path string, t codec.Type) error {
	extension := extensionOf(path)
	if slices.Contains(foreignExtensions, extension) || extension == archiveSuffix {
		return fmt.Errorf("the name %s stands for a format that the values cannot be written in: "+
			"end it with .npy or .nc, or with .%v or .raw for raw values", path, t)
	}
	if arrayio.FormatInName(path) != arrayio.Raw {
		return nil // The file states its own type.
	}
	named, err := arrayio.StatedType(path)
	if err != nil {
		return fmt.Errorf("the name %s stands for integers of 64 bits, but these values are %v", path, t)
	}
	if named != 0 && named != t {
		return fmt.Errorf("the name %s stands for %v values, but these are %v", path, named, t)
	}
	return nil
}

// restoredName is the default output of decompress.
func restoredName(path string) string {
	if path == standard {
		return standard
	}
	extension := filepath.Ext(path)
	if strings.EqualFold(extension, archiveSuffix) && filepath.Base(path) != extension {
		return strings.TrimSuffix(path, extension)
	}
	return path + ".raw"
}
