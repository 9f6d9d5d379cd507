package frame

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
)

// shiftRoom is the most that a shift adds to a frame: a mark and a float64, two sizes, and padding.
const shiftRoom = 1 + 8 + 8 + 3

// ends are the header and the last bytes of a frame in device memory. They are all that a shift changes, so the payload
// can stay where it is.
type ends struct {
	Frame      // as if it had no other bytes; its checksum has not been checked
	headerSize int
	skipped    int // the bytes between the two, a multiple of four
}

// downloadEnds waits for the stream. It fails for a frame of format 1, and for one whose corrections or moves are long.
func downloadEnds(c codec.Codec, device *gpu.Device, src gpu.Buffer, s gpu.Stream) (e ends, err error) {
	const tailSize = shiftRoom + 8*wire.MaxFills + trailerSize
	head := make([]byte, min(src.Size, wire.MaxHeaderSize))
	if err := device.Download(head, src, s); err != nil {
		return e, err
	}
	if e.Header, e.headerSize, err = ParseHeader(head); err != nil {
		return e, err
	} else if e.Header.Version == 1 {
		return e, damage.Errorf("the frame has no trailer")
	} else if err := checkWhole(e.Header, src.Size); err != nil {
		return e, err
	}
	e.skipped = max(e.Header.Size-e.headerSize-tailSize, 0) &^ 3
	e.Data = make([]byte, e.Header.Size-e.skipped)
	copy(e.Data, head[:e.headerSize])
	if err := device.Download(e.Data[e.headerSize:], src.Slice(e.headerSize+e.skipped, e.Header.Size), s); err != nil {
		return e, err
	}
	if e.Payload, e.Trailer, err = splitTrailer(e.Data, e.headerSize); err == nil {
		e.Job, err = e.Header.Job(Only(c))
	}
	return e, err
}

// upload ends a copy of the frame with another refinement, or with none, and returns the copy's size. Its checksum
// changes by just what the ends do, so it fails if the frame's does.
func (e ends) upload(device *gpu.Device, dst gpu.Buffer, refinement []byte, s gpu.Stream) (int, error) {
	le, t := binary.LittleEndian, e.Trailer
	t.Refinement = refinement
	data := t.appendTo(slices.Clone(e.Data[:e.headerSize+len(e.Payload)]), 0)
	size, sum := len(data)+e.skipped, le.Uint32(e.Data[len(e.Data)-4:])
	le.PutUint64(data[wire.SizeAt:], uint64(size))
	if t.HasChecksum {
		sum += e.share(data) - e.share(e.Data)
	}
	le.PutUint32(data[len(data)-4:], sum)
	return size, cmp.Or(device.Upload(dst, data[:e.headerSize], s),
		device.Upload(dst.Slice(e.headerSize+e.skipped, size), data[e.headerSize:], s))
}

// share returns what the bytes of two such ends add to a checksum.
func (e ends) share(data []byte) uint32 {
	words, tail := raw.View[uint32](data[:len(data)-4]), e.headerSize/4
	return hashWords(words[:tail], 0) + hashWords(words[tail:], tail+e.skipped/4)
}

// IsShifted waits for the stream, and reports whether the frame that starts src has a shift. Only a plan that keeps the
// mean makes that on the device.
func IsShifted(c codec.Codec, device *gpu.Device, src gpu.Buffer, s gpu.Stream) bool {
	e, err := downloadEnds(c, device, src, s)
	_, isShifted := e.shift()
	return err == nil && isShifted
}
