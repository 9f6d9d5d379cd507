package container

import (
	"bytes"
	"io"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
)

// The header of a series gives zero for its first extent. After its last chunk come a mark, which no chunk starts
// with, the count of its steps, the index, that count again, and the checksum of all those.
// A stream finds the count after the mark, and a file before its end.
var endMark = bytes.Repeat([]byte{0xff}, prefixSize)

const countSize = 8

// MaxSteps returns the most steps of a shape that a series can have.
func MaxSteps(step codec.Shape) int { return wire.MaxElements / max(step.Len(), 1) }

// WithSteps returns the header of a series that has so many steps.
// Until its end is known, a series passes for one of [MaxSteps].
func WithSteps(h archive.Header, steps int) archive.Header {
	h.Shape = slices.Concat(codec.Shape{steps}, h.Shape[1:])
	if steps == 0 {
		h.Split = archive.Split{}
	}
	return h
}

// frameIndex returns what follows an archive's last chunk, given the index proper, but for the checksum.
func frameIndex(h archive.Header, index []byte) []byte {
	if !h.Series {
		return index
	}
	count := le.AppendUint64(nil, uint64(h.Shape[0]))
	return slices.Concat(endMark, count, index, count)
}

// ended returns the header of a series whose count of steps starts data.
func ended(h archive.Header, data []byte) (archive.Header, bool) {
	steps := le.Uint64(data)
	return WithSteps(h, int(steps)), steps <= uint64(h.Shape[0])
}

// CloseSeries is [Writer.Close] for a series, which must have the chunks of so many steps.
func (w *Writer) CloseSeries(steps int) error {
	w.header = WithSteps(w.header, steps)
	return w.Close()
}

// Cut takes back all but the first n chunks, if the underlying writer is a file that allows it, and reports whether
// it has. There must be more than n.
func (w *Writer) Cut(n int) bool {
	file, ok := w.w.(interface {
		io.Seeker
		Truncate(size int64) error
	})
	if !ok {
		return false
	}
	size := int(le.Uint64(w.index[n*offsetSize:]))
	end, err := file.Seek(int64(size-w.size), io.SeekCurrent)
	if err != nil || file.Truncate(end) != nil {
		return false
	}
	w.size, w.index = size, w.index[:n*offsetSize]
	return true
}

// findEnd looks for the end of a series just after a chunk, and sets the header's count of steps if it is there.
func (r *Reader) findEnd() error {
	next, err := r.r.Peek(prefixSize + countSize)
	if err == io.EOF { //nolint:errorlint // Peek returns it as it is.
		return noEnd("the series is truncated, or was never closed")
	} else if err != nil || !bytes.HasPrefix(next, endMark) {
		return err
	}
	h, ok := ended(r.Header, next[prefixSize:])
	if !ok || h.Chunks() != len(r.index)/offsetSize {
		return corrupt("the count of steps, at byte %d, does not agree with the chunks", r.at)
	}
	r.Header = h
	return nil
}

// findEnd sets the header's count of steps from the end of a series. The index's checksum will vouch for it.
func (f *File) findEnd(size int) error {
	var count []byte
	if err := readFull(f.section(size-countSize-sumSize, size), &count, 0, countSize, "the index"); err != nil {
		return err
	}
	h, ok := ended(f.Header, count)
	if !ok {
		return noEnd("the series is truncated, was never closed, or has bytes after its end")
	}
	f.Header = h
	return nil
}
