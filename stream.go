package gosz

import (
	"errors"
	"fmt"
	"io"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/store/chunks"
	"github.com/gosz/gosz/internal/store/container"
)

// ErrNeedsRange means that a bound or a budget depends on the whole array, but the values can be read only once.
var ErrNeedsRange = errors.New("the bound depends on the whole array, which a stream shows only at its end")

// A Writer compresses the little-endian values that are written to it, in C order and in pieces of any size.
// It holds a few chunks at a time. One goroutine at a time may use it.
//
// It sees each value once. So its fill values are those declared and the conventional codes, and the archive's header
// has no minimum and maximum. [CompressAt] has neither limit.
type Writer struct {
	pipe *io.PipeWriter
	done chan struct{}
	info chunks.Info
	err  error
}

// NewWriter starts an archive on w. The bound must be absolute, point-wise or by level. The caller must
// close the Writer.
func NewWriter(w io.Writer, t codec.Type, shape Shape, bound Bound, opts ...Option) (*Writer, error) {
	if bound.NeedsRange() {
		return nil, fmt.Errorf("%v: %w", bound, ErrNeedsRange)
	}
	s := newSettings(opts)
	job, err := s.job(t, shape, bound)
	if err != nil {
		return nil, err
	}
	compress, err := chunks.CompressStream(job, &s.Config)
	if err != nil {
		return nil, err
	}
	values, pipe := io.Pipe()
	out := &Writer{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(out.done)
		out.info, out.err = compress(w, values)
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
func (w *Writer) Info() Info { return Info(w.info) }

// A Reader gives the little-endian values of an archive that arrives as a stream. It holds a few chunks at a time, and
// checks each before it gives any of its values. One goroutine at a time may use it.
//
// A stream shows the length of a [Series] last. Its first extent is zero until all of its values have been read.
type Reader struct {
	archive.Header

	source   *container.Reader
	settings *settings
	pipe     *io.PipeReader
	done     chan struct{}
}

// NewReader reads the header of the archive that is all of r. The caller must close the Reader.
func NewReader(r io.Reader, opts ...Option) (*Reader, error) {
	source, err := container.NewReader(r)
	if err != nil {
		return nil, err
	}
	h := source.Header
	if h.Series {
		h = container.WithSteps(h, 0)
	}
	return &Reader{Header: h, source: source, settings: newSettings(opts)}, nil
}

func (r *Reader) writeAll(w io.Writer) (int64, error) {
	return chunks.WriteRegion(w, r.source, codec.Whole(r.source.Shape), &r.settings.Config)
}

// Read gives the array's next bytes, in C order.
func (r *Reader) Read(values []byte) (int, error) {
	if r.pipe == nil {
		var out *io.PipeWriter
		r.pipe, out = io.Pipe()
		r.done = make(chan struct{})
		go func() {
			defer close(r.done)
			_, err := r.writeAll(out)
			out.CloseWithError(err)
		}()
	}
	n, err := r.pipe.Read(values)
	if errors.Is(err, io.EOF) {
		r.Header = r.source.Header
	}
	return n, err
}

// WriteTo writes the rest of the array to w.
func (r *Reader) WriteTo(w io.Writer) (int64, error) {
	if r.pipe != nil {
		return io.Copy(w, struct{ io.Reader }{r}) // The struct hides this method.
	}
	n, err := r.writeAll(w)
	if err == nil {
		r.Header = r.source.Header
	}
	var out *io.PipeWriter
	r.pipe, out = io.Pipe()
	out.CloseWithError(err)
	return n, err
}

// Close frees all that the Reader holds, once any read of the underlying reader has returned. It does not close that
// reader.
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

	source *container.File
	size   int
	opts   []Option
}

// Open checks the header and the index of the archive that is the first `size` bytes of r.
func Open(r io.ReaderAt, size int64, opts ...Option) (*File, error) {
	source, err := container.Open(r, int(size))
	if err != nil {
		return nil, err
	}
	return &File{source.Header, source, int(size), opts}, nil
}

// With returns a File for the same archive whose calls take more options, such as a context of their own.
func (f *File) With(opts ...Option) *File {
	other := *f
	other.opts = append(f.opts[:len(f.opts):len(f.opts)], opts...)
	return &other
}

// WriteRegion writes the little-endian values of a region to w, in C order. It reads only the chunks that hold
// some of them, and keeps a few at a time. Of lpi's chunks, steps of 2, 4 or 8 read only the start.
func (f *File) WriteRegion(w io.Writer, region Region) (int64, error) {
	return chunks.WriteRegion(w, f.source, region, &newSettings(f.opts).Config)
}

// WriteTo is [File.WriteRegion] for the whole array.
func (f *File) WriteTo(w io.Writer) (int64, error) { return f.WriteRegion(w, codec.Whole(f.Shape)) }

// ReadRegion is [File.WriteRegion] into memory.
func (f *File) ReadRegion(region Region) (Array, error) {
	return chunks.ReadRegion(f.source, f.size, region, &newSettings(f.opts).Config)
}
