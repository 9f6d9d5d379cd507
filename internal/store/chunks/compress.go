package chunks

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/stage/sample"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/internal/store/container"
	"github.com/gosz/gosz/pipeline"
)

// Compress appends an archive of an array to dst. On error it returns dst at its old length.
func Compress(dst []byte, a codec.Array, job codec.Job, config *Config) (_ []byte, err error) {
	c := newCompression(job, config)
	defer c.close(&err)
	if err := cmp.Or(c.start(0), a.Check()); err != nil {
		return dst, err
	}
	load := step{do: func(w *worker, i int) error {
		shape, offset := c.header.Chunk(i)
		w.data = a.Data[offset:][:shape.Len()*a.Type.Size()]
		w.uploaded = c.resident.part(offset, len(w.data))
		return nil
	}}
	resident, analyse := c.residentSize(), c.analyse
	if c.ExactExtremes {
		analyse = c.analyseForExtremes
	}
	if job.Bound.IsBudget() {
		out, mosaic := bytes.NewBuffer(dst), sample.Mosaic(a.Type, a.Shape)
		mosaic.Add(a.Data, 0)
		found, err := analyse(a, resident)
		if err != nil {
			return dst, err
		}
		if _, err := c.writeInBudget(out, found, load, mosaic.Array); err != nil {
			return dst, err
		}
		return out.Bytes(), nil
	}
	write := func(found analysis.Report) ([]byte, error) {
		out := appender{dst}
		useHugePages(dst[len(dst):cap(dst)])
		if _, err := c.write(&out, found, load, nil); err != nil {
			return dst, err
		}
		return out.data, nil
	}
	if !c.analysesWhileEncoding(resident) {
		found, err := analyse(a, resident)
		if err != nil {
			return dst, err
		}
		return write(found)
	}
	runs, tally := analysis.NewSample(a.Type, a.Shape.Len()), analysis.NewTally(c.job)
	runs.Add(a.Data, 0)
	guess := runs.Guess(c.job)
	c.setTally(tally)
	out, err := write(guess)
	if err != nil {
		return dst, err
	}
	c.setTally(nil)
	found, err := tally.Finish(runs, analysis.Adding(a))
	if err != nil {
		return dst, err
	} else if !slices.Equal(found.Fills, guess.Fills) {
		return write(found)
	}
	return out, container.Amend(out[len(dst):], c.headerFor(found))
}

// cachedSize is about what stays in the last cache between an analysis and the encoding that follows it.
const cachedSize = 16 << 20

// analysesWhileEncoding reports whether an array should be encoded on a guess, and analysed on its way through the
// encoder, so that memory is read once. So many of its bytes can wait on a GPU.
func (c *compression) analysesWhileEncoding(resident int) bool {
	job, size := c.job, c.header.ArraySize()
	// An absolute bound needs only the fill values, which a sample nearly always shows.
	canGuess := job.Bound.Mode == codec.Absolute && !c.ExactExtremes
	// The values must reach the encoder as they are, and it must show them to a tally.
	reachEncoder := job.Type == job.Type.Wide() && job.Valid == nil
	areShown := c.onGPU() || job.Codec.Info().DualQuantization
	// A second reading costs little from the cache, or from a GPU's memory.
	isCached := c.header.Chunks() == 1 && size < cachedSize
	return canGuess && reachEncoder && areShown && !isCached && resident < size
}

// An appender copies on all cores. Chunks are written in turn, and most of that time goes to page faults.
type appender struct{ data []byte }

func (a *appender) Write(part []byte) (int, error) {
	if cap(a.data)-len(a.data) < len(part) {
		a.data = slices.Grow(a.data, max(len(part), len(a.data)))
	}
	to := a.data[len(a.data):][:len(part)]
	parallel.Each(len(part), 1<<20, func(first, end int) { copy(to[first:], part[first:end]) })
	a.data = a.data[:len(a.data)+len(part)]
	return len(part), nil
}

// A compression is one call that makes an archive.
type compression struct {
	*pool
	job     codec.Job
	header  archive.Header // without what an analysis finds
	choices choices
	picker  tune.Picker

	resident resident
}

// newCompression returns one that has no workers yet.
func newCompression(job codec.Job, config *Config) *compression {
	h := archive.Header{
		Version: codec.FormatVersion, Type: job.Type, Shape: slices.Clone(job.Shape), Fortran: config.Fortran,
		Series: config.series,
		Bound:  job.Bound, ExactZeros: job.ExactZeros, Valid: job.Valid, Metadata: config.Metadata,
	}.InChunks(config.ChunkSize)
	// A codec that predicts from decoded values may interpolate, which gains by thick chunks. But a series is cut by
	// its steps, small chunks lose more by being many, and a preview needs each chunk to start on its grid.
	const smallChunk = 1 << 20
	mayInterpolate, mayCutFiner := !job.Codec.Info().Repeatable(), !h.Series && config.ChunkSize >= smallChunk
	if mayInterpolate && mayCutFiner && !frame.MayPreview(job) {
		h.Split = h.Split.ForInterpolation()
	}
	isByLevel := job.Bound.Mode == codec.LevelRelative
	if isByLevel {
		h.Split = splitByLevel(h)
	}
	job.NoChecksum = true // The archive has its own for each chunk.
	_, accelerated := job.Codec.(codec.Accelerated)
	_, chooses := job.Codec.(codec.Chooser)
	// Each level has a bound of its own, and would so need a plan of its own.
	if (!accelerated && !chooses || isByLevel) && config.Optional {
		config.Devices, config.RanOnCPU = func(Work) ([]*gpu.Device, error) { return nil, nil }, nil
	}
	work := Work{h.ArraySize(), job.Codec.Info().CoreRate}
	config.total = work.Size
	if h.Series {
		work.Size, config.total = likelySeriesSize(h), 0
	}
	return &compression{pool: &pool{Config: config, work: work}, job: job, header: h}
}

// start is told how many copies of its values a chunk in flight holds.
func (c *compression) start(copies float64) error {
	if err := checkLevels(c.header); err != nil {
		return err
	}
	share := copies + frameShare
	_, isChain := c.job.Codec.(pipeline.Chain)
	mayUseCPU := isChain || c.job.Valid != nil || c.Pass != container.NoPass
	decodesTrials := c.job.Bound.Mode == codec.PeakSNR || c.job.KeepMean || c.job.KeepSigns
	if mayUseCPU || decodesTrials {
		share += scratchShare
	}
	return c.addWorkers(c.header, share)
}

func (c *compression) close(err *error) {
	c.pool.close(err)
	if errFree := c.resident.free(); errFree != nil {
		*err = errors.Join(*err, errFree)
	}
}

func (c *compression) setTally(tally *analysis.Tally) {
	for i := range c.workers {
		c.workers[i].tally = tally
	}
}

func (c *compression) headerFor(found analysis.Report) archive.Header {
	h := c.header
	h.Fills, h.Min, h.Max, h.AbsBound = found.Fills, found.Min, found.Max, found.Resolve(c.job.Bound)
	switch {
	case h.Bound.Varies() || c.job.Codec.Info().Lossless:
		h.AbsBound = 0
	case h.Bound.Mode == codec.PeakSNR:
		h.AbsBound = psnrBounds(c.job, h.AbsBound)[0]
	}
	return h
}

// write makes the archive, and returns its size. It adds each chunk to info, unless that is nil.
func (c *compression) write(w io.Writer, found analysis.Report, load step, info *Info) (int, error) {
	out, err := container.NewWriter(w, c.headerFor(found))
	if err != nil {
		return 0, err
	}
	job := found.Apply(c.job)
	_, chooses := job.Codec.(codec.Chooser)
	c.picker = tune.Picker{}
	err = c.run(c.header.Chunks(), load, step{chooses, func(w *worker, i int) error {
		shape, _ := c.header.Chunk(i)
		return c.pick(w, job, i, shape)
	}}, step{do: func(w *worker, _ int) error {
		return c.encodeChunk(w, info)
	}}, step{true, func(w *worker, _ int) error { return c.add(out, w, info) }})
	if err != nil {
		return 0, err
	}
	err = out.Close()
	return out.Size(), err
}

// pick comes before [compression.encodeChunk], and takes the chunks in order.
func (c *compression) pick(w *worker, job codec.Job, i int, shape codec.Shape) (err error) {
	job.Shape = shape
	chunk := codec.Array{Type: job.Type, Shape: shape, Data: w.data}
	if job.Bound.Mode == codec.LevelRelative {
		job.Bound = levelBound(job, chunk, c.job.Detect)
	}
	job.ExactZeros = c.keepsZeros(job, chunk)
	w.job, err = c.choices.pick(&c.picker, job, i, chunk)
	return err
}

// encodeChunk compresses a worker's values as a chunk.
func (c *compression) encodeChunk(w *worker, info *Info) error {
	chunk := codec.Array{Type: w.job.Type, Shape: w.job.Shape, Data: w.data}
	job, err := tune.Job(w.job, chunk)
	if err != nil {
		return err
	}
	var pass container.Pass
	w.stored, pass, err = container.NewChunk(w.stored, c.Pass, func(dst []byte) (out []byte, err error) {
		if c.job.Bound.Mode == codec.PeakSNR {
			out, err = w.encodeToPSNR(dst, job, chunk, psnrBounds(c.job, job.Bound.Value))
		} else {
			out, err = w.encode(dst, job, chunk)
		}
		if err == nil {
			asked := job
			asked.Codec = c.job.Codec
			out, err = tune.Smaller(out, len(dst), asked, chunk)
		}
		if err == nil && info != nil {
			w.made, err = c.describe(out[len(dst):])
		}
		return out, err
	})
	w.made.pass = pass
	if err == nil {
		w.stored = container.WithGuide(w.stored, c.Resolve)
	}
	return err
}

// add writes the chunk that a worker has encoded.
func (c *compression) add(out *container.Writer, w *worker, info *Info) error {
	if info != nil {
		info.add(w.made)
	}
	if err := out.Add(w.stored); err != nil {
		return err
	}
	return c.advance(len(w.data))
}

func (c *compression) writeAndDescribe(w io.Writer, found analysis.Report, load step) (info Info, err error) {
	info.Header = c.headerFor(found)
	info.Size, err = c.write(w, found, load, &info)
	return info, err
}
