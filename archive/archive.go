// Package archive is the file format: a header, independent chunks and a trailing index, all under checksums.
// Each chunk holds one frame, which names its own codec. docs/format.md gives the layout.
package archive

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
)

// The bytes of a chunk's length and pass, of a checksum, and of an entry of the index.
const prefixSize, sumSize, offsetSize = 8, 4, 8

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum starts from the header's checksum plus the part's number, so that a part is valid only in its own place.
func checksum(headerSum uint32, part int, data []byte) uint32 {
	return crc32.Update(headerSum+uint32(part), castagnoli, data)
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", codec.ErrCorrupt, fmt.Sprintf(format, args...))
}

// Append appends an archive of the elements in data to dst. It calls encode to append the frame of each chunk, in order.
// The pass is kept on the chunks that it makes smaller. On error it returns dst at its old length.
func Append(dst []byte, h Header, data []byte, pass Pass, encode func(dst []byte, chunk codec.Array) ([]byte, error)) ([]byte, error) {
	if err := (codec.Array{Type: h.Type, Shape: h.Shape, Data: data}).Check(); err != nil {
		return dst, err
	}
	split := splitFor(h.Type, h.Shape)
	out, headerSum, err := h.append(dst, split)
	if err != nil {
		return dst, err
	}
	var index []byte
	for i := range split.count(h.Shape) {
		shape, start := split.chunk(h.Shape, i), len(out)
		size := shape.Len() * h.Type.Size()
		index = binary.LittleEndian.AppendUint64(index, uint64(start-len(dst)))
		out, err = encode(append(out, make([]byte, prefixSize)...), codec.Array{Type: h.Type, Shape: shape, Data: data[:size:size]})
		if err != nil {
			return dst, err
		}
		var applied Pass
		if out, applied, err = pass.apply(out, start+prefixSize); err != nil {
			return dst, err
		}
		binary.LittleEndian.PutUint32(out[start+4:], uint32(applied))
		binary.LittleEndian.PutUint32(out[start:], uint32(len(out)-start-prefixSize))
		out = binary.LittleEndian.AppendUint32(out, checksum(headerSum, i+1, out[start:]))
		data = data[size:]
	}
	return binary.LittleEndian.AppendUint32(append(out, index...), checksum(headerSum, 0, index)), nil
}

// An Archive is a view of bytes whose checksums all hold.
type Archive struct {
	Header
	Chunks []Chunk

	size int
}

// Open checks all of data, which must be exactly one archive. Damage gives an error that wraps [codec.ErrCorrupt].
// It also takes a bare frame, as an archive of one chunk that has no checksum, fill values or range.
func Open(data []byte) (*Archive, error) {
	if codec.IsFrame(data) {
		return openFrame(data)
	}
	h, split, at, err := parseHeader(data)
	if err != nil {
		return nil, err
	}
	headerSum := binary.LittleEndian.Uint32(data[at-sumSize:])
	a := &Archive{Header: h, size: len(data)}
	count := split.count(h.Shape)
	var index []byte
	for i := range count {
		end := at + prefixSize
		if end <= len(data) {
			end += int(binary.LittleEndian.Uint32(data[at:]))
		}
		if end+sumSize > len(data) {
			return nil, corrupt("chunk %d of %d runs past the end at %d bytes: the archive is truncated, or the chunk's length is wrong",
				i+1, count, len(data))
		}
		if checksum(headerSum, i+1, data[at:end]) != binary.LittleEndian.Uint32(data[end:]) {
			return nil, corrupt("chunk %d of %d, at byte %d, fails its checksum", i+1, count, at)
		}
		chunk := Chunk{Pass: Pass(binary.LittleEndian.Uint32(data[at+4:])), stored: data[at+prefixSize : end]}
		if chunk.Header, chunk.headerSize, err = codec.ParseHeader(chunk.stored); err != nil {
			return nil, fmt.Errorf("chunk %d of %d: %w", i+1, count, err)
		}
		if f := chunk.Header; f.Type != h.Type || !chunk.isSound() || !slices.Equal(f.Shape, split.chunk(h.Shape, i)) {
			return nil, corrupt("chunk %d of %d does not agree with the archive's header", i+1, count)
		}
		a.Chunks = append(a.Chunks, chunk)
		index = binary.LittleEndian.AppendUint64(index, uint64(at))
		at = end + sumSize
	}
	switch size := at + count*offsetSize + sumSize; {
	case len(data) < size:
		return nil, corrupt("the archive is truncated at %d of %d bytes", len(data), size)
	case len(data) > size:
		return nil, corrupt("%d bytes follow the end of the archive", len(data)-size)
	case !slices.Equal(data[at:], binary.LittleEndian.AppendUint32(index, checksum(headerSum, 0, index))):
		return nil, corrupt("the index, at byte %d, fails its checksum", at)
	}
	return a, nil
}

func openFrame(data []byte) (*Archive, error) {
	f, _, err := codec.ParseHeader(data)
	if err != nil {
		return nil, err
	}
	if err := f.Plausible(len(data)); err != nil {
		return nil, err
	}
	if len(data) > f.Size {
		return nil, corrupt("%d bytes follow the end of the frame", len(data)-f.Size)
	}
	h := Header{Type: f.Type, Shape: f.Shape, Bound: codec.Abs(f.Bound), AbsBound: f.Bound, Min: math.Inf(1), Max: math.Inf(-1)}
	return &Archive{Header: h, Chunks: []Chunk{{Header: f, stored: data}}, size: len(data)}, nil
}

// trustedRatio is the highest ratio at which the output is allocated on the header's word alone.
const trustedRatio = 256

// Decode appends the array's elements to dst. It calls decode to fill each chunk from its frame, in order.
// T must be the array's type, or byte. On error it returns dst at its old length.
func Decode[T codec.Float | ~byte](dst []T, a *Archive, decode func(dst codec.Array, frame []byte) error) ([]T, error) {
	per := a.Type.Size() / raw.Size[T]()
	out := slices.Grow(dst, min(a.Shape.Len()*per, trustedRatio*a.size/raw.Size[T]()))
	for i, chunk := range a.Chunks {
		start, n := len(out), chunk.Header.Shape.Len()*per
		out = slices.Grow(out, n)[:start+n]
		frame, err := chunk.Frame()
		if err == nil {
			err = decode(codec.Array{Type: a.Type, Shape: chunk.Header.Shape, Data: raw.View[byte](out[start:])}, frame)
		}
		if err != nil {
			return dst, fmt.Errorf("chunk %d of %d: %w", i+1, len(a.Chunks), err)
		}
	}
	return out, nil
}
