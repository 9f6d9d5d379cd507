package netcdf

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gosz/gosz/internal/files/cdm"
)

// A scope is the names that are taken among one owner's attributes, or in one group.
// HDF5 and classic files allow names that NetCDF-4 does not.
type scope map[string]bool

// claim returns the nearest name that is legal and free, and takes it.
func (s scope) claim(name string) string {
	name = legal(name)
	for s[name] {
		name += "_"
	}
	s[name] = true
	return name
}

// legal replaces each character that NetCDF forbids in its place with an underscore.
func legal(name string) string {
	// This leaves room to tell apart names that become alike.
	const longest = maxName - 16
	if len(name) >= maxName {
		name = name[:longest]
	}
	characters := []rune(norm.NFC.String(strings.ToValidUTF8(name, "_")))
	if len(characters) == 0 {
		return "_"
	}
	for i, c := range characters {
		isWord := c > unicode.MaxASCII || unicode.IsLetter(c) || unicode.IsDigit(c)
		if c == '/' || c < ' ' || c == unicode.MaxASCII || i == 0 && !isWord || i == len(characters)-1 && c == ' ' {
			characters[i] = '_'
		}
	}
	return string(characters)
}

// reserved are the attributes that some release of libnetcdf keeps for itself, and refuses or hides.
var reserved = []string{
	"CLASS", "DIMENSION_LIST", "NAME", "REFERENCE_LIST", "_ARRAY_DIMENSIONS", "_Codecs", "_Format", "_IsNetcdf4",
	"_NCProperties", "_Netcdf4Coordinates", "_Netcdf4Dimid", "_SuperblockVersion", "_nc3_strict",
	"_NCZARR_ATTR", "_nczarr_array", "_nczarr_attr", "_nczarr_group", "_nczarr_superblock",
}

// withLegalNames returns attributes under names that the library takes. One whose name is legal keeps it.
func withLegalNames(list cdm.Attributes) cdm.Attributes {
	list, taken := slices.Clone(list), scope{}
	for _, name := range reserved {
		taken[name] = true
	}
	var rename []int
	for i, a := range list {
		// The library reads these as one integer, and cannot open a file in which they are anything else.
		if strings.HasPrefix(a.Name, "_Quantize") && (!a.Type.IsInteger() || a.Len() != 1) {
			taken[a.Name] = true
		}
		if taken[a.Name] || legal(a.Name) != a.Name {
			rename = append(rename, i)
		} else {
			taken[a.Name] = true
		}
	}
	for _, i := range rename {
		list[i].Name = taken.claim(list[i].Name)
	}
	return list
}
