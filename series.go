package gosz

import (
	"fmt"
	"io"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/store/chunks"
	"github.com/gosz/gosz/internal/store/container"
)

// A Series is a [Writer] whose first axis is open-ended: it takes steps of one shape, such as a simulation's
// checkpoints, until it is closed. One goroutine at a time may use it.
//
// Each step is a chunk, and has gone to the underlying writer when the Write that completes it returns. If the program
// then crashes, [Recover] gives it back. A step over 64 MiB is several chunks. Steps share a chunk if they are under
// 4 KiB, or if [WithChunkSize] leaves room for several, which compresses better and puts more at risk.
// Once the context of [WithContext] is done, Write takes no more, and Close still saves every whole step.
type Series struct {
	series *chunks.Series
	info   chunks.Info
}

// NewSeries starts an archive on w. The bound must be absolute, point-wise or by level. The caller must
// close the Series.
func NewSeries(w io.Writer, t codec.Type, step Shape, bound Bound, opts ...Option) (*Series, error) {
	if bound.NeedsRange() {
		return nil, fmt.Errorf("%v: %w", bound, ErrNeedsRange)
	}
	if err := t.Check(); err != nil {
		return nil, err
	}
	s := newSettings(slices.Concat([]Option{WithChunkSize(chunks.StepChunkSize(t, step))}, opts))
	job, err := s.job(t, step, bound)
	if err != nil {
		return nil, err
	}
	if step.Len() == 0 || len(step) == wire.MaxRank {
		return nil, fmt.Errorf("a step must hold values and have at most %d axes, but its shape is %v",
			wire.MaxRank-1, step)
	}
	series, err := chunks.NewSeries(w, job, &s.Config)
	if err != nil {
		return nil, err
	}
	return &Series{series: series}, nil
}

// Write takes more little-endian values, in C order and in pieces of any size.
func (s *Series) Write(values []byte) (int, error) { return s.series.Write(values) }

// Steps returns how many whole steps have gone to the underlying writer.
func (s *Series) Steps() int { return s.series.Steps() }

// Close ends the archive and frees all that the Series holds. It does not close the underlying writer.
// If the last step is incomplete, it saves the whole steps, leaves the archive for [Recover], and returns an error.
// Once the context is done, it drops that step instead, and ends the archive. If the step has several chunks and some
// are written, that needs an underlying writer that can seek and truncate, such as a file.
func (s *Series) Close() error {
	info, err := s.series.Close()
	if err == nil {
		s.info = info
	}
	return err
}

// Info describes the archive, once Close has succeeded.
func (s *Series) Info() Info { return Info(s.info) }

// A Recovery is what is left of an archive that was cut off.
type Recovery struct {
	// File reads any region that lies in the whole chunks. Any other gives [codec.ErrCorrupt].
	File *File

	Chunks int // that are whole
	Values int // in those chunks, which hold the start of the array in C order

	// Steps is as much of the first axis as is whole, with all of the other axes.
	// It has fewer than Values only if the archive ends inside a step of several chunks.
	Steps Region
}

// Recover is [Open] for an archive that may be cut off, or a [Series] that was never closed. It checks the chunks from
// the first, and stops at the first that is not whole. If there is none before that, it returns an error.
func Recover(r io.ReaderAt, size int64, opts ...Option) (Recovery, error) {
	source, err := container.Recover(newSettings(opts).Context, r, int(size))
	if err != nil {
		return Recovery{}, err
	}
	found := Recovery{
		File:   &File{source.Header, source, int(size), opts},
		Chunks: source.Found(), Values: source.Shape.Len(), Steps: codec.Whole(source.Shape),
	}
	if found.Chunks < source.Chunks() {
		_, offset := source.Chunk(found.Chunks)
		found.Values = offset / source.Type.Size()
		found.Steps[0].End = found.Values / source.Shape[1:].Len()
	}
	return found, nil
}
