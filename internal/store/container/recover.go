package container

import (
	"context"
	"errors"
	"io"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
)

// Recover opens an archive without its index. It reads the chunks from the first, and keeps those that come before
// the first that is cut off or damaged. A series gets as many steps as they reach into.
func Recover(ctx context.Context, r io.ReaderAt, size int) (*File, error) {
	stream, err := NewReader(io.NewSectionReader(r, 0, int64(size)))
	if err != nil {
		return nil, err
	} else if stream.shortSize > 0 {
		return Open(r, size)
	}
	f := &File{Header: stream.Header, r: r, headerSum: stream.headerSum, starts: []int{stream.at}}
	var buffer []byte
	for f.Found() < f.Chunks() {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		stored, err := stream.next(&buffer)
		if err == nil {
			stored.header = f.endingWith(stored)
			_, _, err = stored.Open()
		}
		if errors.Is(err, codec.ErrCorrupt) {
			break
		} else if err != nil {
			return nil, err
		}
		f.Header, f.starts = stored.header, append(f.starts, stream.at)
	}
	if f.Found() == 0 && f.Shape.Len() > 0 {
		return nil, corrupt("the archive has no whole chunk to recover")
	}
	if f.Series && f.Shape.Len() > 0 {
		f.Header = WithSteps(f.Header, f.Split.Region(f.Shape, f.Found()-1)[0].End)
	}
	return f, nil
}

// endingWith returns the header, with the length of a series set if a chunk has fewer steps than a full one.
// That is then the last. Whatever is wrong with the chunk is left for [Stored.Open] to find.
func (f *File) endingWith(s Stored) archive.Header {
	data, _, err := frame.ParseHeader(s.data[prefixSize:])
	if !f.Series || err != nil || len(data.Shape) != len(f.Shape) || data.Shape[0] >= f.Split.Step {
		return f.Header
	}
	if steps := s.number*f.Split.Step + data.Shape[0]; data.Shape[0] > 0 && steps < f.Shape[0] || steps == 0 {
		return WithSteps(f.Header, steps)
	}
	return f.Header
}

// Found returns how many chunks can be loaded: all of them, unless the file is from [Recover].
func (f *File) Found() int { return len(f.starts) - 1 }
