package lossless

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// leastPlane is the size from which a plane gains more by a table of its own than its frame costs.
const leastPlane = 1 << 10

// AppendZstdPlanes is [Zstd]'s Append for so many planes of a shuffle. It gives each a frame of its own, since their
// bytes are not alike. A decoder takes such frames as one.
func AppendZstdPlanes(dst, planes []byte, count int) (_ []byte, err error) {
	if len(planes) < leastPlane*count {
		return Zstd.Append(dst, planes)
	}
	for plane := range slices.Chunk(planes, len(planes)/count) {
		start := len(dst)
		if dst, err = Zstd.Append(dst, plane); err != nil {
			return dst, err
		}
		dst = orLiterals(dst, start, plane)
	}
	return dst, nil
}

var huffmanScratch = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// orLiterals replaces the frame at dst[start:] with one that has no matches, if that is smaller. Noise of few distinct
// bytes, such as exponents, is full of chance matches that cost more than they save, and the encoder cannot be told
// to leave them. RFC 8878 has the layout.
func orLiterals(dst []byte, start int, plane []byte) []byte {
	const (
		magic, singleSegment = 0xfd2fb528, 0b1010_0000 // the second also says that the size has four bytes
		lastCompressedBlock  = 0b101
		fourHuffmanStreams   = 0b1110 // whose two sizes have 18 bits each
		overhead             = 4 + 1 + 4 + 3 + 5 + 1
		mostInBlock          = 128 << 10
	)
	// No Huffman code takes under a bit a byte.
	size := len(dst) - start
	if len(plane) > mostInBlock || size <= len(plane)/8 {
		return dst
	}
	scratch := huffmanScratch.Get().(*huff0.Scratch)
	defer huffmanScratch.Put(scratch)
	coded, _, err := huff0.Compress4X(plane, scratch)
	if err != nil || overhead+len(coded) >= min(size, len(plane)) {
		return dst // The error says that the plane does not shrink.
	}
	le := binary.LittleEndian
	field := func(value, size int) []byte { return le.AppendUint64(nil, uint64(value))[:size] }
	dst = append(le.AppendUint32(dst[:start], magic), singleSegment)
	dst = le.AppendUint32(dst, uint32(len(plane)))
	dst = append(dst, field(lastCompressedBlock|(5+len(coded)+1)<<3, 3)...)
	dst = append(dst, field(fourHuffmanStreams|len(plane)<<4|len(coded)<<22, 5)...)
	return append(append(dst, coded...), 0) // There are no sequences.
}
