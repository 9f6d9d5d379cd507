package container

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
)

const magic = "\x89gsz"

// ErrNotArchive means that data does not even begin as an archive does.
var ErrNotArchive = errors.New("not a gosz archive")

// hasIndex reports whether an index follows the chunks. From format 2 on, a lone chunk goes without,
// unless it is that of a series.
func hasIndex(h archive.Header) bool { return h.Version == 1 || h.Series || h.Chunks() > 1 }

// The header's flags. Format 1 has only the first.
const (
	exactZerosFlag = 1 << iota
	validRangeFlag
	seriesFlag
)

// levelRankShift is where the flags have the rank of a level.
const levelRankShift = 4

// fixed is the start of the header. The extents, the fills, any valid range, the metadata and the checksum follow it.
type fixed struct {
	Magic                                   [len(magic)]byte
	Version                                 uint8
	Type                                    codec.Type
	Rank, Fills                             uint8
	Fortran                                 bool
	Flags                                   uint8
	Mode                                    codec.Mode
	SplitAxis                               uint8
	SplitStep, MetadataSize, MetadataStored uint32
	Bound, AbsBound, Min, Max               float64
}

func marshal(h archive.Header) (out []byte, err error) {
	if err := cmp.Or(h.Type.Check(), h.Shape.Check()); err != nil {
		return nil, err
	}
	if !h.Split.Fits(h.Type, h.Shape) {
		return nil, fmt.Errorf("the chunks do not fit shape %v", h.Shape)
	}
	if len(h.Fills) > wire.MaxFills {
		return nil, fmt.Errorf("%d fill values, but the limit is %d", len(h.Fills), wire.MaxFills)
	}
	var text, stored []byte
	if len(h.Metadata) > 0 {
		if text, err = json.Marshal(h.Metadata); err == nil && len(text) > wire.MaxMetadataSize {
			err = fmt.Errorf("the metadata takes %d bytes, but the limit is %d", len(text), wire.MaxMetadataSize)
		}
		if err == nil {
			stored, err = lossless.Zstd.Append(nil, text)
		}
		if err != nil {
			return nil, err
		}
	}
	f := fixed{
		Magic: [len(magic)]byte([]byte(magic)), Version: uint8(h.Version), Type: h.Type,
		Rank: uint8(len(h.Shape)), Fills: uint8(len(h.Fills)), Fortran: h.Fortran, Mode: h.Bound.Mode,
		SplitAxis: uint8(h.Split.Axis), SplitStep: uint32(h.Split.Step),
		MetadataSize: uint32(len(text)), MetadataStored: uint32(len(stored)),
		Bound: h.Bound.Value, AbsBound: h.AbsBound, Min: h.Min, Max: h.Max,
	}
	// A point-wise bound has no absolute one, so its floor takes that place.
	if h.Bound.Mode == codec.Pointwise {
		f.AbsBound = h.Bound.Floor
	}
	f.Flags |= uint8(h.Bound.LevelRank) << levelRankShift
	numbers := slices.Clip(h.Fills)
	if h.ExactZeros {
		f.Flags |= exactZerosFlag
	}
	if h.Valid != nil {
		f.Flags |= validRangeFlag
		numbers = append(numbers, h.Valid.Min, h.Valid.Max)
	}
	if h.Series {
		f.Flags |= seriesFlag
		h = WithSteps(h, 0)
	}
	out, err = binary.Append(nil, le, f)
	for _, extent := range h.Shape {
		out = le.AppendUint64(out, uint64(extent))
	}
	return appendSum(append(append(out, raw.View[byte](numbers)...), stored...)), err
}

// numbers returns how many fields of 64 bits follow the fixed part.
func (f fixed) numbers() int {
	count := int(f.Rank) + int(f.Fills)
	if f.Flags&validRangeFlag != 0 {
		count += 2
	}
	return count
}

// readHeader also returns the header's length and checksum.
func readHeader(r io.Reader) (h archive.Header, size int, sum uint32, err error) {
	var f fixed
	data := make([]byte, binary.Size(f))
	n, err := io.ReadFull(r, data)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return h, 0, 0, err
	case !bytes.HasPrefix(data, []byte(magic[:min(len(magic), n)])):
		return h, 0, 0, fmt.Errorf("%w: %w: it does not begin with %q", codec.ErrCorrupt, ErrNotArchive, magic)
	case err != nil:
		return h, 0, 0, corrupt("the archive is truncated at %d bytes, inside its header", n)
	}
	if _, err := binary.Decode(data, le, &f); err != nil {
		return h, 0, 0, err
	}
	if err := frame.CheckVersion(int(f.Version)); err != nil {
		return h, 0, 0, err
	}
	if f.MetadataSize > wire.MaxMetadataSize || f.MetadataStored > 2*wire.MaxMetadataSize ||
		f.Fills > wire.MaxFills {
		return h, 0, 0, corrupt("the header's lengths are past their limits")
	}
	if err := readFull(r, &data, n, 8*f.numbers()+int(f.MetadataStored)+sumSize, "the header"); err != nil {
		return h, 0, 0, err
	}
	if !sumHolds(data, 0) {
		return h, 0, 0, corrupt("the header fails its checksum")
	}
	if h, err = f.header(data[n : len(data)-sumSize]); err != nil {
		return h, 0, 0, corrupt("header: %v", err)
	}
	return h, len(data), le.Uint32(data[len(data)-sumSize:]), nil
}

func (f fixed) header(rest []byte) (archive.Header, error) {
	h := archive.Header{
		Version: int(f.Version), Type: f.Type, Shape: make(codec.Shape, f.Rank), Fortran: f.Fortran,
		Series:   f.Flags&seriesFlag != 0,
		Split:    archive.Split{Axis: int(f.SplitAxis), Step: int(f.SplitStep)},
		Bound:    codec.Bound{Mode: f.Mode, Value: f.Bound, LevelRank: int(f.Flags >> levelRankShift)},
		AbsBound: f.AbsBound, ExactZeros: f.Flags&exactZerosFlag != 0, Min: f.Min, Max: f.Max,
	}
	if f.Mode == codec.Pointwise {
		h.Bound.Floor, h.AbsBound = f.AbsBound, 0
	}
	for i := range h.Shape {
		h.Shape[i], rest = int(le.Uint64(rest)), rest[8:]
	}
	size := 8 * (f.numbers() - len(h.Shape))
	numbers, rest := raw.View[float64](rest[:size]), rest[size:]
	h.Fills = append(h.Fills, numbers[:f.Fills]...)
	if f.Flags&validRangeFlag != 0 {
		h.Valid = &codec.Interval{Min: numbers[f.Fills], Max: numbers[f.Fills+1]}
	}
	if err := cmp.Or(h.Type.Check(), h.Shape.Check()); err != nil {
		return h, err
	}
	if h.Series {
		if len(h.Shape) == 0 || h.Shape[1:].Len() == 0 || h.Split.Step == 0 {
			return h, fmt.Errorf("shape %v cannot be that of a series", h.Shape)
		}
		h = WithSteps(h, MaxSteps(h.Shape[1:]))
	}
	if !h.Split.Fits(h.Type, h.Shape) {
		return h, fmt.Errorf("the chunks do not fit shape %v", h.Shape)
	}
	if f.MetadataSize == 0 {
		return h, nil
	}
	text := make([]byte, f.MetadataSize)
	if err := lossless.Zstd.Fill(text, rest); err != nil {
		return h, err
	}
	err := json.Unmarshal(text, &h.Metadata)
	return h, err
}
