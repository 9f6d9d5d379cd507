package gosz

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/chunks"
	"github.com/gosz/gosz/internal/store/container"
)

// An Option changes one setting of a call.
type Option func(*settings)

type settings struct {
	chunks.Config
	device Device

	// What makes the job.
	spec        string
	options     []string
	fills       []float64
	valid       *codec.Interval
	noDetection bool
	noChecksum  bool
	exactZeros  bool
	keepMean    bool
	keepSigns   bool

	notice  func(text string)
	noticed sync.Once
}

// The default limits on what a call holds, besides the caller's own slices.
const (
	DefaultMemory       = 1 << 30
	DefaultDeviceMemory = 4 << 30
)

// WithCodec chooses the codec by name. Settings may follow the name, as in "cuszp:mode=outlier".
func WithCodec(spec string) Option { return func(s *settings) { s.spec = spec } }

// WithOption sets one of the codec's options, which [codec.Info] describes.
func WithOption(name string, value any) Option {
	return func(s *settings) { s.options = append(s.options, fmt.Sprintf("%s=%v", name, value)) }
}

// WithFill declares values that mark missing data. They come back bit for bit, and stay out of a relative bound's
// range. Each is rounded to the array's type.
func WithFill(values ...float64) Option {
	return func(s *settings) { s.fills = append(s.fills, values...) }
}

// WithValidRange declares that the values outside a range mark missing data. They come back bit for bit, and stay out
// of a relative bound's range, and no other value leaves the range. Either limit may be infinite, and each is rounded
// to the array's type. It is for calls on host memory.
func WithValidRange(minimum, maximum float64) Option {
	return func(s *settings) { s.valid = &codec.Interval{Min: minimum, Max: maximum} }
}

// WithoutChecksum makes a plan leave the checksum out of its frames, which saves a little time. Damage to such a
// frame can go unnoticed. An archive always has checksums.
func WithoutChecksum() Option { return func(s *settings) { s.noChecksum = true } }

// WithNotice calls f, at most once, if [Auto] passes over a GPU that is present because it cannot do the work.
// Without this option the text goes to the standard logger, once in the life of the process.
func WithNotice(f func(text string)) Option { return func(s *settings) { s.notice = f } }

var logged sync.Once

func (s *settings) passedOver(cause error) {
	text := fmt.Sprint("using the CPU, though a GPU is present: ", cause)
	if s.notice == nil {
		logged.Do(func() { log.Print("gosz: ", text) })
	} else {
		s.noticed.Do(func() { s.notice(text) })
	}
}

// WithoutFillDetection takes no value for a fill value because it stands apart or repeats.
// The conventional codes, such as −999, still come back exactly.
func WithoutFillDetection() Option { return func(s *settings) { s.noDetection = true } }

// WithZstd follows the codec with zstd, on the CPU, in each chunk of an archive where that is smaller.
func WithZstd() Option { return func(s *settings) { s.Pass = container.Zstd } }

// WithDevice chooses where a call on host memory runs. The bytes are the same everywhere.
func WithDevice(d Device) Option { return func(s *settings) { s.device = d } }

// WithExactZeros makes every zero decode to zero.
func WithExactZeros() Option { return func(s *settings) { s.exactZeros = true } }

// WithKeptMean moves the mean of the ordinary values by at most 0.02% of their mean magnitude, and keeps zeros exact
// where they are common. The codec "auto" always does.
func WithKeptMean() Option { return func(s *settings) { s.keepMean = true } }

// WithKeptSigns keeps each value positive, zero or negative, so that no wet cell turns dry.
func WithKeptSigns() Option { return func(s *settings) { s.keepSigns, s.exactZeros = true, true } }

// WithExactExtremes makes [Compress] and [CompressArray] keep the minimum and the maximum as they are. It suits a chunk
// of a store, where either may be a fill value that only an attribute declares. Zeros that only pad its rows are kept
// too, and stay out of its range.
func WithExactExtremes() Option { return func(s *settings) { s.ExactExtremes = true } }

// WithFortranOrder records that the array's owner numbers its axes fastest first. The shape is still given slowest
// first.
func WithFortranOrder() Option { return func(s *settings) { s.Fortran = true } }

// WithMetadata stores text in the archive's header, up to 64 MiB as JSON.
func WithMetadata(metadata map[string]string) Option {
	return func(s *settings) { s.Metadata = metadata }
}

// WithChunkSize limits the bytes of the array in one chunk, from 4 KiB to the default of 64 MiB.
// Smaller chunks make small regions quicker to read and need less memory, at some cost in ratio.
func WithChunkSize(bytes int) Option { return func(s *settings) { s.ChunkSize = bytes } }

// WithMemory limits the host memory that a call holds besides the caller's slices, in place of [DefaultMemory].
// It changes how many chunks are in flight, and never the archive.
func WithMemory(bytes int) Option { return func(s *settings) { s.Memory = bytes } }

// WithDeviceMemory is [WithMemory] for each GPU, in place of [DefaultDeviceMemory].
func WithDeviceMemory(bytes int) Option { return func(s *settings) { s.DeviceMemory = bytes } }

// WithDecodedLimit refuses at once to allocate more than so many bytes for a decoded array.
// The default is the machine's memory on Linux, and 256 GiB elsewhere.
func WithDecodedLimit(bytes int) Option { return func(s *settings) { s.DecodedLimit = bytes } }

// WithContext stops a call between chunks once ctx is done.
func WithContext(ctx context.Context) Option { return func(s *settings) { s.Context = ctx } }

// WithProgress reports each chunk's end, in bytes of work. f is called by one goroutine at a time.
// The total grows if more passes prove to be needed, and is zero for a series whose end is not known.
func WithProgress(f func(done, total int)) Option { return func(s *settings) { s.Progress = f } }

func newSettings(opts []Option) *settings {
	s := &settings{spec: DefaultCodec, Config: chunks.Config{
		Context: context.Background(), Resolve: Lookup, ChunkSize: wire.MaxChunkSize,
		Memory: DefaultMemory, DeviceMemory: DefaultDeviceMemory,
	}}
	for _, opt := range opts {
		opt(s)
	}
	s.Optional, s.PassedOver = s.device.kind == kindAuto, s.passedOver
	if s.Optional {
		s.RanOnCPU = ranOnCPU
	}
	s.Devices = func(work chunks.Work) ([]*gpu.Device, error) { return s.device.forWork(work, s.passedOver) }
	return s
}

// NewJob checks a bound and options for arrays of one type and shape, and returns what a call would do with them.
func NewJob(t codec.Type, shape Shape, bound Bound, opts ...Option) (codec.Job, error) {
	return newSettings(opts).job(t, shape, bound)
}

func (s *settings) job(t codec.Type, shape Shape, bound Bound) (codec.Job, error) {
	job := codec.Job{
		Type: t, Shape: shape, Bound: bound, Detect: !s.noDetection, ExactZeros: s.exactZeros, NoChecksum: s.noChecksum,
	}
	if err := cmp.Or(t.Check(), shape.Check()); err != nil {
		return job, err
	}
	if s.ChunkSize < wire.MinChunkSize || s.ChunkSize > wire.MaxChunkSize {
		return job, fmt.Errorf("the chunk size must be from 4 KiB to 64 MiB, not %d bytes", s.ChunkSize)
	}
	name, options, err := spelling.ParseSpec(s.spec)
	if err != nil {
		return job, err
	}
	if job.Codec, err = Lookup(name); err != nil {
		return job, err
	}
	_, isAuto := job.Codec.(frame.DeviceChooser)
	job.KeepMean, job.KeepSigns = s.keepMean || isAuto, s.keepSigns
	for _, setting := range s.options {
		if err := spelling.Set(options, setting); err != nil {
			return job, err
		}
	}
	if job.Options, err = job.Codec.Info().Resolve(options); err != nil {
		return job, err
	}
	if job.Fills, err = frame.DeclareFills(t, s.fills); err != nil {
		return job, err
	}
	if s.valid != nil {
		if job.Valid, err = frame.DeclareValid(t, *s.valid); err != nil {
			return job, err
		}
	}
	if bound == (Bound{}) && (job.Codec.Info().Lossless || t.IsInteger()) {
		job.Bound = Abs(0)
		return job, nil
	}
	return job, bound.CheckFor(t)
}
