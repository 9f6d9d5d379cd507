// Package arrayio reads arrays from raw, NumPy, NetCDF and HDF5 files, and writes them back.
// A file's first bytes say what it is, whatever its name.
package arrayio

import (
	"errors"
	"fmt"
	"io"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A Hint is what the caller knows of a file. A zero type or shape is taken from the file, or from a raw file's name.
type Hint struct {
	Type  codec.Type
	Shape codec.Shape
	Order ByteOrder // of a raw file

	Variable      string // of a NetCDF or HDF5 file, as "t" or "group/t"
	UsualVariable string // stands in for that name, and is no error for a file that has no variables
	NoCoordinates bool   // leaves that variable's coordinates out of the metadata
}

// A Format is a kind of file.
type Format string

// The formats.
const (
	Raw    Format = "raw"
	NumPy  Format = "NumPy"
	NetCDF Format = "NetCDF or HDF5"
)

// A File is an array that is open for reading. It gives little-endian values in memory order.
type File struct {
	Name    string
	Format  Format
	Type    codec.Type
	Shape   codec.Shape // in memory order, slowest axis first
	Fortran bool        // whether the file numbers its axes the other way round

	Fills    []float64         // that the file declares
	Valid    *codec.Interval   // the valid range that it declares, or nil
	Metadata map[string]string // what [CreateNetCDF] needs, and a few plain facts
	Note     string            // what a user should know of how the array was taken

	// One of these is set, Stream for a pipe. At takes whole elements, and is safe for concurrent use.
	At     io.ReaderAt
	Stream io.Reader

	closer io.Closer
	spool  *cdm.Spool // nil for most
}

// Options returns what the file tells a compressor: its missing data, its metadata and the order of its axes.
func (f *File) Options() []gosz.Option {
	options := []gosz.Option{gosz.WithFill(f.Fills...), gosz.WithMetadata(f.Metadata)}
	if f.Valid != nil {
		options = append(options, gosz.WithValidRange(f.Valid.Min, f.Valid.Max))
	}
	if f.Fortran {
		options = append(options, gosz.WithFortranOrder())
	}
	return options
}

// Extents returns the shape as the file numbers its axes.
func (f *File) Extents() codec.Shape { return axes.Owned(f.Shape, f.Fortran) }

// Size returns the bytes in the array.
func (f *File) Size() int { return f.Shape.Len() * f.Type.Size() }

// Reader returns a reader of all the values. Only one can be had from a stream.
func (f *File) Reader() io.Reader {
	if f.At == nil {
		return f.Stream
	}
	return io.NewSectionReader(f.At, 0, int64(f.Size()))
}

// ReadAll returns the array in memory order.
func (f *File) ReadAll() (codec.Array, error) {
	a := codec.NewArray(f.Type, f.Shape)
	if _, err := io.ReadFull(f.Reader(), a.Data); err != nil {
		return codec.Array{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	return a, nil
}

// Close releases the file.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return errors.Join(f.spool.Close(), f.closer.Close())
}

// Read returns all of a file's array, in memory order.
func Read(path string, hint Hint) (codec.Array, error) {
	f, err := Open(path, hint)
	if err != nil {
		return codec.Array{}, err
	}
	a, err := f.ReadAll()
	return a, errors.Join(err, f.Close())
}
