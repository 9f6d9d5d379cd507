package gosz

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/survey"
)

// ErrNeedsRange means that a bound depends on the whole array's range, but the values can be read only once.
var ErrNeedsRange = errors.New("the bound refers to the range of the whole array, which a stream shows only at its end")

// A Writer compresses the little-endian values that are written to it, in C order and in pieces of any size.
// It holds a few chunks at a time. One goroutine at a time may use it.
//
// It sees each value once. So its fill values are those declared and the conventional codes, and the archive's header
// has no minimum and maximum. [CompressAt] has neither limit.
type Writer struct {
	pipe *io.PipeWriter
	done chan struct{}
	info Info
	err  error
}

// NewWriter starts an archive on w. The bound must be absolute or point-wise. The caller must close the Writer.
func NewWriter(w io.Writer, t codec.Type, shape Shape, bound Bound, opts ...Option) (*Writer, error) {
	if bound.NeedsRange() {
		return nil, fmt.Errorf("%v: %w", bound, ErrNeedsRange)
	}
	c, err := newCompression(t, shape, bound, opts, 1)
	if err != nil {
		return nil, err
	}
	values, pipe := io.Pipe()
	out := &Writer{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(out.done)
		read := c.reading(func(data []byte, offset int) (int, error) {
			n, err := io.ReadFull(values, data)
			// The last chunk waits for the end, so that too long an input leaves no archive that looks whole.
			if err == nil && offset+n == c.header.ArraySize() {
				if extra, _ := io.ReadFull(values, make([]byte, 1)); extra > 0 {
					err = fmt.Errorf("the input has more than the %d bytes that %v %v values need", offset+n, shape, t)
				}
			}
			if err != nil {
				values.CloseWithError(err)
			}
			return n, err
		})
		out.info, out.err = c.writeAndDescribe(w, survey.NewTally(c.job).Report(), step{true, read})
		c.close(&out.err)
		values.CloseWithError(out.err)
	}()
	return out, nil
}

// Write takes more of the array's bytes.
func (w *Writer) Write(values []byte) (int, error) { return w.pipe.Write(values) }

// Close ends the archive and frees all that the Writer holds. It fails unless exactly the array's bytes were written.
// It does not close the underlying writer.
func (w *Writer) Close() error {
	err := w.pipe.Close()
	<-w.done
	return errors.Join(w.err, err)
}

// Info describes the archive, once Close has succeeded.
func (w *Writer) Info() Info { return w.info }

// A Reader gives the little-endian values of an archive that arrives as a stream. It holds a few chunks at a time, and
// checks each before it gives any of its values. One goroutine at a time may use it.
type Reader struct {
	archive.Header

	source   *archive.Reader
	settings *settings
	pipe     *io.PipeReader
	done     chan struct{}
}

// NewReader reads the header of the archive that is all of r. The caller must close the Reader.
func NewReader(r io.Reader, opts ...Option) (*Reader, error) {
	source, err := archive.NewReader(r)
	if err != nil {
		return nil, err
	}
	return &Reader{Header: source.Header, source: source, settings: newSettings(opts)}, nil
}

// Read gives the array's next bytes, in C order.
func (r *Reader) Read(values []byte) (int, error) {
	if r.pipe == nil {
		var out *io.PipeWriter
		r.pipe, out = io.Pipe()
		r.done = make(chan struct{})
		go func() {
			defer close(r.done)
			_, err := writeRegion(out, r.source, codec.Whole(r.Shape), r.settings)
			out.CloseWithError(err)
		}()
	}
	return r.pipe.Read(values)
}

// WriteTo writes the rest of the array to w.
func (r *Reader) WriteTo(w io.Writer) (int64, error) {
	if r.pipe != nil {
		return io.Copy(w, r.pipe)
	}
	n, err := writeRegion(w, r.source, codec.Whole(r.Shape), r.settings)
	var out *io.PipeWriter
	r.pipe, out = io.Pipe()
	out.CloseWithError(err)
	return n, err
}

// Close frees all that the Reader holds, once any read of the underlying reader has returned. It does not close that reader.
func (r *Reader) Close() error {
	if r.done == nil {
		return nil
	}
	err := r.pipe.Close()
	<-r.done
	return err
}

// A File is an archive from which regions can be read. It is safe for concurrent use, and needs no closing.
type File struct {
	archive.Header

	source *archive.File
	size   int
	opts   []Option
}

// Open checks the header and the index of the archive that is the first `size` bytes of r.
func Open(r io.ReaderAt, size int64, opts ...Option) (*File, error) {
	source, err := archive.Open(r, int(size))
	if err != nil {
		return nil, err
	}
	return &File{source.Header, source, int(size), opts}, nil
}

// WriteRegion writes the little-endian values of a region to w, in C order. It reads only the chunks that the region
// meets, and holds a few at a time.
func (f *File) WriteRegion(w io.Writer, region Region) (int64, error) {
	return writeRegion(w, f.source, region, newSettings(f.opts))
}

// WriteTo is [File.WriteRegion] for the whole array.
func (f *File) WriteTo(w io.Writer) (int64, error) { return f.WriteRegion(w, codec.Whole(f.Shape)) }

// ReadRegion is [File.WriteRegion] into memory.
func (f *File) ReadRegion(region Region) (Array, error) {
	if err := region.Check(f.Shape); err != nil {
		return Array{}, err
	}
	size := region.Shape().Len() * f.Type.Size()
	if err := newSettings(f.opts).checkDecodedSize(size); err != nil {
		return Array{}, err
	}
	out := bytes.NewBuffer(make([]byte, 0, min(size, trustedRatio*f.size)))
	if _, err := f.WriteRegion(out, region); err != nil {
		return Array{}, err
	}
	return Array{Type: f.Type, Shape: region.Shape(), Data: out.Bytes()}, nil
}
