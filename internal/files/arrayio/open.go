package arrayio

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gosz/gosz/internal/base/seek"
)

// startSize is how much of a stream's start decides its format.
const startSize = 64 << 10

// Open opens a file, which may be a pipe.
func Open(path string, hint Hint) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := OpenReader(path, file, hint)
	// A library that reads the file has opened it for itself.
	if err != nil || f.closer != nil {
		_ = file.Close() // It was only read.
		return f, err
	}
	f.closer = file
	return f, nil
}

// OpenReader is [Open] for a reader, such as standard input, that the caller closes.
// The name goes into messages, and may give a raw file's shape and type.
func OpenReader(name string, r io.Reader, hint Hint) (*File, error) {
	src := newSource(r)
	start, err := src.stream.Peek(startSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	f := &File{Name: name, Format: Raw}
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
		err = f.openRaw(src, hint)
	}
	if err == nil && f.Format != Raw {
		err = f.agreesWith(hint)
	}
	if err != nil {
		_ = f.Close() // The first failure says more.
		// Each of these errors is the rest of a sentence about the file.
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return f, nil
}

// A source is the bytes of a file or a pipe.
type source struct {
	stream *bufio.Reader
	file   *io.SectionReader // nil for a pipe
	size   int               // −1 for a pipe
	path   string            // by which a library can open it; empty for a pipe and for standard input
}

func newSource(r io.Reader) source {
	rest := seek.Rest(r)
	if rest == nil {
		return source{stream: bufio.NewReaderSize(r, startSize), size: -1}
	}
	src := source{file: rest, size: int(rest.Size())}
	src.stream = bufio.NewReaderSize(io.NewSectionReader(rest, 0, rest.Size()), startSize)
	if file, ok := r.(*os.File); ok && file != os.Stdin {
		src.path = file.Name()
	}
	return src
}

// values makes f read what follows the first `offset` bytes, which the stream has passed.
func (f *File) values(src source, offset int, order ByteOrder) {
	if src.file == nil {
		f.Stream = order.reader(src.stream, f.Type)
	} else {
		f.At = order.readerAt(io.NewSectionReader(src.file, int64(offset), int64(src.size-offset)), f.Type)
	}
}

// agreesWith checks a hint against a file that states its own type and shape.
func (f *File) agreesWith(hint Hint) error {
	otherType := hint.Type != 0 && hint.Type != f.Type
	otherShape := hint.Shape != nil && !slices.Equal(hint.Shape, f.Extents())
	if otherType || otherShape {
		return fmt.Errorf("is a %s file of %v %v values, which --shape or --type contradicts",
			f.Format, f.Extents(), f.Type)
	}
	return nil
}
