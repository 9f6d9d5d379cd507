package bench

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// The calls that are timed, and those before them that are not. No more start once they have taken `patience` in all.
const (
	patience = 2 * time.Second
	Runs     = 11
	warmUps  = 3
)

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
	if err := s.close(); err != nil { // An earlier try may have got part of the way.
		return err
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
	err := errors.Join(s.gpu.Free(s.src), s.gpu.Free(s.frame), s.gpu.Free(s.dst))
	s.src, s.frame, s.dst = gpu.Buffer{}, gpu.Buffer{}, gpu.Buffer{}
	return err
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
