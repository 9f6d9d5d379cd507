package chunks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/stage/sample"
	"github.com/gosz/gosz/internal/store/analysis"
)

// CompressAt writes to w an archive of the values that start src, which it reads twice.
func CompressAt(w io.Writer, src io.ReaderAt, job codec.Job, config *Config) (_ Info, err error) {
	c := newCompression(job, config)
	defer c.close(&err)
	r := source{compression: c, at: src, inPieces: readsAnywhere(src)}
	if job.Bound.IsBudget() {
		r.mosaic = sample.Mosaic(job.Type, job.Shape)
	}
	found, err := r.startAndAnalyse()
	if err != nil {
		return Info{}, err
	}
	load := step{do: c.reading(r.read)}
	if c.header.Chunks() == 1 {
		load.do = func(*worker, int) error { return nil } // The one worker still holds it.
	}
	if job.Bound.IsBudget() {
		return c.writeInBudget(w, found, load, r.mosaic.Array)
	}
	return c.writeAndDescribe(w, found, load)
}

// readsAnywhere reports whether small reads side by side cost no more than one large one. Another reader may have to
// inflate or fetch a large block for each.
func readsAnywhere(r io.ReaderAt) bool {
	switch r := r.(type) {
	case *os.File, *bytes.Reader:
		return true
	case *io.SectionReader:
		outer, _, _ := r.Outer()
		return readsAnywhere(outer)
	}
	return false
}

// A source is the values of a compression, which can be read again.
type source struct {
	*compression
	at       io.ReaderAt
	inPieces bool
	mosaic   sample.Sample // for a budget; the analysis fills it
}

// A task is what one core reads at a time, and a piece is the part of that which stays in its cache.
const taskSize, pieceSize = 1 << 20, 256 << 10

var piecesPool reuse.Pool[byte]

func (s source) readPiece(data []byte, offset int) error {
	n, err := io.ReadFull(io.NewSectionReader(s.at, int64(offset), int64(len(data))), data)
	return s.describeEnd(offset+n, err)
}

// read uses all cores if it can. One core copies from the system's cache far more slowly than the codecs work.
func (s source) read(data []byte, offset int) error {
	if !s.inPieces {
		return s.readPiece(data, offset)
	}
	return parallel.Ranges(len(data), taskSize, func(first, end int) error {
		return s.readPiece(data[first:end], offset+first)
	})
}

// startAndAnalyse starts the workers, and takes the first pass through the values.
func (s source) startAndAnalyse() (found analysis.Report, err error) {
	// A lone chunk is read once, since its worker keeps it.
	if !s.inPieces || s.header.Chunks() == 1 {
		if err := s.start(1); err != nil {
			return found, err
		}
		return analysis.ByParts(s.job, s.visitChunks)
	}
	// Pieces need no workers, so a GPU can start meanwhile.
	ctx, stop := context.WithCancelCause(s.Context)
	defer stop(nil)
	var analysing sync.WaitGroup
	analysing.Go(func() {
		found, err = analysis.ByParts(s.job, func(visit visitor) error { return s.visitPieces(ctx, visit) })
	})
	errStart := s.start(1)
	if errStart != nil {
		stop(errStart)
	}
	analysing.Wait()
	return found, cmp.Or(errStart, err)
}

type visitor = func(part []byte, offset int)

// visitChunks leaves each worker with the chunk that it read last.
func (s source) visitChunks(visit visitor) error {
	s.total += s.header.ArraySize()
	return s.run(s.header.Chunks(), step{do: s.reading(s.read)}, step{do: func(w *worker, i int) error {
		_, offset := s.header.Chunk(i)
		visit(w.data, offset)
		s.mosaic.Add(w.data, offset)
		return nil
	}}, step{true, func(w *worker, _ int) error { return s.advance(len(w.data)) }})
}

// visitPieces writes nothing to main memory, and so takes a third of the time of visitChunks.
func (s source) visitPieces(ctx context.Context, visit visitor) error {
	s.total += s.header.ArraySize()
	for i := range s.header.Chunks() {
		shape, offset := s.header.Chunk(i)
		size := shape.Len() * s.job.Type.Size()
		err := parallel.Ranges(size, taskSize, func(first, end int) error {
			buffer := piecesPool.Get(pieceSize)
			defer piecesPool.Put(buffer)
			for at := first; at < end; at += pieceSize {
				piece := buffer[:min(pieceSize, end-at)]
				if err := s.readPiece(piece, offset+at); err != nil {
					return err
				}
				visit(piece, offset+at)
				s.mosaic.Add(piece, offset+at)
			}
			return nil
		})
		if err := cmp.Or(err, context.Cause(ctx), s.advance(size)); err != nil {
			return err
		}
	}
	return nil
}

// reading returns the step that fills a worker's buffer with a chunk.
func (c *compression) reading(read func(data []byte, offset int) error) func(w *worker, i int) error {
	return func(w *worker, i int) error {
		shape, offset := c.header.Chunk(i)
		w.data = w.reserve(shape.Len() * c.header.Type.Size())
		return read(w.data, offset)
	}
}

// describeEnd takes the error of an io.ReadFull that stopped after so many bytes of the input.
func (c *compression) describeEnd(length int, err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // ReadFull returns these as they are.
		return fmt.Errorf("the input ends after %d bytes, but %v %v values need %d", length, c.header.Shape,
			c.header.Type, c.header.ArraySize())
	}
	return err
}
