package container

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
)

// An archive and its one frame take 200 bytes to say the same things twice, which is a third of a small chunk of a
// store. The short form says each once. It is turned into the usual form as it is opened, so nothing else knows of it.
const (
	shortFlag, refinedFlag = 0x80, 0x40 // in the type
	typeAt                 = len(magic) + 1
	lengthAt               = typeAt + 1
	shortLead              = lengthAt + 2

	// maxShortArray and maxShort limit the array and the archive that are worth the copies.
	maxShortArray, maxShort = 1 << 20, 1 << 15
)

func mayBeShort(h archive.Header) bool {
	isPlain := !hasIndex(h) && len(h.Metadata) == 0 && h.Valid == nil
	return isPlain && (h.Type == codec.Float32 || h.Type == codec.Float64) && h.ArraySize() <= maxShortArray
}

func isShort(start []byte) bool {
	return len(start) > typeAt && bytes.HasPrefix(start, []byte(magic)) && start[typeAt]&shortFlag != 0
}

// withFrameRange gives a header the range of its one frame, if its own extremes are kept as fill values. The frame's
// range leaves those out, and the short form has room for only one range.
func withFrameRange(h archive.Header, chunk []byte) archive.Header {
	if slices.Contains(h.Fills, h.Min) || slices.Contains(h.Fills, h.Max) {
		if f, err := frame.Parse(chunk[prefixSize:]); err == nil {
			h.Min, h.Max = f.Trailer.Range.Min, f.Trailer.Range.Max
		}
	}
	return h
}

// shorten returns the short form of an archive's header and its one chunk, or nil if that cannot say all of them.
func shorten(h archive.Header, header, chunk []byte) []byte {
	if len(header)+len(chunk) > maxShort {
		return nil
	}
	f, err := frame.Parse(chunk[prefixSize:])
	if err != nil {
		return nil
	}
	out := append([]byte(magic), codec.FormatVersion, byte(h.Type)|shortFlag, 0, 0)
	out = append(out, byte(len(h.Shape))|byte(h.Bound.Mode)<<4|flag(h.Fortran)<<7)
	out = append(out, byte(len(h.Fills))|flag(h.ExactZeros)<<7)
	for _, extent := range h.Shape {
		out = binary.AppendUvarint(out, uint64(extent))
	}
	out = le.AppendUint64(out, math.Float64bits(h.Bound.Value))
	if h.Bound.Mode != codec.Absolute {
		out = le.AppendUint64(out, math.Float64bits(h.AbsBound))
	}
	for _, x := range append([]float64{h.Min, h.Max}, h.Fills...) {
		if h.Type == codec.Float32 {
			out = le.AppendUint32(out, math.Float32bits(float32(x)))
		} else {
			out = le.AppendUint64(out, math.Float64bits(x))
		}
	}
	spec := spelling.Spec(f.Header.Codec, f.Header.Options)
	out = append(append(append(out, byte(len(spec))), spec...), f.Payload...)
	if refinement := f.Trailer.Refinement; refinement != nil {
		out = le.AppendUint16(append(out, refinement...), uint16(len(refinement)))
		out[typeAt] |= refinedFlag
	}
	le.PutUint16(out[lengthAt:], uint16(len(out)+sumSize))
	out = appendSum(out)
	if again, err := lengthen(out); err != nil || !bytes.Equal(again.data, slices.Concat(header, chunk)) {
		return nil
	}
	return out
}

func flag(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// readShort reads an archive in the short form, with nothing after it. It returns the usual form, and the size read.
func readShort(r io.Reader) (f *File, size int, err error) {
	var short []byte
	if err := readFull(r, &short, 0, shortLead, "the header"); err != nil {
		return nil, 0, err
	}
	if err := frame.CheckVersion(int(short[len(magic)])); err != nil {
		return nil, 0, err
	}
	size = max(int(le.Uint16(short[lengthAt:])), shortLead+sumSize)
	if err := readFull(r, &short, shortLead, size-shortLead, "the chunk"); err != nil {
		return nil, 0, err
	}
	if !sumHolds(short, 0) {
		return nil, 0, corrupt("the archive fails its checksum")
	}
	if err := checkEnd(r); err != nil {
		return nil, 0, err
	}
	if f, err = lengthen(short); err != nil {
		return nil, 0, corrupt("header: %v", err)
	}
	return f, size, nil
}

// Describe returns the header of an archive in memory. Of the short form, it makes nothing else.
func Describe(data []byte) (archive.Header, error) {
	if isShort(data) && len(data) >= shortLead+sumSize && sumHolds(data, 0) {
		if h, _, err := readShortHeader(data); err == nil {
			return h, nil
		}
	}
	f, err := OpenBytes(data)
	if err != nil {
		return archive.Header{}, err
	}
	return f.Header, nil
}

// lengthen is the inverse of [shorten].
func lengthen(short []byte) (*File, error) {
	h, r, errHeader := readShortHeader(short)
	specSize, errSize := r.ReadByte()
	name, options, errSpec := spelling.ParseSpec(string(r.Next(int(specSize))))
	if err := cmp.Or(errHeader, errSize, errSpec); err != nil {
		return nil, err
	}
	f := frame.Frame{
		Header: codec.Header{
			Version: h.Version, Codec: name, Options: options, Type: h.Type, Shape: h.Shape, Bound: h.AbsBound,
		},
		Payload: r.Bytes(),
		Trailer: frame.Trailer{Fills: withoutCodes(h), Range: codec.Interval{Min: h.Min, Max: h.Max}},
	}
	if short[typeAt]&refinedFlag != 0 {
		end := len(f.Payload) - 2
		if end < 0 || int(le.Uint16(f.Payload[end:])) > end {
			return nil, errors.New("the refinement does not fit")
		}
		start := end - int(le.Uint16(f.Payload[end:]))
		f.Payload, f.Trailer.Refinement = f.Payload[:start], f.Payload[start:end]
	}
	header, errHeader := marshal(h)
	// The chunk is made where it will lie, if it fits.
	header = slices.Grow(header, len(short)+wire.MaxHeaderSize/2)
	chunk, _, errChunk := NewChunk(header[len(header):], NoPass, f.Append)
	if err := cmp.Or(errHeader, errChunk); err != nil {
		return nil, err
	}
	if len(chunk)-prefixSize-sumSize > maxFrameSize(h, 0) {
		return nil, errors.New("the chunk is too long for its shape")
	}
	sum := le.Uint32(header[len(header)-sumSize:])
	place(chunk, sum+1)
	whole := append(header, chunk...)
	starts := []int{len(header), len(whole)}
	return &File{Header: h, r: bytes.NewReader(whole), data: whole, headerSum: sum, starts: starts}, nil
}

// readShortHeader also returns what follows the header.
func readShortHeader(short []byte) (h archive.Header, r *bytes.Buffer, err error) {
	r = bytes.NewBuffer(short[shortLead : len(short)-sumSize])
	version, t := int(short[len(magic)]), codec.Type(short[typeAt]&^(shortFlag|refinedFlag))
	var counts [2]byte
	errs := []error{binary.Read(r, le, &counts)}
	h = archive.Header{
		Version: version, Type: t, Shape: make(codec.Shape, counts[0]&15),
		Bound:   codec.Bound{Mode: codec.Mode(counts[0] >> 4 & 7)},
		Fortran: counts[0]>>7 != 0, ExactZeros: counts[1]>>7 != 0,
	}
	for i := range h.Shape {
		extent, err := binary.ReadUvarint(r)
		h.Shape[i], errs = int(extent), append(errs, err)
	}
	errs = append(errs, binary.Read(r, le, &h.Bound.Value))
	if h.AbsBound = h.Bound.Value; h.Bound.Mode != codec.Absolute {
		errs = append(errs, binary.Read(r, le, &h.AbsBound))
	}
	if err := cmp.Or(cmp.Or(errs...), t.Check(), h.Shape.Check()); err != nil {
		return h, r, err
	}
	numbers := codec.NewArray(t, codec.Shape{2 + int(counts[1]&127)})
	if copy(numbers.Data, r.Next(len(numbers.Data))) < len(numbers.Data) || !mayBeShort(h) {
		return h, r, errors.New("it does not suit the short form")
	}
	h.Min, h.Max = numbers.At(0), numbers.At(1)
	for i := 2; i < numbers.Shape.Len(); i++ {
		h.Fills = append(h.Fills, numbers.At(i))
	}
	return h, r, nil
}

func withoutCodes(h archive.Header) []float64 {
	return slices.DeleteFunc(slices.Clone(h.Fills), func(x float64) bool { return h.Type.IsMissingCode(x) })
}
