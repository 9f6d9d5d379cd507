// Package container is the file format: a header, independent chunks and a trailing index, all under checksums.
// Each chunk holds one frame, which names its own codec. docs/spec/format.md gives the layout.
//
// A [Writer] makes an archive in one pass. A [Reader] reads one in one pass, and a [File] reads chunks in any order.
// Damage gives an error that wraps [codec.ErrCorrupt].
package container

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/wire"
)

// The bytes of a chunk's length and pass, of a checksum, and of an entry of the index.
const prefixSize, sumSize, offsetSize = 8, 4, 8

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

// appendSum ends a part with its checksum.
func appendSum(part []byte) []byte { return le.AppendUint32(part, crc32.Checksum(part, castagnoli)) }

// place adds to a part's checksum: the header's, plus the part's number. So a part is valid only in its own place.
func place(part []byte, addend uint32) {
	sum := part[len(part)-sumSize:]
	le.PutUint32(sum, le.Uint32(sum)+addend)
}

func sumHolds(part []byte, addend uint32) bool {
	end := len(part) - sumSize
	return crc32.Checksum(part[:end], castagnoli)+addend == le.Uint32(part[end:])
}

func corrupt(format string, args ...any) error {
	return damage.Errorf(format, args...)
}

// ErrNoEnd marks the damage of an archive that may only have been cut off, so that [Recover] can help.
var ErrNoEnd = errors.New("the archive has no valid end")

type noEndError struct{ error }

func (e noEndError) Unwrap() []error { return []error{e.error, ErrNoEnd} }

func noEnd(format string, args ...any) error { return noEndError{corrupt(format, args...)} }

// MaxSize returns the most bytes in an archive that has chunks of the default size and no metadata.
func MaxSize(t codec.Type, shape codec.Shape) int {
	const header = 1024
	perChunk := prefixSize + sumSize + offsetSize + codec.MaxFrameSize(t, codec.Shape{0})
	finest := archive.Header{Type: t, Shape: shape}.InChunks(wire.MaxChunkSize).Split.ForInterpolation()
	return header + codec.MaxFrameSize(t, shape) + finest.Count(shape)*perChunk
}
