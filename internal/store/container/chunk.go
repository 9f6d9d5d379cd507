package container

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
)

// Stored is a chunk as it was read. Its checksum has not been checked.
type Stored struct {
	header     archive.Header
	number, at int
	headerSum  uint32
	isBare     bool
	data       []byte
	cut        int // the bytes that are left out of a frame for a preview; data is then only that frame, and checked
}

func (s Stored) String() string {
	if s.header.Series {
		return fmt.Sprintf("chunk %d", s.number+1)
	}
	return fmt.Sprintf("chunk %d of %d", s.number+1, s.header.Chunks())
}

// Head returns the archive's header. For a series that is read as a stream, only the last chunk's has its length.
func (s Stored) Head() archive.Header { return s.header }

// Open checks the chunk, and returns its frame with the pass undone, and that pass. The caller must not modify the
// frame.
func (s Stored) Open() (data []byte, pass Pass, err error) {
	if s.isBare {
		return s.data, NoPass, nil
	}
	data, pass = s.data, NoPass
	if s.cut == 0 {
		if !sumHolds(s.data, s.addend()) {
			return nil, 0, s.failure()
		}
		if data, pass, err = openChunk(s.data); err != nil {
			return nil, 0, fmt.Errorf("%v: %w", s, err)
		}
	}
	shape, _ := s.header.Chunk(s.number)
	if h, _, err := frame.ParseHeader(data); err != nil || h.Type != s.header.Type || !slices.Equal(h.Shape, shape) {
		return nil, 0, corrupt("%v does not agree with the archive's header", s)
	}
	return data, pass, nil
}

// Frame is [Stored.Open], and opens the frame too.
func (s Stored) Frame(resolve frame.Resolver) (frame.Frame, error) {
	data, _, err := s.Open()
	if err != nil {
		return frame.Frame{}, err
	}
	f, err := frame.OpenCut(data, s.cut, resolve)
	if err != nil {
		return f, fmt.Errorf("%v: %w", s, err)
	}
	return f, nil
}

// addend returns what the chunk's place adds to its checksum.
func (s Stored) addend() uint32 { return s.headerSum + uint32(s.number+1) }

func (s Stored) failure() error { return corrupt("%v, at byte %d, fails its checksum", s, s.at) }

// openChunk returns the frame and the pass of a chunk from [NewChunk]. It does not look at the checksum.
func openChunk(chunk []byte) ([]byte, Pass, error) {
	stored, pass := chunk[prefixSize:len(chunk)-sumSize], Pass(le.Uint32(chunk[4:]))
	h, headerSize, err := frame.ParseHeader(stored)
	switch {
	case err != nil:
		return nil, 0, err
	case int(le.Uint32(chunk)) != len(stored):
	case pass == NoPass && h.Size == len(stored):
		return stored, pass, nil
	case pass == guided && h.Size == len(stored)-guideSize:
		return stored[:h.Size], NoPass, nil
	case pass == Zstd && h.Size <= min(codec.MaxFrameSize(h.Type, h.Shape), 2*wire.MaxChunkSize):
		data := make([]byte, h.Size)
		copy(data, stored[:headerSize])
		return data, pass, lossless.Zstd.Fill(data[headerSize:], stored[headerSize:])
	}
	return nil, 0, corrupt("its length or its pass does not agree with its frame")
}

func maxFrameSize(h archive.Header, i int) int {
	shape, _ := h.Chunk(i)
	return codec.MaxFrameSize(h.Type, shape)
}
