package container

import (
	"errors"
	"fmt"
	"io"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
)

// A Writer writes an archive's parts in order.
type Writer struct {
	w         io.Writer
	headerSum uint32
	header    archive.Header
	size      int
	index     []byte
	held      []byte // the header of an archive that may yet take the short form
}

// NewWriter writes the header, at the latest with the first chunk.
func NewWriter(w io.Writer, h archive.Header) (*Writer, error) {
	out := &Writer{w: w}
	if err := out.hold(h); err != nil || mayBeShort(h) {
		return out, err
	}
	header := out.held
	out.held = nil
	return out, out.write(header)
}

// hold takes the header, and does not write it yet.
func (w *Writer) hold(h archive.Header) (err error) {
	h.Version = codec.FormatVersion
	if w.held, err = marshal(h); err != nil {
		return err
	}
	w.header, w.headerSum = h, le.Uint32(w.held[len(w.held)-sumSize:])
	return nil
}

// NewChunk returns a chunk for [Writer.Add], in the memory of buffer if it fits. It calls encode to append the frame.
// The pass is kept, and returned, if it makes the chunk smaller. Chunks can be made side by side.
func NewChunk(buffer []byte, pass Pass, encode func(dst []byte) ([]byte, error)) ([]byte, Pass, error) {
	out, err := encode(append(buffer[:0], make([]byte, prefixSize)...))
	if err == nil {
		out, pass, err = pass.apply(out, prefixSize)
	}
	if err != nil {
		return buffer, NoPass, err
	}
	le.PutUint32(out, uint32(len(out)-prefixSize))
	le.PutUint32(out[4:], uint32(pass))
	return appendSum(out), pass, nil
}

// Add writes the next chunk. It changes the chunk's checksum, so each must be added once.
func (w *Writer) Add(chunk []byte) error {
	if w.held != nil {
		if err := w.hold(withFrameRange(w.header, chunk)); err != nil {
			return err
		}
	}
	w.index = le.AppendUint64(w.index, uint64(w.size))
	place(chunk, w.headerSum+uint32(len(w.index)/offsetSize))
	if header := w.held; header != nil {
		w.held = nil
		if short := shorten(w.header, header, chunk); short != nil {
			return w.write(short)
		}
		if err := w.write(header); err != nil {
			return err
		}
	}
	return w.write(chunk)
}

// Close writes the index, if the archive needs one. It does not close the underlying writer.
func (w *Writer) Close() error {
	if added := len(w.index) / offsetSize; added != w.header.Chunks() {
		return fmt.Errorf("the archive has %d chunks, but its header needs %d", added, w.header.Chunks())
	}
	if !hasIndex(w.header) {
		return nil
	}
	index := appendSum(frameIndex(w.header, w.index))
	place(index, w.headerSum)
	return w.write(index)
}

// Size returns the bytes written so far, or held.
func (w *Writer) Size() int { return w.size + len(w.held) }

func (w *Writer) write(part []byte) error {
	n, err := w.w.Write(part)
	w.size += n
	return err
}

// Amend replaces the header of a whole archive in memory with one of the same length and the same chunks.
func Amend(data []byte, h archive.Header) error {
	f, errOpen := OpenBytes(data)
	header, errHeader := marshal(h)
	if err := errors.Join(errOpen, errHeader); err != nil {
		return err
	}
	if isShort(data) || len(header) != f.starts[0] || h.Chunks() != f.Chunks() {
		return errors.New("the new header does not fit the archive")
	}
	change := le.Uint32(header[len(header)-sumSize:]) - f.headerSum
	copy(data, header)
	for _, end := range f.starts[1:] {
		place(data[:end], change)
	}
	if hasIndex(f.Header) {
		place(data, change)
	}
	return nil
}
