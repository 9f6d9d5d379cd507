package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/files/quality"
	"github.com/gosz/gosz/internal/store/analysis"
	"github.com/gosz/gosz/internal/store/tune"
)

// A loadedField is a field in memory, with the buffers that its measurements share.
type loadedField struct {
	ctx            context.Context
	machine        *Machine
	options        []gosz.Option
	array, decoded codec.Array
	compressed     []byte
	reference      quality.Reference // the range and the missing data; its bound is not set
	picture        *Slice
	lossless       map[contender]Row // these do not depend on the bound, and are measured once

	device   *gpu.Device // that holds a copy of the field, if any does
	onDevice deviceBuffers
}

func loadField(ctx context.Context, field Field, options []gosz.Option, machine *Machine) (*loadedField, error) {
	a, err := field.Load()
	if err != nil {
		return nil, err
	}
	options = append(slices.Clip(options), gosz.WithFill(field.Fills...), gosz.WithContext(ctx))
	if field.Valid != nil {
		options = append(options, gosz.WithValidRange(field.Valid.Min, field.Valid.Max))
	}
	job, err := gosz.NewJob(a.Type, a.Shape, codec.Abs(1), options...)
	if err := cmp.Or(err, a.Check()); err != nil {
		return nil, err
	}
	f := &loadedField{
		ctx: ctx, machine: machine, options: options, array: a, decoded: codec.NewArray(a.Type, a.Shape),
		lossless: map[contender]Row{},
	}
	f.reference = quality.Reference{Report: analysis.Of(a, job), Valid: job.Valid}
	f.picture, err = f.slice(hostReader(a), func(x, _ float64) float64 { return x })
	return f, err
}

// measure fills in the figures of a row that has its names and its bound.
func (f *loadedField) measure(c contender, row *Row) (err error) {
	// A researcher's codec may panic. That is its failure, and no reason to lose the other rows.
	defer func() {
		if cause := recover(); cause != nil {
			firstLine, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
			err = fmt.Errorf("panic: %s", firstLine)
		}
	}()
	row.Size = len(f.array.Data)
	bound := f.reference.Apply(codec.Job{Bound: row.Bound}).Bound
	if bound.Mode == codec.Absolute {
		row.AbsBound = bound.Value
	}
	if known, ok := f.lossless[c]; ok {
		known.Bound, known.AbsBound = row.Bound, row.AbsBound
		*row = known
		return nil
	}
	var size int
	switch {
	case c.external != nil:
		size, err = f.runExternal(*c.external, bound, row)
	case c.peer != nil:
		size, err = f.runPeer(c, bound, row)
	default:
		size, err = f.runCodec(c, row)
	}
	if err != nil {
		return err
	}
	row.Ratio = float64(row.Size) / float64(size)
	row.BitsPerValue = 8 * float64(size) / float64(f.array.Shape.Len())
	if err := f.measureErrors(bound, row); err != nil {
		return err
	}
	if named, err := gosz.Lookup(c.name); err == nil && c.external == nil && named.Info().Lossless {
		f.lossless[c] = *row
	}
	return nil
}

// runCodec times both directions, and returns the frame's size. The decoded field stays where the codec ran.
func (f *loadedField) runCodec(c contender, row *Row) (size int, err error) {
	options := append(slices.Clip(f.options), gosz.WithCodec(c.name))
	job, err := gosz.NewJob(f.array.Type, f.array.Shape, row.Bound, options...)
	if err != nil {
		return 0, err
	}
	if job, err = tune.Job(f.reference.Apply(job), f.array); err != nil {
		return 0, err
	}
	_, accelerated := job.Codec.(codec.Accelerated)
	if c.device == nil || !accelerated || job.NeedsHost() {
		row.Device = deviceName(nil)
		return f.runOnCPU(job, row)
	}
	if size, err = f.runOnGPU(c.device, job, row); err != nil {
		return 0, err
	}
	// A range of zero resolves to a bound that cannot be asked for.
	if job.Bound.Value == 0 {
		job.Bound = row.Bound
	}
	return size, f.timeHostToHost(job.Bound, append(options, gosz.WithDevice(gosz.On(c.device))), row)
}

// nanByte makes a NaN of either type. It fills the output first, so that a value that is not written shows.
const nanByte = 0xff

func (f *loadedField) spoilDecoded() {
	for i := range f.decoded.Data {
		f.decoded.Data[i] = nanByte
	}
}

func (f *loadedField) runOnCPU(job codec.Job, row *Row) (size int, err error) {
	row.Compress, err = timeOnCPU(row.Size, func(clock *codec.Clock) (err error) {
		f.compressed, err = job.EncodeFrame(f.compressed[:0], f.array, codec.Extras{Clock: clock})
		return err
	})
	if err != nil {
		return 0, err
	}
	f.spoilDecoded()
	row.Decompress, err = timeOnCPU(row.Size, func(clock *codec.Clock) error {
		frame, err := codec.OpenFrame(f.compressed, gosz.Lookup)
		if err != nil {
			return err
		}
		return frame.Decode(f.decoded, codec.Extras{Clock: clock})
	})
	return len(f.compressed), err
}

// timeOnCPU times the stages in the first call alone, which is a warm-up unless it is slow.
func timeOnCPU(size int, call func(*codec.Clock) error) (d Direction, err error) {
	clock := new(codec.Clock)
	next := clock
	d.Speed, err = timeCalls(size, Runs, func() error {
		defer func() { next = nil }()
		return call(next)
	})
	d.HostToHost, d.Stages = d.Median, clock.Spans()

	// The clock adds up all the cores' time. Scale the stages so that they add up to the median call's.
	var total time.Duration
	for _, span := range d.Stages {
		total += span.Time
	}
	median := float64(size) / d.Median * float64(time.Second)
	for i, span := range d.Stages {
		d.Stages[i].Time = time.Duration(median * float64(span.Time) / float64(total))
	}
	return d, err
}

// measureErrors compares the decoded field with the original: on the device if the field is there, which is quicker.
func (f *loadedField) measureErrors(bound codec.Bound, row *Row) (err error) {
	reference := f.reference
	reference.Bound = bound
	read, ranOnGPU := hostReader(f.decoded), row.Steps != nil
	if ranOnGPU {
		read = f.readDecodedOnDevice
	}
	if f.device != nil {
		row.Quality, err = f.compareOnDevice(reference, ranOnGPU)
	} else {
		row.Quality, err = quality.Compare(f.array, f.decoded, reference)
	}
	if err != nil {
		return err
	}
	row.Errors, err = f.slice(read, func(x, y float64) float64 { return quality.ShareOfBound(x, y, bound) })
	return err
}
