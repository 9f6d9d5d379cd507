package bench

import (
	"errors"
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/internal/energy"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/files/quality"
	"github.com/gosz/gosz/internal/frame"
)

// deviceBuffers are a field's buffers in device memory.
type deviceBuffers struct{ array, frame, decoded gpu.Buffer }

// defaultStream takes all the work, since one call is timed at a time.
var defaultStream gpu.Stream

// A planTrip goes through a plan, on the device that holds the field.
type planTrip struct {
	*loadedField
	plan  *frame.Plan
	frame gpu.Buffer // the last that it wrote

	// For the same job from host to host.
	hostBound   codec.Bound
	hostOptions []gosz.Option
}

func (t *planTrip) Compress() (int, error) {
	size, err := t.plan.Compress(t.onDevice.frame, t.onDevice.array, defaultStream)
	if err == nil {
		t.frame = t.onDevice.frame.Slice(0, size)
	}
	return size, err
}

func (t *planTrip) Decompress() error {
	return t.plan.Decompress(t.onDevice.decoded, t.frame, defaultStream)
}
func (t *planTrip) Close() error { return t.plan.Close() }

func (t *planTrip) Resolved() (string, error) {
	start := make([]byte, min(t.frame.Size, wire.MaxHeaderSize))
	if err := t.device.Download(start, t.frame, defaultStream); err != nil {
		return "", err
	}
	return t.specOfFrame(t.plan.Job(), start)
}

// measureRest adds the figures that only a plan has.
func (t *planTrip) measureRest(row *Row) error {
	// A plan that chooses its codec has all of its workspace only after a call.
	row.DeviceMemory = t.plan.ArraySize() + t.plan.MaxFrameSize() + t.plan.Workspace()

	compress, err := timeCalls(row.Size, hostRuns, func() (err error) {
		t.compressed, err = gosz.CompressArray(t.compressed[:0], t.array, t.hostBound, t.hostOptions...)
		return err
	})
	var decompress Direction
	if err == nil {
		decompress, err = timeCalls(row.Size, hostRuns, func() error {
			return gosz.DecompressInto(t.decoded.Data, t.compressed, t.hostOptions...)
		})
	}
	// The other figures stand if the device has no room for the chunks beside the field.
	if errors.Is(err, gpu.ErrOutOfMemory) {
		return nil
	}
	row.Compress.HostToHost, row.Decompress.HostToHost = compress.Median, decompress.Median
	return err
}

func (f *loadedField) timeOnGPU(call func() error) (d Direction, err error) {
	if d, err = timeCalls(len(f.array.Data), mostRuns, call); err != nil {
		return d, err
	}
	if d.Stages, err = f.device.Profile(defaultStream, call); err != nil {
		return d, err
	}
	d.Energy, err = joulesPerByte(f.device, len(f.array.Data), call)
	return d, err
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
