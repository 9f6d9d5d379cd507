// Package bench compares codecs: their ratio, their quality and their speed on a set of fields.
// Package report draws the results.
//
// Throughput is the array's bytes over the wall-clock time of one call with an absolute or point-wise bound, as the
// median of 11 warm calls. On a GPU the call is that of a plan from the codec's name, with nothing tuned beforehand. It
// goes from device buffer to device buffer, through the final wait and the reading of the size. Slow calls are timed
// fewer times. A ratio counts every byte of the frame. The result of the timed calls is checked against the bound.
//
// A peer on the CPU runs in a copy of the program, so that its crash costs one row. That copy initializes the packages
// that this one imports, and never reaches main.
package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/internal/peers"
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
	Fields []Field
	Bounds []codec.Bound // for a PSNR, each codec gets the loosest absolute bound at which it reaches that

	// Codecs are as gosz.WithCodec takes them, or the peers zfp, sz3, sperr, bitcomp and bitcomp-sparse.
	// The default is all that are installed.
	Codecs []string

	Filters   []string // HDF5 filter plug-ins, each as "NAME: ID,WORD,WORD"
	Externals []string // programs, each as "NAME: COMMAND ; COMMAND"; `gosz bench --help` has the placeholders

	// Settings holds values to try for options. A codec runs with each combination of those that it has.
	Settings map[string][]string
	Options  []gosz.Option // for every codec, such as fill values

	// Devices has nil for the CPU, which is the default. A codec that has no kernels runs once, on the CPU.
	Devices []*gpu.Device

	// Threads is the cores that each codec and peer gets on the CPU. The default is one if a peer runs there, and
	// otherwise all. It sets GOMAXPROCS while they run.
	Threads int

	Baselines map[string]string // CSV of results that were measured elsewhere, by the label that their rows get
	GainOver  string            // for [Results.GainOver], as it is spelled among the compressors

	Progress func(done, total int, next string) // may be nil
}

// Run measures every row. A codec that fails, or a field that does not load, gets rows with the reason, and the run
// goes on. A codec, setting, bound or baseline that is not valid, or a field that is too large for memory, is an error
// before anything runs. If ctx ends the run, Run returns the rows so far with the error.
func Run(ctx context.Context, c Config) (Results, error) {
	contenders, err := c.contenders()
	if err != nil {
		return Results{}, err
	}
	gainOver, err := c.gainOver(contenders)
	if err != nil {
		return Results{}, err
	}
	if c.Threads, err = c.threads(contenders); err != nil {
		return Results{}, err
	}
	baseline, err := readBaselines(c.Baselines)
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
	r.addBaseline(baseline)
	return r, nil
}

func (c Config) check(available int) error {
	for _, bound := range c.Bounds {
		if err := bound.Check(); err != nil {
			return err
		}
		if bound.IsBudget() {
			return fmt.Errorf("%v is a budget, and the bench compares at error bounds", bound)
		}
	}
	for _, field := range c.Fields {
		if err := field.checkMemory(available); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) runField(ctx context.Context, r *Results, field Field, contenders []contender) (err error) {
	loaded, errLoad := c.load(ctx, field, &r.Machine)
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
			row := Row{Codec: next.name, Device: c.placeOf(next), Field: field.Name, Bound: bound}
			row.IsPeer = next.is(peers.OnCPU) || next.is(peers.OnGPU)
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

func (c Config) placeOf(next contender) string {
	if next.is(peers.Program) {
		return "external program"
	}
	return deviceName(next.device, c.Threads)
}

// failed returns the row without the figures that it had got so far.
func (r Row) failed(err error) Row {
	return Row{
		Codec: r.Codec, Device: r.Device, Field: r.Field, Bound: r.Bound, AbsBound: r.AbsBound, Failure: err.Error(),
		IsPeer: r.IsPeer,
	}
}
