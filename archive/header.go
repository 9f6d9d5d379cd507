package archive

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/gosz/gosz/codec"
)

const (
	magic = "\x89gsz"

	// Version is the version of the format that this package writes.
	Version = 1

	// MaxMetadataSize is the most bytes that a header's metadata may take as JSON.
	MaxMetadataSize = 1 << 20
)

// A Header describes the array in an archive.
type Header struct {
	Type    codec.Type
	Shape   codec.Shape // in memory order, slowest axis first
	Fortran bool        // whether the array's owner numbers its axes the other way round

	Bound    codec.Bound // as it was asked for
	AbsBound float64     // as it was resolved
	Fills    []float64   // declared or detected
	Min, Max float64     // of the ordinary values; Min exceeds Max where there are none, or they are not known

	Metadata map[string]string
}

// fixed is the part of the header that is followed by the extents, the fills, the metadata and the checksum.
type fixed struct {
	Magic                     [len(magic)]byte
	Version                   uint8
	Type                      codec.Type
	Rank, Fills               uint8
	Fortran                   bool
	Mode                      codec.Mode
	SplitAxis                 uint16
	SplitStep, MetadataSize   uint32
	Bound, AbsBound, Min, Max float64
}

func (h Header) append(dst []byte, s split) (out []byte, sum uint32, err error) {
	var metadata []byte
	if len(h.Metadata) > 0 {
		if metadata, err = json.Marshal(h.Metadata); err != nil {
			return dst, 0, err
		}
	}
	if len(metadata) > MaxMetadataSize {
		return dst, 0, fmt.Errorf("the metadata takes %d bytes, but the limit is %d", len(metadata), MaxMetadataSize)
	}
	if len(h.Fills) > codec.MaxFills {
		return dst, 0, fmt.Errorf("%d fill values, but the limit is %d", len(h.Fills), codec.MaxFills)
	}
	extents := make([]int64, len(h.Shape))
	for i, extent := range h.Shape {
		extents[i] = int64(extent)
	}
	f := fixed{
		Magic: [len(magic)]byte([]byte(magic)), Version: Version, Type: h.Type, Rank: uint8(len(h.Shape)), Fills: uint8(len(h.Fills)),
		Fortran: h.Fortran, Mode: h.Bound.Mode, SplitAxis: uint16(s.axis), SplitStep: uint32(s.step), MetadataSize: uint32(len(metadata)),
		Bound: h.Bound.Value, AbsBound: h.AbsBound, Min: h.Min, Max: h.Max,
	}
	out = dst
	for _, part := range []any{f, extents, h.Fills, metadata} {
		if out, err = binary.Append(out, binary.LittleEndian, part); err != nil {
			return dst, 0, err
		}
	}
	sum = crc32.Checksum(out[len(dst):], castagnoli)
	return binary.LittleEndian.AppendUint32(out, sum), sum, nil
}

// parseHeader also returns the header's length.
func parseHeader(data []byte) (Header, split, int, error) {
	fail := func(format string, args ...any) (Header, split, int, error) {
		return Header{}, split{}, 0, corrupt(format, args...)
	}
	if !bytes.HasPrefix(data, []byte(magic[:min(len(magic), len(data))])) {
		return fail("not a gosz archive: it does not begin with %q", magic)
	}
	var f fixed
	at, err := binary.Decode(data, binary.LittleEndian, &f)
	if err != nil {
		return fail("the archive is truncated at %d bytes, inside its header", len(data))
	}
	if f.Version != Version {
		return fail("format version %d, but this gosz reads version %d: the archive is newer, or its header is wrong", f.Version, Version)
	}
	fillsAt := at + 8*int(f.Rank)
	metadataAt := fillsAt + 8*int(f.Fills)
	end := metadataAt + int(f.MetadataSize)
	if end+sumSize > len(data) {
		return fail("the header runs past the end at %d bytes: the archive is truncated, or the header's length is wrong", len(data))
	}
	if crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return fail("the header fails its checksum")
	}

	h := Header{
		Type: f.Type, Shape: make(codec.Shape, f.Rank), Fortran: f.Fortran,
		Bound: codec.Bound{Mode: f.Mode, Value: f.Bound}, AbsBound: f.AbsBound, Min: f.Min, Max: f.Max,
	}
	for i := range h.Shape {
		h.Shape[i] = int(binary.LittleEndian.Uint64(data[at+8*i:]))
	}
	var errFills, errMetadata error
	if f.Fills > 0 {
		h.Fills = make([]float64, f.Fills)
		_, errFills = binary.Decode(data[fillsAt:], binary.LittleEndian, h.Fills)
	}
	if f.MetadataSize > 0 {
		errMetadata = json.Unmarshal(data[metadataAt:end], &h.Metadata)
	}
	if err := cmp.Or(h.Type.Check(), h.Shape.Check(), errFills, errMetadata); err != nil {
		return fail("header: %v", err)
	}
	s := split{int(f.SplitAxis), int(f.SplitStep)}
	if !s.fits(h.Type, h.Shape) {
		return fail("header: the chunks do not fit shape %v", h.Shape)
	}
	return h, s, end + sumSize, nil
}
