package arrayio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/spelling"
)

// A ByteOrder is that of a raw file's values.
type ByteOrder uint8

// The byte orders.
const (
	Unstated ByteOrder = iota // little-endian, unless the values are plainly not
	Little
	Big
)

// ParseByteOrder reads "little" or "big", or "le" or "be", in any letter case.
func ParseByteOrder(text string) (ByteOrder, error) {
	switch strings.TrimSuffix(spelling.Key(text), "endian") {
	case "little", "le":
		return Little, nil
	case "big", "be":
		return Big, nil
	}
	return Unstated, fmt.Errorf("unknown byte order %q: use little or big", text)
}

// Swap reverses the bytes of each element, or of each part of a complex one, in place.
func Swap(data []byte, t codec.Type) {
	if t.IsComplex() {
		t = t.Wide()
	}
	raw.Swap(data, t.Size())
}

// readerAtFunc, readerFunc and writerFunc give a function the method.
type (
	readerAtFunc func(data []byte, offset int64) (int, error)
	readerFunc   func(data []byte) (int, error)
	writerFunc   func(data []byte) (int, error)
)

func (f readerAtFunc) ReadAt(data []byte, offset int64) (int, error) { return f(data, offset) }
func (f readerFunc) Read(data []byte) (int, error)                   { return f(data) }
func (f writerFunc) Write(data []byte) (int, error)                  { return f(data) }

var errPartial = errors.New("the bytes are not whole elements")

func (o ByteOrder) readerAt(r io.ReaderAt, t codec.Type) io.ReaderAt {
	if o != Big {
		return r
	}
	return readerAtFunc(func(data []byte, offset int64) (int, error) {
		if (len(data)|int(offset))%t.Size() != 0 {
			return 0, errPartial
		}
		n, err := r.ReadAt(data, offset)
		Swap(data[:n], t)
		return n, err
	})
}

// pieceSize is the bytes that a stream has swapped at a time.
const pieceSize = 1 << 20

// readPiece fills an empty buffer with the whole elements that have arrived, and at the end with what is left.
// It does not wait for more, since a series must save each step before the next is made.
func readPiece(piece *bytes.Buffer, r io.Reader, t codec.Type) error {
	piece.Grow(pieceSize)
	data := piece.AvailableBuffer()[:pieceSize]
	n, err := io.ReadAtLeast(r, data, t.Size())
	if part := n % t.Size(); err == nil && part > 0 {
		var more int
		more, err = io.ReadFull(r, data[n:n+t.Size()-part])
		n += more
	}
	piece.Write(data[:n])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func (o ByteOrder) reader(r io.Reader, t codec.Type) io.Reader {
	if o != Big {
		return r
	}
	var piece bytes.Buffer
	return readerFunc(func(data []byte) (int, error) {
		if piece.Len() == 0 {
			if err := readPiece(&piece, r, t); err != nil {
				return 0, err
			}
			Swap(piece.Bytes(), t)
		}
		return piece.Read(data)
	})
}

// Writer returns a writer that takes whole little-endian elements, and passes them to w in this order.
func (o ByteOrder) Writer(w io.Writer, t codec.Type) io.Writer {
	if o != Big {
		return w
	}
	var swapped []byte
	return writerFunc(func(data []byte) (written int, err error) {
		if len(data)%t.Size() != 0 {
			return 0, errPartial
		}
		for piece := range slices.Chunk(data, pieceSize) {
			swapped = append(swapped[:0], piece...)
			Swap(swapped, t)
			n, err := w.Write(swapped)
			written += n
			if err != nil {
				return written, err
			}
		}
		return written, nil
	})
}
