// Package bench compares codecs: their ratio, their quality and their speed on a set of fields.
//
// Throughput is the array's bytes over the wall-clock time of one call with an absolute bound, as the median of [Runs]
// warm calls. On a GPU the call goes from device buffer to device buffer, through the final wait and the reading of
// the size. Slow calls are timed fewer times. The choice that a codec such as auto makes is not timed.
// A ratio counts every byte of the frame. The result of the timed calls is checked against the bound.
package bench

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/survey"
)

// The calls that are timed, and those before them that are not. No more start once they have taken `patience` in all.
const (
	patience = 2 * time.Second
	Runs     = 11
	warmUps  = 3
)

// A Field is an array to compress. It is loaded when its turn comes, so only one is in memory at a time.
type Field struct {
	Name string
	Load func() (codec.Array, error)
}

// A Config lists what to compare. Every codec runs on every field at every bound.
type Config struct {
	Fields  []Field
	Codecs  []string // as gosz.WithCodec takes them
	Bounds  []codec.Bound
	Options []gosz.Option // for every codec: fill values, and settings that they all have
	GPU     *gpu.Device   // nil for the CPU
}

// A Row is the result for one codec, field and bound.
type Row struct {
	Codec, Device, Field string
	Bound                codec.Bound // as it was asked for
	AbsBound             float64
	Ratio                float64
	Quality
	Compress, Decompress float64 // in bytes a second
}

// Check returns an error if a codec, a setting or a bound is not valid.
func (c Config) Check() error {
	for _, spec := range c.Codecs {
		for _, bound := range c.Bounds {
			if _, err := c.job(spec, codec.Array{Type: codec.Float64}, bound); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Config) job(spec string, a codec.Array, bound codec.Bound) (codec.Job, error) {
	return gosz.NewJob(a.Type, a.Shape, bound, append(slices.Clip(c.Options), gosz.WithCodec(spec))...)
}

// Run yields each row as it is measured. It stops after an error.
func Run(c Config) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for _, field := range c.Fields {
			err := c.runField(field, func(row Row) bool { return yield(row, nil) })
			if err != nil {
				if !errors.Is(err, errStopped) {
					yield(Row{}, err)
				}
				return
			}
		}
	}
}

var errStopped = errors.New("the caller wants no more rows")

func (c Config) runField(field Field, yield func(Row) bool) (err error) {
	a, err := field.Load()
	if err != nil {
		return err
	}
	s := &subject{array: a, decoded: codec.NewArray(a.Type, a.Shape), gpu: c.GPU}
	defer func() { err = cmp.Or(err, s.close()) }()
	var found *survey.Report
	for _, bound := range c.Bounds {
		for _, spec := range c.Codecs {
			job, err := c.job(spec, a, bound)
			if err != nil {
				return err
			}
			if found == nil {
				found = new(survey.Of(a, job.Fills, job.Detect))
			}
			job.Bound, job.Fills, job.Detect = codec.Abs(found.Resolve(bound)), found.Fills, false
			row, err := s.measure(job)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", spec, field.Name, err)
			}
			row.Codec, row.Field, row.Bound = label(job), field.Name, bound
			if !yield(row) {
				return errStopped
			}
		}
	}
	return nil
}

// label is the codec's name, with the settings that are not its defaults.
func label(job codec.Job) string {
	info, changed := job.Codec.Info(), codec.Options{}
	defaults, _ := info.Resolve(nil) // Register has checked them.
	for name, value := range job.Options {
		if value != defaults[name] {
			changed[name] = value
		}
	}
	return codec.Spec(info.Name, changed)
}

// A subject is a field with the buffers that its measurements share.
type subject struct {
	array, decoded codec.Array

	gpu             *gpu.Device
	src, frame, dst gpu.Buffer
}

func (s *subject) measure(job codec.Job) (Row, error) {
	row := Row{AbsBound: job.Bound.Value}
	job, err := job.Chosen(s.array)
	if err != nil {
		return row, err
	}
	run := s.onCPU
	if _, ok := job.Codec.(codec.Accelerated); ok && s.gpu != nil {
		run = s.onGPU
	}
	size, err := run(job, &row)
	if err != nil {
		return row, err
	}
	row.Ratio = float64(len(s.array.Data)) / float64(size)
	row.Quality, err = Compare(s.array, s.decoded, row.AbsBound, job.Fills)
	return row, err
}

// dirt is NaN in both types. It fills the output first, so that a value that is not written shows.
const dirt = 0xff

func (s *subject) onCPU(job codec.Job, row *Row) (size int, err error) {
	row.Device = fmt.Sprintf("cpu (%d cores)", runtime.GOMAXPROCS(0))
	var frame []byte
	row.Compress, err = s.rate(func() (err error) {
		frame, err = codec.EncodeFrame(frame[:0], job.Codec, s.array, job.Params())
		return err
	})
	if err != nil {
		return 0, err
	}
	for i := range s.decoded.Data {
		s.decoded.Data[i] = dirt
	}
	row.Decompress, err = s.rate(func() error { return codec.DecodeFrame(s.decoded, frame, gosz.Lookup) })
	return len(frame), err
}

func (s *subject) onGPU(job codec.Job, row *Row) (size int, err error) {
	row.Device = fmt.Sprintf("%v (%s)", s.gpu, s.gpu.Info().Name)
	var stream gpu.Stream
	if err := s.upload(); err != nil {
		return 0, err
	}
	plan, err := codec.NewPlan(s.gpu, job)
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, plan.Close()) }()
	row.Compress, err = s.rate(func() (err error) {
		size, err = plan.Compress(s.frame, s.src, stream)
		return err
	})
	if err := cmp.Or(err, s.gpu.Fill(s.dst, dirt, stream)); err != nil {
		return 0, err
	}
	row.Decompress, err = s.rate(func() error { return plan.Decompress(s.dst, s.frame.Slice(0, size), stream) })
	if err != nil {
		return 0, err
	}
	return size, s.gpu.Download(s.decoded.Data, s.dst, stream)
}

func (s *subject) upload() (err error) {
	if s.frame.Size > 0 {
		return nil
	}
	if s.src, err = s.gpu.AllocWith(s.array.Data, len(s.array.Data)); err != nil {
		return err
	}
	if s.dst, err = s.gpu.Alloc(s.src.Size); err != nil {
		return err
	}
	s.frame, err = s.gpu.Alloc(codec.MaxFrameSize(s.array.Type, s.array.Shape))
	return err
}

func (s *subject) close() error {
	if s.gpu == nil {
		return nil
	}
	return errors.Join(s.gpu.Free(s.src), s.gpu.Free(s.frame), s.gpu.Free(s.dst))
}

func (s *subject) rate(call func() error) (float64, error) {
	var times []time.Duration
	for begun := time.Now(); len(times) < warmUps+Runs && (len(times) == 0 || time.Since(begun) < patience); {
		start := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
	}
	times = times[min(warmUps, len(times)/2):]
	slices.Sort(times)
	return float64(len(s.array.Data)) / max(times[len(times)/2], 1).Seconds(), nil
}
