// Package bench compares codecs: their ratio, their quality and their speed on a set of fields.
// Package report draws the results.
//
// Throughput is the array's bytes over the wall-clock time of one call with an absolute or point-wise bound, as the
// median of [Runs] warm calls. On a GPU the call goes from device buffer to device buffer, through the final wait and
// the reading of the size. Slow calls are timed fewer times. The choice that a codec such as auto makes counts only
// from host to host. A ratio counts every byte of the frame. The result of the timed calls is checked against the
// bound.
package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/printable"
)

// A Field is an array to compress. It is loaded when its turn comes, so only one is in memory at a time.
type Field struct {
	Name string
	Load func() (codec.Array, error)
	Size int // in bytes, so that a field too large for memory is refused before the run; zero if not known

	// The missing data that it declares. With a valid range, every codec runs on the CPU.
	Fills []float64
	Valid *codec.Interval
}

// A Config lists what to compare. Every codec runs on every field, at every bound and on every device.
type Config struct {
	Fields    []Field
	Codecs    []string // as gosz.WithCodec takes them, or from [Peers]
	Externals []External
	Bounds    []codec.Bound

	// Settings holds values to try for options. A codec runs with each combination of those that it has.
	Settings map[string][]string
	Options  []gosz.Option // for every codec, such as fill values

	// Devices has nil for the CPU, which is the default. A codec that has no kernels runs once, on the CPU.
	Devices []*gpu.Device

	GainOver string // for [Results.GainOver], as it is spelled among the codecs or the outside programs

	Progress func(done, total int, next string) // may be nil
}

// Run measures every row. A codec that fails, or a field that does not load, gets rows with the reason, and the run
// goes on. A codec, setting or bound that is not valid, or a field that is too large for memory, is an error before
// anything runs. If ctx ends the run, Run returns the rows so far with the error.
func Run(ctx context.Context, c Config) (Results, error) {
	contenders, err := c.contenders()
	if err != nil {
		return Results{}, err
	}
	gainOver, err := c.gainOver(contenders)
	if err != nil {
		return Results{}, err
	}
	available := availableMemory()
	if err := c.check(available); err != nil {
		return Results{}, err
	}
	defer limitHeap(available)()
	r := Results{Originals: map[string]*Slice{}, Machine: describeMachine(c.Devices), GainOver: gainOver}
	for _, field := range c.Fields {
		runtime.GC() // The last field's memory is to serve for this one.
		if err := c.runField(ctx, &r, field, contenders); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (c Config) check(available int) error {
	for _, bound := range c.Bounds {
		if err := bound.Check(); err != nil {
			return err
		}
	}
	for _, field := range c.Fields {
		if err := field.checkMemory(available); err != nil {
			return err
		}
	}
	return nil
}

// A contender is a codec with its settings on one device, or a peer, or an outside program.
type contender struct {
	name     string
	device   *gpu.Device
	peer     *peer
	external *External
}

func (c Config) contenders() (all []contender, err error) {
	isPeer := func(name string) bool { return peerNamed(name) != nil }
	specs, err := sweep(slices.DeleteFunc(slices.Clone(c.Codecs), isPeer), c.Settings)
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		options := append(slices.Clip(c.Options), gosz.WithCodec(spec))
		job, err := gosz.NewJob(codec.Float64, nil, codec.Abs(1), options...)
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
			if next := (contender{name: label(job), device: device}); !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	for _, name := range c.Codecs {
		if p := peerNamed(name); p != nil && !slices.ContainsFunc(all, func(o contender) bool { return o.peer == p }) {
			own, err := p.contenders(c.Devices)
			if err != nil {
				return nil, err
			}
			all = append(all, own...)
		}
	}
	for i, external := range c.Externals {
		if slices.ContainsFunc(all, func(other contender) bool { return other.name == external.Name }) {
			return nil, fmt.Errorf("two compressors have the name %s", external.Name)
		}
		all = append(all, contender{name: external.Name, external: &c.Externals[i]})
	}
	return all, nil
}

// gainOver returns the name that the rows of the chosen codec will have.
func (c Config) gainOver(all []contender) (string, error) {
	if c.GainOver == "" {
		return "", nil
	}
	wanted := c.GainOver
	if job, err := gosz.NewJob(codec.Float64, nil, codec.Abs(1), gosz.WithCodec(wanted)); err == nil {
		wanted = label(job)
	}
	var names []string
	for _, next := range all {
		if codec.Key(next.name) == codec.Key(wanted) {
			return next.name, nil
		}
		names = append(names, next.name)
	}
	return "", fmt.Errorf("the gain is to be over %q, but the run has only %s", c.GainOver,
		strings.Join(slices.Compact(names), ", "))
}

func (c Config) runField(ctx context.Context, r *Results, field Field, contenders []contender) (err error) {
	loaded, errLoad := loadField(ctx, field, c.Options, &r.Machine)
	if errLoad == nil {
		defer func() { err = errors.Join(err, loaded.freeDevice()) }()
		r.Originals[field.Name] = loaded.picture
	}
	total := len(c.Fields) * len(c.Bounds) * len(contenders)
	for _, bound := range c.Bounds {
		for _, next := range contenders {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if c.Progress != nil {
				c.Progress(len(r.Rows), total, next.name+" on "+printable.String(field.Name))
			}
			row := Row{Codec: next.name, Device: deviceName(next.device), Field: field.Name, Bound: bound}
			row.IsPeer = next.peer != nil
			errRow := errLoad
			if errLoad == nil {
				errRow = loaded.measure(next, &row)
			}
			if errRow != nil {
				row = row.failed(errRow)
			}
			r.Rows = append(r.Rows, row)
		}
	}
	return context.Cause(ctx)
}

// failed returns the row without the figures that it had got so far.
func (r Row) failed(err error) Row {
	return Row{
		Codec: r.Codec, Device: r.Device, Field: r.Field, Bound: r.Bound, AbsBound: r.AbsBound, Failure: err.Error(),
		IsPeer: r.IsPeer,
	}
}
