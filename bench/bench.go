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
	"iter"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/survey"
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

	Failure string // why the codec has no figures here; empty if it has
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

// Run yields each row as it is measured. A codec that fails gets a row with the reason, and the run goes on.
// An error, such as a field that does not load, ends it.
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
				row = Row{Device: row.Device, AbsBound: row.AbsBound, Failure: err.Error()}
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
