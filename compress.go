package gosz

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/survey"
)

// Compress appends an archive of values to dst and returns the extended slice.
// Every finite value decodes to within bound; NaN, infinities and fill values decode bit for bit.
// A lossless codec also takes the zero Bound.
// [Inspect] reports the resolved bound and the fill values that were found. On error it returns dst at its old length.
func Compress[T Float](dst []byte, values []T, shape Shape, bound Bound, opts ...Option) ([]byte, error) {
	return CompressArray(dst, codec.ArrayOf(values, shape), bound, opts...)
}

// CompressArray is [Compress] for an array of either type.
func CompressArray(dst []byte, a Array, bound Bound, opts ...Option) (_ []byte, err error) {
	c, err := newCompression(a.Type, a.Shape, bound, opts, 0)
	if err != nil {
		return dst, err
	}
	defer c.close(&err)
	if err := a.Check(); err != nil {
		return dst, err
	}
	load := step{do: func(w *worker, i int) error {
		shape, offset := c.header.Chunk(i)
		w.data = a.Data[offset:][:shape.Len()*a.Type.Size()]
		return nil
	}}
	write := func(found survey.Report) ([]byte, error) {
		out := bytes.NewBuffer(dst)
		if _, err := c.write(out, found, load, nil); err != nil {
			return dst, err
		}
		return out.Bytes(), nil
	}
	visits := c.onGPU() || c.job.Codec.Info().DualQuantization
	isLarge := c.header.Chunks() > 1 || len(a.Data) >= 16<<20
	if !visits || !isLarge || c.job.Bound.Mode != codec.Absolute || c.job.Valid != nil {
		return write(survey.Of(a, c.job))
	}
	// An absolute bound needs only the fill values, which a sample nearly always shows. So the values are surveyed
	// as they are encoded, and memory is read once.
	sample, tally := survey.NewSample(a.Type, a.Shape.Len()), survey.NewTally(c.job)
	sample.Add(a.Data, 0)
	guess := sample.Guess(c.job)
	c.setTally(tally)
	out, err := write(guess)
	if err != nil {
		return dst, err
	}
	c.setTally(nil)
	found, err := tally.Settle(sample, survey.Adding(a))
	if err != nil {
		return dst, err
	} else if !slices.Equal(found.Fills, guess.Fills) {
		return write(found)
	}
	return out, archive.Amend(out[len(dst):], c.headerFor(found))
}

// CompressAt writes to w the archive that [Compress] would make of the little-endian values that start src.
// It reads them twice, a chunk at a time and from several goroutines, so the array may be larger than memory.
func CompressAt(w io.Writer, src io.ReaderAt, t codec.Type, shape Shape, bound Bound, opts ...Option) (_ Info, err error) {
	c, err := newCompression(t, shape, bound, opts, 1)
	if err != nil {
		return Info{}, err
	}
	defer c.close(&err)
	read := c.reading(func(data []byte, offset int) (int, error) {
		return io.ReadFull(io.NewSectionReader(src, int64(offset), int64(len(data))), data)
	})
	tally, sample := survey.NewTally(c.job), survey.NewSample(t, shape.Len())
	surveyAll := func(into *survey.Tally) error {
		c.total += c.header.ArraySize()
		return c.run(c.header.Chunks(), step{do: read}, step{do: func(w *worker, i int) error {
			_, offset := c.header.Chunk(i)
			sample.Add(w.data, offset)
			into.Add(Array{Type: t, Data: w.data})
			return nil
		}}, step{true, func(w *worker, _ int) error { return c.advance(len(w.data)) }})
	}
	if err := surveyAll(tally); err != nil {
		return Info{}, err
	}
	if c.header.Chunks() == 1 {
		read = func(*worker, int) error { return nil } // The one worker still holds it.
	}
	found, err := tally.Settle(sample, surveyAll)
	if err != nil {
		return Info{}, err
	}
	return c.writeAndDescribe(w, found, step{do: read})
}

// A compression is one call that makes an archive.
type compression struct {
	*crew
	job    codec.Job
	header archive.Header // without what a survey finds
}

// newCompression is told how many copies of its values a chunk in flight holds.
func newCompression(t codec.Type, shape Shape, bound Bound, opts []Option, copies float64) (*compression, error) {
	s := newSettings(opts)
	job, err := s.job(t, shape, bound)
	if err != nil {
		return nil, err
	}
	h := archive.Header{
		Type: t, Shape: slices.Clone(shape), Fortran: s.fortran, Split: archive.SplitFor(t, shape, s.chunkSize),
		Version: codec.FormatVersion, Bound: job.Bound, ExactZeros: job.ExactZeros, Valid: job.Valid, Metadata: s.metadata,
	}
	job.NoChecksum = true // The archive has its own for each chunk.
	_, accelerated := job.Codec.(codec.Accelerated)
	if _, chooses := job.Codec.(codec.Chooser); !accelerated && !chooses && s.device.kind == kindAuto {
		s.device = CPU()
	}
	s.total = h.ArraySize()
	share := copies + frameShare
	if s.pass != archive.NoPass || bound.Mode == codec.PeakSNR || pipeline.IsChain(job.Codec.Info().Name) || job.Valid != nil {
		share += scratchShare
	}
	crew, err := s.newCrew(h, h.ArraySize(), share)
	return &compression{crew, job, h}, err
}

// reading returns the step that fills a worker's buffer with a chunk.
func (c *compression) reading(readFull func(data []byte, offset int) (int, error)) func(w *worker, i int) error {
	return func(w *worker, i int) error {
		shape, offset := c.header.Chunk(i)
		w.data = w.reserve(shape.Len() * c.header.Type.Size())
		n, err := readFull(w.data, offset)
		if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // ReadFull returns these as they are.
			return fmt.Errorf("the input ends after %d bytes, but %v %v values need %d", offset+n, c.header.Shape, c.header.Type, c.header.ArraySize())
		}
		return err
	}
}

func (c *compression) setTally(tally *survey.Tally) {
	for i := range c.workers {
		c.workers[i].tally = tally
	}
}

func (c *compression) headerFor(found survey.Report) archive.Header {
	h := c.header
	h.Fills, h.Min, h.Max, h.AbsBound = found.Fills, found.Min, found.Max, found.Resolve(h.Bound)
	switch h.Bound.Mode {
	case codec.Pointwise:
		h.AbsBound = 0
	case codec.PeakSNR:
		h.AbsBound = psnrBounds(c.job, h.AbsBound)[0]
	}
	return h
}

// write makes the archive, and returns its size. It adds each chunk to info, unless that is nil.
func (c *compression) write(w io.Writer, found survey.Report, load step, info *Info) (int, error) {
	out, err := archive.NewWriter(w, c.headerFor(found))
	if err != nil {
		return 0, err
	}
	job := found.Apply(c.job)
	err = c.run(c.header.Chunks(), load, step{do: func(w *worker, i int) (err error) {
		shape, _ := c.header.Chunk(i)
		chunk, job := Array{Type: job.Type, Shape: shape, Data: w.data}, job
		job.Shape = shape
		if job, err = job.Chosen(chunk); err != nil {
			return err
		}
		var pass archive.Pass
		w.stored, pass, err = archive.Seal(w.stored, c.pass, func(dst []byte) (out []byte, err error) {
			if c.job.Bound.Mode == codec.PeakSNR {
				out, err = w.encodeToPSNR(dst, job, chunk, psnrBounds(c.job, job.Bound.Value))
			} else {
				out, err = w.encode(dst, job, chunk)
			}
			if err == nil && info != nil {
				w.made, err = describe(out[len(dst):])
			}
			return out, err
		})
		w.made.pass = pass
		return err
	}}, step{true, func(w *worker, _ int) error {
		if info != nil {
			info.add(w.made)
		}
		if err := out.Add(w.stored); err != nil {
			return err
		}
		return c.advance(len(w.data))
	}})
	if err != nil {
		return 0, err
	}
	err = out.Close()
	return out.Size(), err
}

func (c *compression) writeAndDescribe(w io.Writer, found survey.Report, load step) (info Info, err error) {
	info.Header = c.headerFor(found)
	info.Size, err = c.write(w, found, load, &info)
	return info, err
}
