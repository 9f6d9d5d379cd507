// Package arrayio reads arrays from raw, NumPy, NetCDF and HDF5 files, and writes them back.
// A file's first bytes say what it is, whatever its name.
package arrayio

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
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
	Valid    *interval         // the valid range that it declares, or nil
	Metadata map[string]string // what [CreateNetCDF] needs, and a few plain facts
	Note     string            // what a user should know of how the array was taken

	// One of these is set. At takes whole elements, and is safe for concurrent use.
	At     io.ReaderAt
	Stream io.Reader

	closer io.Closer
}

// Options returns what the file tells a compressor: its missing data, its metadata and the order of its axes.
func (f *File) Options() []gosz.Option {
	options := []gosz.Option{gosz.WithFill(f.Fills...), gosz.WithMetadata(f.Metadata)}
	if f.Fortran {
		options = append(options, gosz.WithFortranOrder())
	}
	return options
}

// StandardInput is the name under which to open standard input.
const StandardInput = "standard input"

// startSize is how much of a file's start decides its format, and a stream's byte order.
const startSize = 64 << 10

// Open opens a file, which may be a pipe.
func Open(path string, hint Hint) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := OpenReader(path, file, hint)
	if err != nil || f.closer != nil {
		_ = file.Close() // It was only read.
		return f, err
	}
	f.closer = file
	return f, nil
}

// OpenReader is [Open] for a reader, such as standard input, that the caller closes.
func OpenReader(name string, r io.Reader, hint Hint) (*File, error) {
	f, src := &File{Name: name, Format: Raw}, source{size: -1}
	if src.file = Seekable(r); src.file != nil {
		src.size, r = int(src.file.Size()), io.NewSectionReader(src.file, 0, src.file.Size())
	}
	src.stream = bufio.NewReaderSize(r, startSize)
	start, err := src.stream.Peek(startSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch format, other := identify(src, start); {
	case other != "":
		err = fmt.Errorf("is %s, not an array that gosz reads", other)
	case format != NetCDF && hint.Variable != "":
		err = fmt.Errorf("is a %s file, which has no variables to choose from", format)
	case format == NetCDF:
		err = f.openVariable(src, start, hint)
	case format == NumPy:
		err = f.openNumPy(src, hint)
	default:
		err = f.openRaw(src, start, hint)
	}
	if err == nil && f.Format != Raw {
		err = f.agreesWith(hint)
	}
	if err != nil {
		_ = f.Close() // The first failure says more.
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return f, nil
}

// Seekable returns the rest of r if it is a regular file, and otherwise nil.
func Seekable(r io.Reader) *io.SectionReader {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, errStat := file.Stat()
	at, errSeek := file.Seek(0, io.SeekCurrent)
	if errStat != nil || errSeek != nil || !info.Mode().IsRegular() {
		return nil
	}
	return io.NewSectionReader(file, at, info.Size()-at)
}

type source struct {
	stream *bufio.Reader
	file   *io.SectionReader // nil for a pipe
	size   int               // −1 for a pipe
}

// values makes f read what follows the first `offset` bytes, which the stream has passed.
func (f *File) values(src source, offset int, order ByteOrder) {
	if src.file == nil {
		f.Stream = order.reader(src.stream, f.Type)
	} else {
		f.At = order.readerAt(io.NewSectionReader(src.file, int64(offset), int64(src.size-offset)), f.Type)
	}
}

// Extents returns the shape as the file numbers its axes.
func (f *File) Extents() codec.Shape { return Owned(f.Shape, f.Fortran) }

// Owned turns a shape or a region in memory order into its owner's order, or back.
func Owned[S ~[]E, E any](axes S, fortran bool) S {
	if axes = slices.Clone(axes); fortran {
		slices.Reverse(axes)
	}
	return axes
}

func (f *File) agreesWith(hint Hint) error {
	if hint.Type != 0 && hint.Type != f.Type || hint.Shape != nil && !slices.Equal(hint.Shape, f.Extents()) {
		return fmt.Errorf("is a %s file of %v %v values, which --shape or --type contradicts", f.Format, f.Extents(), f.Type)
	}
	return nil
}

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
	return f.closer.Close()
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
