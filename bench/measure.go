package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/quality"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/survey"
)

// The calls that are timed on a device and from host to host. No more start once they have taken `patience` in all.
const (
	Runs     = 11
	hostRuns = 3
	patience = 400 * time.Millisecond
)

// A subject is a field with the buffers that its measurements share.
type subject struct {
	ctx            context.Context
	machine        *Machine
	options        []gosz.Option
	array, decoded codec.Array
	found          survey.Report
	original       *Slice
	stored         []byte
	lossless       map[entrant]Row // what does not depend on the bound

	gpu             *gpu.Device // that holds the buffers
	src, frame, dst gpu.Buffer
}

func newSubject(ctx context.Context, field Field, options []gosz.Option, machine *Machine) (*subject, error) {
	a, err := field.Load()
	if err != nil {
		return nil, err
	}
	options = append(slices.Clip(options), gosz.WithFill(field.Fills...), gosz.WithContext(ctx))
	job, err := gosz.NewJob(a.Type, a.Shape, codec.Abs(1), options...)
	if err := cmp.Or(err, a.Check()); err != nil {
		return nil, err
	}
	s := &subject{
		ctx: ctx, machine: machine, options: options, array: a, decoded: codec.NewArray(a.Type, a.Shape),
		found: survey.Of(a, job.Fills, job.Detect), lossless: map[entrant]Row{},
	}
	s.original, err = s.slice(hostReader(a), func(x, _ float64) float64 { return x })
	return s, err
}

func (s *subject) measure(e entrant, row *Row) (err error) {
	// A researcher's codec may panic. That is its failure, and no reason to lose the other rows.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %s", strings.SplitN(fmt.Sprint(cause), "\n", 2)[0])
		}
	}()
	bound := s.found.Apply(codec.Job{Bound: row.Bound}).Bound
	if row.Size = len(s.array.Data); bound.Mode == codec.Absolute {
		row.AbsBound = bound.Value
	}
	if known, ok := s.lossless[e]; ok {
		known.Bound, known.AbsBound = row.Bound, row.AbsBound
		*row = known
		return nil
	}
	var size int
	if e.external != nil {
		size, err = s.onExternal(*e.external, bound, row)
	} else {
		size, err = s.onCodec(e, row)
	}
	if err != nil {
		return err
	}
	row.Ratio, row.BitsPerValue = float64(row.Size)/float64(size), 8*float64(size)/float64(s.array.Shape.Len())
	if err := s.judge(bound, row); err != nil {
		return err
	}
	if c, err := gosz.Lookup(e.name); e.external == nil && err == nil && c.Info().Lossless {
		s.lossless[e] = *row
	}
	return nil
}

func (s *subject) onCodec(e entrant, row *Row) (size int, err error) {
	options := append(slices.Clip(s.options), gosz.WithCodec(e.name))
	job, err := gosz.NewJob(s.array.Type, s.array.Shape, row.Bound, options...)
	if err != nil {
		return 0, err
	}
	if job, err = s.found.Apply(job).Chosen(s.array); err != nil {
		return 0, err
	}
	if _, ok := job.Codec.(codec.Accelerated); !ok || e.device == nil {
		row.Device = deviceName(nil)
		return s.onCPU(job, row)
	}
	if size, err = s.onGPU(e.device, job, row); err != nil {
		return 0, err
	}
	// A range of zero resolves to a bound that cannot be asked for.
	if job.Bound.Value == 0 {
		job.Bound = row.Bound
	}
	return size, s.hostToHost(job.Bound, append(options, gosz.WithDevice(gosz.On(e.device))), row)
}

// dirt is NaN in both types. It fills the output first, so that a value that is not written shows.
const dirt = 0xff

func (s *subject) onCPU(job codec.Job, row *Row) (size int, err error) {
	row.Compress, err = s.timeOnCPU(func(clock *codec.Clock) (err error) {
		s.stored, err = job.EncodeFrame(s.stored[:0], s.array, codec.Extras{Clock: clock})
		return err
	})
	if err != nil {
		return 0, err
	}
	for i := range s.decoded.Data {
		s.decoded.Data[i] = dirt
	}
	row.Decompress, err = s.timeOnCPU(func(clock *codec.Clock) error {
		frame, err := codec.OpenFrame(s.stored, gosz.Lookup)
		if err != nil {
			return err
		}
		return frame.Decode(s.decoded, codec.Extras{Clock: clock})
	})
	return len(s.stored), err
}

// timeOnCPU runs the first call, which is a warm-up unless it is slow, under a clock.
func (s *subject) timeOnCPU(call func(*codec.Clock) error) (d Direction, err error) {
	clock := new(codec.Clock)
	next := clock
	d.Speed, err = timeCalls(len(s.array.Data), Runs, func() error {
		defer func() { next = nil }()
		return call(next)
	})
	var total time.Duration
	d.HostToHost, d.Stages = d.Median, clock.Spans()
	for _, span := range d.Stages {
		total += span.Time
	}
	for i, span := range d.Stages {
		d.Stages[i].Time = time.Duration(float64(span.Time) / float64(total) * float64(len(s.array.Data)) / d.Median * float64(time.Second))
	}
	return d, err
}

func (s *subject) onGPU(device *gpu.Device, job codec.Job, row *Row) (size int, err error) {
	var stream gpu.Stream
	if err := s.upload(device); err != nil {
		return 0, err
	}
	plan, err := codec.NewPlan(device, job)
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, plan.Close()) }()
	row.Steps, row.DeviceMemory = plan.Steps(), plan.ArraySize()+plan.MaxFrameSize()+plan.Workspace()
	direction := func(call func() error) (d Direction, err error) {
		if d.Speed, err = timeCalls(row.Size, Runs, call); err != nil {
			return d, err
		}
		if bandwidth := s.machine.copyBandwidth(device); bandwidth > 0 && row.Size > 0 {
			d.CopyShare = d.Median * float64(row.Size+size) / float64(row.Size) / bandwidth
		}
		d.Stages, err = device.Profile(stream, call)
		return d, err
	}
	row.Compress, err = direction(func() (err error) {
		size, err = plan.Compress(s.frame, s.src, stream)
		return err
	})
	if err := cmp.Or(err, device.Fill(s.dst, dirt, stream)); err != nil {
		return 0, err
	}
	row.Decompress, err = direction(func() error { return plan.Decompress(s.dst, s.frame.Slice(0, size), stream) })
	return size, err
}

// hostToHost leaves the figures at zero if the device has no room for the chunks beside the field.
func (s *subject) hostToHost(bound codec.Bound, options []gosz.Option, row *Row) error {
	compress, err := timeCalls(row.Size, hostRuns, func() (err error) {
		s.stored, err = gosz.CompressArray(s.stored[:0], s.array, bound, options...)
		return err
	})
	var decompress Speed
	if err == nil {
		decompress, err = timeCalls(row.Size, hostRuns, func() error { return gosz.DecompressInto(s.decoded.Data, s.stored, options...) })
	}
	if row.Compress.HostToHost, row.Decompress.HostToHost = compress.Median, decompress.Median; errors.Is(err, gpu.ErrOutOfMemory) {
		return nil
	}
	return err
}

// judge measures what was decoded: on the device if the field is there.
func (s *subject) judge(bound codec.Bound, row *Row) (err error) {
	reference, read := quality.Reference{Bound: bound, Report: s.found}, hostReader(s.decoded)
	if row.Steps != nil {
		read = func(data []byte, at int) error {
			return s.gpu.Download(data, s.dst.Slice(at, s.dst.Size), gpu.Stream{})
		}
	} else if s.gpu != nil {
		if err := s.gpu.Upload(s.dst, s.decoded.Data, gpu.Stream{}); err != nil {
			return err
		}
	}
	if s.gpu != nil {
		row.Quality, err = quality.CompareOnDevice(s.gpu, s.array.Type, s.array.Shape, s.src, s.dst, reference, gpu.Stream{})
	} else {
		row.Quality, err = quality.Compare(s.array, s.decoded, reference)
	}
	if err != nil {
		return err
	}
	row.Errors, err = s.slice(read, func(x, y float64) float64 {
		if y == x {
			return 0
		} else if bound.Mode == codec.Pointwise {
			return (y - x) / max(x, -x) / bound.Value
		}
		return (y - x) / bound.Value
	})
	return err
}

func (s *subject) upload(device *gpu.Device) (err error) {
	if s.gpu == device {
		return nil
	}
	if err := s.close(); err != nil {
		return err
	}
	s.gpu = device
	if s.src, err = device.AllocWith(s.array.Data, len(s.array.Data)); err == nil {
		if s.dst, err = device.Alloc(s.src.Size); err == nil {
			s.frame, err = device.Alloc(codec.MaxFrameSize(s.array.Type, s.array.Shape))
		}
	}
	if err != nil {
		return errors.Join(err, s.close())
	}
	return nil
}

func (s *subject) close() error {
	if s.gpu == nil {
		return nil
	}
	err := errors.Join(s.gpu.Free(s.src), s.gpu.Free(s.frame), s.gpu.Free(s.dst))
	s.gpu, s.src, s.frame, s.dst = nil, gpu.Buffer{}, gpu.Buffer{}, gpu.Buffer{}
	return err
}

// timeCalls times up to `runs` calls on so many bytes, after a quarter as many that are not timed.
func timeCalls(size, runs int, call func() error) (Speed, error) {
	var times []time.Duration
	warmUps := (runs + 1) / 4
	for begun := time.Now(); len(times) < warmUps+runs && (len(times) == 0 || time.Since(begun) < patience); {
		start := time.Now()
		if err := call(); err != nil {
			return Speed{}, err
		}
		times = append(times, time.Since(start))
	}
	times = times[min(warmUps, len(times)/2):]
	slices.Sort(times)
	rate := func(i int) float64 { return float64(size) / max(times[i], 1).Seconds() }
	return Speed{rate(len(times) / 2), rate(len(times) - 1), rate(0)}, nil
}
