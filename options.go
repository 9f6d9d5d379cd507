package gosz

import (
	"fmt"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
)

// An Option changes one setting of a call.
type Option func(*settings)

type settings struct {
	spec        string
	options     []string
	fills       []float64
	noDetection bool
	device      Device
	pass        archive.Pass
}

// WithCodec chooses the codec by name. Settings may follow the name, as in "cuszp:mode=outlier".
func WithCodec(spec string) Option { return func(s *settings) { s.spec = spec } }

// WithOption sets one of the codec's options, which [codec.Info] describes.
func WithOption(name string, value any) Option {
	return func(s *settings) { s.options = append(s.options, fmt.Sprintf("%s=%v", name, value)) }
}

// WithFill declares values that mark missing data. They come back bit for bit, and stay out of a relative bound's range.
// Each is rounded to the array's type.
func WithFill(values ...float64) Option {
	return func(s *settings) { s.fills = append(s.fills, values...) }
}

// WithoutFillDetection treats a minimum or maximum that lies far from all other values as ordinary data.
func WithoutFillDetection() Option { return func(s *settings) { s.noDetection = true } }

// WithZstd follows the codec with zstd, on the CPU, in each chunk of an archive where that is smaller.
func WithZstd() Option { return func(s *settings) { s.pass = archive.Zstd } }

// WithDevice chooses where a call on host memory runs. The bytes are the same everywhere.
func WithDevice(d Device) Option { return func(s *settings) { s.device = d } }

func newSettings(opts []Option) settings {
	s := settings{spec: DefaultCodec}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// NewJob checks a bound and options for arrays of one type and shape, and returns what a call would do with them.
func NewJob(t codec.Type, shape Shape, bound Bound, opts ...Option) (codec.Job, error) {
	return newSettings(opts).job(t, shape, bound)
}

func (s settings) job(t codec.Type, shape Shape, bound Bound) (codec.Job, error) {
	job := codec.Job{Type: t, Shape: shape, Bound: bound, Detect: !s.noDetection}
	name, options, err := codec.ParseSpec(s.spec)
	if err != nil {
		return job, err
	}
	if job.Codec, err = Lookup(name); err != nil {
		return job, err
	}
	for _, setting := range s.options {
		if err := options.Set(setting); err != nil {
			return job, err
		}
	}
	if job.Options, err = job.Codec.Info().Resolve(options); err != nil {
		return job, err
	}
	if job.Fills, err = codec.DeclareFills(t, s.fills); err != nil {
		return job, err
	}
	if bound == (Bound{}) && job.Codec.Info().Lossless {
		job.Bound = Abs(0)
		return job, nil
	}
	return job, bound.Check()
}
