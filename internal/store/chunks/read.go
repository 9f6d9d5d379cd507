package chunks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/internal/store/budget"
)

// CompressAt writes to w an archive of the values that start src, which it reads twice.
func CompressAt(w io.Writer, src io.ReaderAt, job codec.Job, config *Config) (_ Info, err error) {
	c := newCompression(job, config)
	defer c.close(&err)
	r := source{c, src, readsAnywhere(src)}
	sample := analysis.NewSample(job.Type, job.Shape.Len())
	var blocks budget.Sample
	if job.Bound.IsBudget() {
		blocks = budget.NewSample(job.Type, job.Shape)
	}
	analyse := func(into *analysis.Tally) error { return r.analyseChunks(into, sample, blocks) }
	tally := analysis.NewTally(c.job)
	if r.inPieces && c.header.Chunks() > 1 && !job.Bound.IsBudget() {
		analyse = func(into *analysis.Tally) error { return r.analysePieces(c.Context, into, sample) }
		// That needs no workers, so a GPU can start meanwhile.
		ctx, stop := context.WithCancelCause(c.Context)
		defer stop(nil)
		analysed := make(chan error)
		go func() { analysed <- r.analysePieces(ctx, tally, sample) }()
		if err = c.start(1); err != nil {
			stop(err)
		}
		err = cmp.Or(err, <-analysed)
	} else if err = c.start(1); err == nil {
		err = analyse(tally)
	}
	if err != nil {
		return Info{}, err
	}
	found, err := tally.Finish(sample, analyse)
	if err != nil {
		return Info{}, err
	}
	load := step{do: c.reading(r.read)}
	if c.header.Chunks() == 1 {
		load.do = func(*worker, int) error { return nil } // The one worker still holds it.
	}
	if job.Bound.IsBudget() {
		return c.writeInBudget(w, found, load, blocks)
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

// analyseChunks leaves each worker with the chunk that it read last.
func (s source) analyseChunks(into *analysis.Tally, sample analysis.Sample, blocks budget.Sample) error {
	s.total += s.header.ArraySize()
	return s.run(s.header.Chunks(), step{do: s.reading(s.read)}, step{do: func(w *worker, i int) error {
		_, offset := s.header.Chunk(i)
		sample.Add(w.data, offset)
		blocks.Add(w.data, offset)
		into.Add(codec.Array{Type: s.job.Type, Data: w.data})
		return nil
	}}, step{true, func(w *worker, _ int) error { return s.advance(len(w.data)) }})
}

// analysePieces writes nothing to main memory, and so takes a third of the time of analyseChunks.
func (s source) analysePieces(ctx context.Context, into *analysis.Tally, sample analysis.Sample) error {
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
				sample.Add(piece, offset+at)
				into.Add(codec.Array{Type: s.job.Type, Data: piece})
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
