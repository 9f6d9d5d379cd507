package chunks

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/internal/store/container"
)

// A Series writes an archive whose first axis is open-ended. It writes each chunk as soon as it has its values.
type Series struct {
	c     *compression
	stop  context.Context // ends the taking of values, but not the saving of those taken
	out   *container.Writer
	job   codec.Job // of the chunks
	info  Info
	chunk int    // the number of the one being filled
	held  []byte // its values so far
	saved int    // the bytes of the array in the chunks before it
	err   error  // once set, it is all that any call gives
}

// smallStepsChunk is the size of the chunks of a series whose steps are each too small to be one.
const smallStepsChunk = 64 << 10

// StepChunkSize returns the limit on chunks that gives each step of a series its own.
func StepChunkSize(t codec.Type, step codec.Shape) int {
	size := step.Len() * t.Size()
	if size < wire.MinChunkSize {
		return smallStepsChunk
	}
	return min(size, wire.MaxChunkSize)
}

// NewSeries writes the header. The job's shape is that of one step.
func NewSeries(w io.Writer, job codec.Job, config *Config) (*Series, error) {
	job.Shape = slices.Concat(codec.Shape{container.MaxSteps(job.Shape)}, job.Shape)
	stop := config.Context
	config.series, config.Context = true, context.WithoutCancel(stop)
	c := newCompression(job, config)
	err := c.start(1)
	if err != nil {
		return nil, err
	}
	found := analysis.NewTally(c.job).Report()
	s := &Series{c: c, stop: stop, job: found.Apply(c.job), info: Info{Header: c.headerFor(found)}}
	if s.out, err = container.NewWriter(w, s.info.Header); err != nil {
		c.close(&err)
		return nil, err
	}
	return s, nil
}

func (s *Series) stepSize() int { return s.job.Shape[1:].Len() * s.job.Type.Size() }

// Steps returns how many steps are in the archive so far.
func (s *Series) Steps() int { return s.saved / s.stepSize() }

// Write takes more of the array's bytes.
func (s *Series) Write(values []byte) (int, error) {
	rest := values
	for len(rest) > 0 && s.err == nil {
		if err := context.Cause(s.stop); err != nil {
			return len(values) - len(rest), err
		}
		if s.chunk == s.c.header.Chunks() {
			return len(values) - len(rest), fmt.Errorf("the series has reached the limit of %d steps", s.Steps())
		}
		shape, _ := s.c.header.Chunk(s.chunk)
		size := shape.Len() * s.job.Type.Size()
		n := min(size-len(s.held), len(rest))
		s.held, rest = append(slices.Grow(s.held, size-len(s.held)), rest[:n]...), rest[n:]
		if len(s.held) == size {
			s.err = s.save(shape)
		}
	}
	return len(values) - len(rest), s.err
}

// save writes the start of what is held as a chunk of a shape.
func (s *Series) save(shape codec.Shape) error {
	values := s.held[:shape.Len()*s.job.Type.Size()]
	err := s.c.run(1, step{do: func(w *worker, _ int) error {
		w.data = values
		if err := s.c.pick(w, s.job, s.chunk, shape); err != nil {
			return err
		}
		if err := s.c.encodeChunk(w, &s.info); err != nil {
			return err
		}
		return s.c.add(s.out, w, &s.info)
	}})
	if err == nil {
		s.chunk, s.saved, s.held = s.chunk+1, s.saved+len(values), s.held[:0]
	}
	return err
}

// Close ends the archive, and describes it.
func (s *Series) Close() (_ Info, err error) {
	defer s.c.close(&err)
	if err := s.err; err != nil {
		return Info{}, err
	}
	s.err = fs.ErrClosed
	taken := s.saved + len(s.held)
	steps, extra := taken/s.stepSize(), taken%s.stepSize()
	// A step that a stop has cut short is no fault of the input's, so the archive ends before it.
	if extra > 0 && s.stop.Err() != nil && s.takeBackStep() {
		extra = 0
	}
	// Whole steps make a last, shorter chunk. Like any empty array, an empty series has one chunk.
	if unsaved := steps - s.Steps(); unsaved > 0 || steps == 0 && extra == 0 {
		if err := s.save(slices.Concat(codec.Shape{unsaved}, s.job.Shape[1:])); err != nil {
			return Info{}, err
		}
	}
	if extra > 0 {
		return Info{}, fmt.Errorf("the input ends %d bytes into a step of %d: the series is left without its end, "+
			"and its %d whole step(s) can be recovered", extra, s.stepSize(), steps)
	}
	err = s.out.CloseSeries(steps)
	s.info.Header, s.info.Size = container.WithSteps(s.info.Header, steps), s.out.Size()
	return s.info, err
}

// takeBackStep removes any chunks of an incomplete step from the archive, and reports whether none is left.
func (s *Series) takeBackStep() bool {
	whole := s.Steps() * s.stepSize()
	if s.saved == whole {
		return true
	}
	kept := 0
	if whole > 0 {
		kept = container.WithSteps(s.c.header, s.Steps()).Chunks()
	}
	if !s.out.Cut(kept) {
		return false
	}
	s.chunk, s.saved = kept, whole
	return true
}

// likelySeriesSize stands for the size of a series whose end is not known, in deciding whether to start a GPU.
func likelySeriesSize(h archive.Header) int {
	const steps = 100
	return steps * h.Shape[1:].Len() * h.Type.Size()
}
