package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/internal/peers"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/files/quality"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/analysis"
)

// A loadedField is a field in memory, with the buffers that its measurements share.
type loadedField struct {
	ctx            context.Context
	machine        *setup
	options        []gosz.Option
	threads        int
	array, decoded codec.Array
	compressed     []byte
	reference      quality.Reference // the range and the missing data; its bound is not set
	picture        *Slice
	lossless       map[contender]Row // these do not depend on the bound, and are measured once

	device   *gpu.Device // that holds a copy of the field, if any does
	onDevice deviceBuffers
}

func (c Config) load(ctx context.Context, field Field, machine *setup) (*loadedField, error) {
	a, err := field.Load()
	if err != nil {
		return nil, err
	}
	options := append(slices.Clip(c.Options), gosz.WithFill(field.Fills...), gosz.WithContext(ctx))
	if field.Valid != nil {
		options = append(options, gosz.WithValidRange(field.Valid.Min, field.Valid.Max))
	}
	job, err := gosz.NewJob(a.Type, a.Shape, codec.Abs(1), options...)
	if err := cmp.Or(err, a.Check()); err != nil {
		return nil, err
	}
	f := &loadedField{
		ctx: ctx, machine: machine, options: options, threads: c.Threads,
		array: a, decoded: codec.NewArray(a.Type, a.Shape), lossless: map[contender]Row{},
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
	bound, err := f.resolve(c, row.Bound)
	if err != nil {
		return err
	}
	if bound.Mode == codec.Absolute {
		row.AbsBound = bound.Value
	}
	if known, ok := f.lossless[c]; ok {
		known.Bound, known.AbsBound = row.Bound, row.AbsBound
		*row = known
		return nil
	}
	if err := f.through(c, bound, row, f.timeTrip); err != nil {
		return err
	}
	read := hostReader(f.decoded)
	if row.ranOnGPU() {
		read = f.readDecodedOnDevice
	}
	row.Errors, err = f.slice(read, func(x, y float64) float64 { return quality.ShareOfBound(x, y, bound) })
	if err == nil && c.lossless {
		f.lossless[c] = *row
	}
	return err
}

// resolve returns the absolute or point-wise bound that a contender is to run at.
func (f *loadedField) resolve(c contender, asked codec.Bound) (codec.Bound, error) {
	bound := f.reference.Apply(codec.Job{Bound: asked}).Bound
	if asked.Mode != codec.PeakSNR || bound.Value == 0 || c.lossless {
		return bound, nil
	}
	found, err := boundForPSNR(asked.Value, bound.Value, f.span(), func(trial float64) (float64, error) {
		row := Row{Bound: asked}
		err := f.through(c, codec.Abs(trial), &row, func(t peers.Trip, _ *Row) error {
			if _, err := t.Compress(); err != nil {
				return err
			}
			return t.Decompress()
		})
		return row.PSNR, cmp.Or(err, context.Cause(f.ctx))
	})
	return codec.Abs(found), err
}

// span is the range of the ordinary values.
func (f *loadedField) span() float64 { return f.reference.Resolve(codec.Rel(1)) }

// through opens a contender's trip, has calls made on it, and measures the errors of what they decoded.
func (f *loadedField) through(c contender, bound codec.Bound, row *Row, calls func(peers.Trip, *Row) error) error {
	open := f.openCodec
	if c.peer != nil {
		open = f.openPeer
	}
	err := func() (err error) {
		t, err := open(c, bound, row)
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, t.Close()) }()
		if !row.ranOnGPU() {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(f.threads))
		}
		return calls(t, row)
	}()
	if err != nil {
		return err
	}
	reference := f.reference
	reference.Bound = bound
	// The comparison is quicker on a device, if the field is there.
	if f.device != nil {
		row.Quality, err = f.compareOnDevice(reference, row.ranOnGPU())
	} else {
		row.Quality, err = quality.Compare(f.array, f.decoded, reference)
	}
	return err
}

func (f *loadedField) openCodec(c contender, bound codec.Bound, row *Row) (peers.Trip, error) {
	// A range of zero resolves to a bound that cannot be asked for.
	if bound.Value == 0 {
		bound = row.Bound
	}
	options := append(slices.Clip(f.options), gosz.WithCodec(c.name))
	job, err := gosz.NewJob(f.array.Type, f.array.Shape, bound, options...)
	if err != nil {
		return nil, err
	}
	if job = f.reference.Apply(job); c.device == nil || frame.NeedsHost(job) {
		row.Device = deviceName(nil, f.threads)
		return &frameTrip{loadedField: f, job: job}, nil
	}
	if err := f.moveTo(c.device); err != nil {
		return nil, err
	}
	plan, err := frame.NewPlan(c.device, job)
	if err != nil {
		return nil, err
	}
	row.Steps = plan.Steps()
	options = append(options, gosz.WithDevice(gosz.On(c.device)))
	return &planTrip{loadedField: f, plan: plan, hostBound: bound, hostOptions: options}, nil
}

func (f *loadedField) openPeer(c contender, bound codec.Bound, row *Row) (peers.Trip, error) {
	if bound.Mode != codec.Absolute {
		return nil, errors.New("an outside compressor takes no point-wise bound")
	}
	job := peers.Job{
		Context: f.ctx, Array: f.array, Decoded: f.decoded, Abs: bound.Value, Rel: bound.Value / f.span(),
		Threads: f.threads, Device: c.device,
	}
	if row.Bound.Mode == codec.Relative {
		job.Rel = row.Bound.Value
	}
	if c.device != nil {
		if err := f.moveTo(c.device); err != nil {
			return nil, err
		}
		job.ArrayOnDevice, job.DecodedOnDevice = f.onDevice.array.Ptr, f.onDevice.decoded.Ptr
		row.Steps = []codec.Step{{Stages: c.name}}
	}
	return c.peer.Open(job)
}

// timeTrip times both directions. The decoded field stays where the trip ran.
func (f *loadedField) timeTrip(t peers.Trip, row *Row) (err error) {
	timeCall := func(call func() error) (Direction, error) { return timeCalls(row.Size, mostRuns, call) }
	if frame, ok := t.(*frameTrip); ok {
		timeCall = frame.timeStages
	} else if row.ranOnGPU() {
		timeCall = f.timeOnGPU
	}
	var size int
	row.Compress, err = timeCall(func() (err error) {
		size, err = t.Compress()
		return err
	})
	if err != nil {
		return err
	}
	row.Ratio = float64(row.Size) / float64(size)
	row.BitsPerValue = 8 * float64(size) / float64(f.array.Shape.Len())
	if row.Resolved, err = t.Resolved(); err != nil {
		return err
	}
	if err := f.spoilDecoded(row.ranOnGPU()); err != nil {
		return err
	}
	if row.Decompress, err = timeCall(t.Decompress); err != nil {
		return err
	}
	for _, d := range []*Direction{&row.Compress, &row.Decompress} {
		if !row.ranOnGPU() {
			d.HostToHost = d.Median
		} else if bandwidth := f.machine.copyBandwidth(f.device); bandwidth > 0 && row.Size > 0 {
			d.CopyShare = d.Median * float64(row.Size+size) / float64(row.Size) / bandwidth
		}
	}
	if plan, ok := t.(*planTrip); ok {
		return plan.measureRest(row)
	}
	return nil
}

func (f *loadedField) spoilDecoded(onGPU bool) error {
	if onGPU {
		return f.device.Fill(f.onDevice.decoded, peers.NaNByte, defaultStream)
	}
	for i := range f.decoded.Data {
		f.decoded.Data[i] = peers.NaNByte
	}
	return nil
}
