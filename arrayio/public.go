// Package arrayio opens the files that the gosz command takes: raw values, NumPy's .npy, and the variables of NetCDF
// and HDF5 files.
package arrayio

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/arrayio"
)

type (
	// A File is an array in an open file. It has the array's Type and Shape, and its Options carry what the file says
	// of fill values and metadata to a call of gosz. Its values come from At, Reader or ReadAll. Close it after use.
	File = arrayio.File

	// A Hint supplies what a file does not say: the Type, the Shape and the byte Order of raw values, or the Variable.
	Hint = arrayio.Hint
)

// The values of a hint's Order. Without one, raw values are little-endian unless they are plainly not.
const (
	Little = arrayio.Little
	Big    = arrayio.Big
)

// Open finds the array in a file.
func Open(path string, hint Hint) (*File, error) { return arrayio.Open(path, hint) }

// Read returns the whole array in a file.
func Read(path string, hint Hint) (codec.Array, error) { return arrayio.Read(path, hint) }
