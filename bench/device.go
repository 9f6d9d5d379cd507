package bench

import (
	"cmp"
	"errors"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/internal/energy"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/files/quality"
)

// deviceBuffers are a field's buffers in device memory.
type deviceBuffers struct{ array, frame, decoded gpu.Buffer }

// defaultStream takes all the work, since one call is timed at a time.
var defaultStream gpu.Stream

func (f *loadedField) runOnGPU(device *gpu.Device, job codec.Job, row *Row) (size int, err error) {
	if err := f.moveTo(device); err != nil {
		return 0, err
	}
	plan, err := codec.NewPlan(device, job)
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, plan.Close()) }()
	row.Steps = plan.Steps()
	row.DeviceMemory = plan.ArraySize() + plan.MaxFrameSize() + plan.Workspace()

	buffers := f.onDevice
	return f.timeOnGPU(row, func() (int, error) {
		return plan.Compress(buffers.frame, buffers.array, defaultStream)
	}, func(size int) error {
		return plan.Decompress(buffers.decoded, buffers.frame.Slice(0, size), defaultStream)
	})
}

// timeOnGPU times both directions on the device that holds the field.
func (f *loadedField) timeOnGPU(
	row *Row, compress func() (int, error), decompress func(size int) error,
) (size int, err error) {
	timeDirection := func(call func() error) (d Direction, err error) {
		if d.Speed, err = timeCalls(row.Size, Runs, call); err != nil {
			return d, err
		}
		if bandwidth := f.machine.copyBandwidth(f.device); bandwidth > 0 && row.Size > 0 {
			d.CopyShare = d.Median * float64(row.Size+size) / float64(row.Size) / bandwidth
		}
		if d.Stages, err = f.device.Profile(defaultStream, call); err != nil {
			return d, err
		}
		d.Energy, err = joulesPerByte(f.device, row.Size, call)
		return d, err
	}
	row.Compress, err = timeDirection(func() (err error) {
		size, err = compress()
		return err
	})
	if err := cmp.Or(err, f.device.Fill(f.onDevice.decoded, nanByte, defaultStream)); err != nil {
		return 0, err
	}
	row.Decompress, err = timeDirection(func() error { return decompress(size) })
	return size, err
}

// joulesPerByte is zero if the card has no counter, or if a field is so small that the card would be mostly idle.
func joulesPerByte(device *gpu.Device, size int, call func() error) (float64, error) {
	if size < leastForEnergy {
		return 0, nil
	}
	counter, errNone := energy.Of(device.Info())
	if errNone != nil {
		return 0, nil //nolint:nilerr // The other figures stand without it.
	}
	calls, start := 0, time.Now()
	watts, err := counter.Watts(func() error {
		calls++
		return call()
	})
	return watts * time.Since(start).Seconds() / float64(max(calls, 1)*size), err
}

const leastForEnergy = 16 << 20

// timeHostToHost leaves the figures at zero if the device has no room for the chunks beside the field.
func (f *loadedField) timeHostToHost(bound codec.Bound, options []gosz.Option, row *Row) error {
	compress, err := timeCalls(row.Size, hostRuns, func() (err error) {
		f.compressed, err = gosz.CompressArray(f.compressed[:0], f.array, bound, options...)
		return err
	})
	var decompress Speed
	if err == nil {
		decompress, err = timeCalls(row.Size, hostRuns, func() error {
			return gosz.DecompressInto(f.decoded.Data, f.compressed, options...)
		})
	}
	if errors.Is(err, gpu.ErrOutOfMemory) {
		return nil
	}
	row.Compress.HostToHost, row.Decompress.HostToHost = compress.Median, decompress.Median
	return err
}

func (f *loadedField) compareOnDevice(reference quality.Reference, decodedThere bool) (quality.Quality, error) {
	buffers := f.onDevice
	if !decodedThere {
		if err := f.device.Upload(buffers.decoded, f.decoded.Data, defaultStream); err != nil {
			return quality.Quality{}, err
		}
	}
	return quality.CompareOnDevice(
		f.device, f.array.Type, f.array.Shape, buffers.array, buffers.decoded, reference, defaultStream)
}

func (f *loadedField) readDecodedOnDevice(data []byte, offset int) error {
	decoded := f.onDevice.decoded
	return f.device.Download(data, decoded.Slice(offset, decoded.Size), defaultStream)
}

// moveTo puts the field on a device, and takes it off any other.
func (f *loadedField) moveTo(device *gpu.Device) (err error) {
	if f.device == device {
		return nil
	}
	if err := f.freeDevice(); err != nil {
		return err
	}
	f.device = device
	defer func() {
		if err != nil {
			err = errors.Join(err, f.freeDevice())
		}
	}()
	if f.onDevice.array, err = device.AllocWith(f.array.Data, len(f.array.Data)); err != nil {
		return err
	}
	if f.onDevice.decoded, err = device.Alloc(len(f.array.Data)); err != nil {
		return err
	}
	f.onDevice.frame, err = device.Alloc(codec.MaxFrameSize(f.array.Type, f.array.Shape))
	return err
}

func (f *loadedField) freeDevice() error {
	if f.device == nil {
		return nil
	}
	device, buffers := f.device, f.onDevice
	f.device, f.onDevice = nil, deviceBuffers{}
	return errors.Join(device.Free(buffers.array), device.Free(buffers.frame), device.Free(buffers.decoded))
}
