// Package bench compares codecs: their ratio, their quality and their speed on a set of fields.
// Package report draws the results.
//
// Throughput is the array's bytes over the wall-clock time of one call with an absolute or point-wise bound, as the
// median of [Runs] warm calls. On a GPU the call goes from device buffer to device buffer, through the final wait and the
// reading of the size. Slow calls are timed fewer times. The choice that a codec such as auto makes counts only from host
// to host. A ratio counts every byte of the frame. The result of the timed calls is checked against the bound.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/quality"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// A Field is an array to compress. It is loaded when its turn comes, so only one is in memory at a time.
type Field struct {
	Name  string
	Load  func() (codec.Array, error)
	Fills []float64 // that it declares
}

// A Config lists what to compare. Every codec runs on every field, at every bound and on every device.
type Config struct {
	Fields    []Field
	Codecs    []string // as gosz.WithCodec takes them
	Externals []External
	Bounds    []codec.Bound

	// Settings holds values to try for options. A codec runs with each combination of those that it has.
	Settings map[string][]string
	Options  []gosz.Option // for every codec, such as fill values

	// Devices has nil for the CPU, which is the default. A codec that has no kernels runs once, on the CPU.
	Devices []*gpu.Device

	Progress func(done, total int, next string) // may be nil
}

// A Speed is a throughput in bytes a second: the median, and those of the slowest and the fastest call.
type Speed struct{ Median, Min, Max float64 }

// Spread returns half the distance from the slowest call to the fastest, as a share of the median.
func (s Speed) Spread() float64 { return (s.Max - s.Min) / 2 / s.Median }

// A Direction is the figures for compressing or for decompressing. One that was not measured is zero.
type Direction struct {
	Speed
	HostToHost float64    // in bytes a second, between Go slices; on a GPU, through a whole archive
	Stages     []gpu.Span // of one call; on the CPU, they share out its time as they do the cores'
	CopyShare  float64    // the array's and the frame's bytes a second, over those that a copy on the device reads and writes
}

// A Row is the result for one codec, device, field and bound.
type Row struct {
	Codec, Device, Field string
	Source               string      // the file that it came from, if it was measured elsewhere
	Bound                codec.Bound // as it was asked for
	AbsBound             float64
	Size                 int // of the array, in bytes

	Ratio, BitsPerValue float64
	quality.Quality
	Errors *Slice // as shares of the bound

	Compress, Decompress Direction
	Steps                []codec.Step // of the plan, on a GPU
	DeviceMemory         int          // at its peak: the array, room for the largest frame, and the plan's workspace

	Failure string // why the codec has no figures here; empty if it has
}

// Results are the rows of a run, and what a reader needs to judge them.
type Results struct {
	Rows      []Row
	Originals map[string]*Slice // by field
	Machine   Machine
}

// Check returns an error if a codec, a setting or a bound is not valid.
func (c Config) Check() error {
	_, err := c.entrants()
	return err
}

// An entrant is a codec with its settings on one device, or an outside program.
type entrant struct {
	name     string
	device   *gpu.Device
	external *External
}

func (c Config) entrants() (all []entrant, err error) {
	specs, err := sweep(c.Codecs, c.Settings)
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		job, err := gosz.NewJob(codec.Float64, nil, codec.Abs(1), append(slices.Clip(c.Options), gosz.WithCodec(spec))...)
		if err != nil {
			return nil, err
		}
		_, accelerated := job.Codec.(codec.Accelerated)
		_, chooses := job.Codec.(codec.Chooser)
		devices := c.Devices
		if len(devices) == 0 || !accelerated && !chooses {
			devices = []*gpu.Device{nil}
		}
		for _, device := range devices {
			if e := (entrant{name: label(job), device: device}); !slices.Contains(all, e) {
				all = append(all, e)
			}
		}
	}
	for i, external := range c.Externals {
		if slices.ContainsFunc(all, func(e entrant) bool { return e.name == external.Name }) {
			return nil, fmt.Errorf("two compressors have the name %s", external.Name)
		}
		all = append(all, entrant{name: external.Name, external: &c.Externals[i]})
	}
	for _, bound := range c.Bounds {
		if err := bound.Check(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Run measures every row. A codec that fails, or a field that does not load, gets rows with the reason, and the run goes on.
// If ctx ends the run, it returns the rows so far with the error.
func Run(ctx context.Context, c Config) (Results, error) {
	entrants, err := c.entrants()
	if err != nil {
		return Results{}, err
	}
	r := Results{Originals: map[string]*Slice{}, Machine: describeMachine(c.Devices)}
	for _, field := range c.Fields {
		if err := c.runField(ctx, &r, field, entrants); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (c Config) runField(ctx context.Context, r *Results, field Field, entrants []entrant) (err error) {
	s, errLoad := newSubject(ctx, field, c.Options, &r.Machine)
	if errLoad == nil {
		defer func() { err = errors.Join(err, s.close()) }()
		r.Originals[field.Name] = s.original
	}
	for _, bound := range c.Bounds {
		for _, e := range entrants {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if c.Progress != nil {
				c.Progress(len(r.Rows), len(c.Fields)*len(c.Bounds)*len(entrants), fmt.Sprintf("%s on %s", e.name, Printable(field.Name)))
			}
			row := Row{Codec: e.name, Device: deviceName(e.device), Field: field.Name, Bound: bound}
			var errRun error
			if errLoad == nil {
				errRun = s.measure(e, &row)
			}
			if err := cmp.Or(errLoad, errRun); err != nil {
				row = Row{Codec: row.Codec, Device: row.Device, Field: row.Field, Bound: bound, AbsBound: row.AbsBound, Failure: err.Error()}
			}
			r.Rows = append(r.Rows, row)
		}
	}
	return context.Cause(ctx)
}
