package container

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
)

// A Source gives an archive's chunks.
type Source interface {
	// Head returns the archive's header.
	Head() archive.Header

	// Load returns chunk number i, from 0. It may keep the chunk in *buffer, which it grows.
	// Past the end of a series that is read as a stream, it returns io.EOF.
	Load(i int, buffer *[]byte) (Stored, error)
}

// readFull replaces the contents of *buffer from `at` on with n more bytes. Memory grows only as the bytes arrive.
func readFull(r io.Reader, buffer *[]byte, at, n int, part string) error {
	for end := at + n; at < end; at = len(*buffer) {
		step := min(end-at, max(cap(*buffer)-at, 3*at, 1<<20))
		*buffer = slices.Grow((*buffer)[:at], step)[:at+step]
		if _, err := io.ReadFull(r, (*buffer)[at:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return corrupt("%s runs past the end: the archive is truncated, or a length in it is wrong", part)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// A Reader reads an archive from start to end. Its chunks must be loaded in order, by one goroutine at a time.
type Reader struct {
	archive.Header
	r         *bufio.Reader
	headerSum uint32
	at        int
	shortSize int // of an archive in the short form
	index     []byte
}

// NewReader reads the header.
func NewReader(r io.Reader) (*Reader, error) {
	buffered := bufio.NewReader(r)
	var shortSize int
	if start, err := buffered.Peek(typeAt + 1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if isShort(start) {
		f, size, err := readShort(buffered)
		if err != nil {
			return nil, err
		}
		shortSize = size
		buffered.Reset(bytes.NewReader(f.data))
	}
	h, size, sum, err := readHeader(buffered)
	if err != nil {
		return nil, err
	}
	return &Reader{Header: h, r: buffered, headerSum: sum, at: size, shortSize: shortSize}, nil
}

// Load returns the next chunk. With the last, it also checks the index and that nothing follows.
func (r *Reader) Load(i int, buffer *[]byte) (Stored, error) {
	if i == r.Chunks() {
		return Stored{}, io.EOF
	} else if i != len(r.index)/offsetSize {
		return Stored{}, fmt.Errorf("chunk %d is not the next in the stream", i+1)
	}
	stored, err := r.next(buffer)
	if err == nil && r.Series {
		err = r.findEnd()
		stored.header = r.Header
	}
	if err != nil || i < r.Chunks()-1 {
		return stored, err
	}
	return stored, r.readEnd()
}

// next reads one chunk, and nothing after it.
func (r *Reader) next(buffer *[]byte) (Stored, error) {
	i := len(r.index) / offsetSize
	stored := Stored{header: r.Header, number: i, at: r.at, headerSum: r.headerSum}
	if err := readFull(r.r, buffer, 0, prefixSize, stored.String()); err != nil {
		return stored, err
	}
	size := int(le.Uint32(*buffer))
	if size > maxFrameSize(r.Header, i) {
		return stored, corrupt("%v, at byte %d, has a wrong length", stored, r.at)
	}
	if err := readFull(r.r, buffer, prefixSize, size+sumSize, stored.String()); err != nil {
		return stored, err
	}
	stored.data, r.index, r.at = *buffer, le.AppendUint64(r.index, uint64(r.at)), r.at+len(*buffer)
	return stored, nil
}

// readEnd checks the index, and that nothing follows.
func (r *Reader) readEnd() error {
	if hasIndex(r.Header) {
		var index []byte
		want := frameIndex(r.Header, r.index)
		if err := readFull(r.r, &index, 0, len(want)+sumSize, "the index"); err != nil {
			return err
		}
		if !bytes.HasPrefix(index, want) || !sumHolds(index, r.headerSum) {
			return corrupt("the index, at byte %d, fails its checksum", r.at)
		}
		r.at += len(index)
	}
	return checkEnd(r.r)
}

func checkEnd(r io.Reader) error {
	n, err := io.ReadFull(r, make([]byte, 1))
	if n > 0 {
		return errMoreBytes
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

var errMoreBytes = corrupt("more bytes follow the end of the archive")

// Size returns the bytes read so far.
func (r *Reader) Size() int { return cmp.Or(r.shortSize, r.at) }

// A File is an archive whose chunks can be loaded in any order, from many goroutines.
type File struct {
	archive.Header
	r         io.ReaderAt
	data      []byte // in place of r, for an archive in memory
	headerSum uint32
	starts    []int // of each chunk, and then of the index
	isBare    bool
}

// Open checks the header and the index of the archive that is exactly the first `size` bytes of r.
// It also takes a bare frame, as an archive of one chunk whose header gives no fill values or range.
func Open(r io.ReaderAt, size int) (*File, error) {
	start := make([]byte, min(size, wire.MaxHeaderSize))
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, int64(size)), start); err != nil {
		return nil, err
	}
	if frame.IsFrame(start) {
		return openFrame(r, start, size)
	} else if isShort(start) {
		f, _, err := readShort(io.NewSectionReader(r, 0, int64(size)))
		return f, err
	}
	h, headerSize, sum, err := readHeader(io.NewSectionReader(r, 0, int64(size)))
	if err != nil {
		return nil, err
	}
	f := &File{Header: h, r: r, headerSum: sum}
	if h.Series {
		if err := f.findEnd(size); err != nil {
			return nil, err
		}
		h = f.Header
	}
	if hasIndex(h) {
		f.starts, err = f.readIndex(headerSize, size)
	} else {
		f.starts, err = f.findOnlyChunk(headerSize, size)
	}
	if err != nil {
		return nil, err
	}
	for i := range h.Chunks() {
		frame := f.starts[i+1] - f.starts[i] - prefixSize - sumSize
		if f.starts[0] != headerSize || frame < 0 || frame > maxFrameSize(h, i) {
			return nil, corrupt("chunk %d of %d has a wrong place or length", i+1, h.Chunks())
		}
	}
	return f, nil
}

// readIndex returns where each chunk starts, and then where the index does.
func (f *File) readIndex(headerSize, size int) (starts []int, err error) {
	indexAt := size - f.Chunks()*offsetSize - len(frameIndex(f.Header, nil)) - sumSize
	if indexAt < headerSize+f.Chunks()*(prefixSize+sumSize) {
		return nil, noEnd("the archive is truncated: %d bytes cannot hold its chunks", size)
	}
	var index []byte
	if err := readFull(f.section(indexAt, size), &index, 0, size-indexAt, "the index"); err != nil {
		return nil, err
	}
	if !sumHolds(index, f.headerSum) {
		return nil, noEnd("the index fails its checksum: the archive is truncated, has bytes after its end, " +
			"or is damaged there")
	}
	if f.Series {
		index = index[prefixSize+countSize:]
	}
	for i := range f.Chunks() {
		starts = append(starts, int(le.Uint64(index[i*offsetSize:])))
	}
	return append(starts, indexAt), nil
}

// findOnlyChunk is readIndex for an archive that has no index.
func (f *File) findOnlyChunk(headerSize, size int) (starts []int, err error) {
	var prefix []byte
	if err := readFull(f.section(headerSize, size), &prefix, 0, prefixSize, "the chunk"); err != nil {
		return nil, err
	}
	end := headerSize + prefixSize + int(le.Uint32(prefix)) + sumSize
	if end > size {
		return nil, corrupt("the archive is truncated at %d of %d bytes, or its chunk's length is wrong", size, end)
	} else if end < size {
		return nil, errMoreBytes
	}
	return []int{headerSize, end}, nil
}

func (f *File) section(start, end int) io.Reader {
	return io.NewSectionReader(f.r, int64(start), int64(end-start))
}

// OpenBytes is [Open] for an archive in memory, whose chunks are then not copied.
func OpenBytes(data []byte) (*File, error) {
	f, err := Open(bytes.NewReader(data), len(data))
	if err == nil && f.data == nil {
		f.data = data
	}
	return f, err
}

func openFrame(r io.ReaderAt, start []byte, size int) (*File, error) {
	encoded, _, err := frame.ParseHeader(start)
	if err != nil {
		return nil, err
	}
	read := func(data []byte) error {
		_, err := io.ReadFull(io.NewSectionReader(r, 0, int64(size)), data)
		return err
	}
	if err := frame.Plausible(encoded, size, read); err != nil {
		return nil, err
	}
	if size > encoded.Size {
		return nil, corrupt("%d bytes follow the end of the frame", size-encoded.Size)
	}
	h := archive.Header{
		Version: encoded.Version, Type: encoded.Type, Shape: encoded.Shape,
		Bound: codec.Abs(encoded.Bound), AbsBound: encoded.Bound, Min: math.Inf(1), Max: math.Inf(-1),
	}
	if n := encoded.LogTransform; n != nil {
		h.Bound, h.AbsBound, h.Fills = codec.PwRel(n.Bound).WithFloor(n.Floor), 0, n.Fills
	}
	return &File{Header: h, r: r, starts: []int{0, size}, isBare: true}, nil
}

// CodecOf returns the name in chunk number i, unchecked, as a hint. It is empty if that cannot be read.
func (f *File) CodecOf(i int) string {
	if i >= f.Found() {
		return ""
	}
	start, end := f.starts[i], f.starts[i+1]
	if !f.isBare {
		start += prefixSize
	}
	data := make([]byte, min(end-start, wire.MaxHeaderSize))
	if _, err := io.ReadFull(f.section(start, end), data); err != nil {
		return ""
	}
	h, _, _ := frame.ParseHeader(data) // Loading the chunk reports any damage.
	return h.Codec
}

// Load returns chunk number i.
func (f *File) Load(i int, buffer *[]byte) (Stored, error) {
	if i >= f.Found() {
		return Stored{}, corrupt("chunk %d is lost: only the first %d were recovered", i+1, f.Found())
	}
	start, end := f.starts[i], f.starts[i+1]
	stored := Stored{header: f.Header, number: i, at: start, headerSum: f.headerSum, isBare: f.isBare}
	if f.data != nil {
		stored.data = f.data[start:end]
		return stored, nil
	}
	err := readFull(f.section(start, end), buffer, 0, end-start, stored.String())
	stored.data = *buffer
	return stored, err
}
