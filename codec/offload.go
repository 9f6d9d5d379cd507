package codec

import (
	"errors"
	"slices"

	"github.com/gosz/gosz/gpu"
)

// An Offload makes and reads frames in host memory by way of a GPU. It keeps its plan and its device buffers from one
// call to the next, so a run of like chunks allocates once. One goroutine at a time may use it.
type Offload struct {
	device       *gpu.Device
	stream       gpu.Stream
	plan         *Plan
	array, frame gpu.Buffer
}

// NewOffload returns an Offload that holds no device memory yet.
func NewOffload(device *gpu.Device) (*Offload, error) {
	stream, err := device.NewStream()
	if err != nil {
		return nil, err
	}
	return &Offload{device: device, stream: stream}, nil
}

// EncodeFrame gives the same result as the function [EncodeFrame].
func (o *Offload) EncodeFrame(dst []byte, c Codec, src Array, p Params) ([]byte, error) {
	if err := src.Check(); err != nil {
		return dst, err
	}
	if err := o.prepare(p.job(c, src), MaxFrameSize(src.Type, src.Shape)); err != nil {
		return dst, err
	}
	if err := o.device.Upload(o.array, src.Data, o.stream); err != nil {
		return dst, err
	}
	size, err := o.plan.Compress(o.frame, o.array, o.stream)
	if err != nil {
		return dst, err
	}
	out := slices.Grow(dst, size)[:len(dst)+size]
	if err := o.device.Download(out[len(dst):], o.frame, o.stream); err != nil {
		return dst, err
	}
	return out, nil
}

// DecodeFrame gives the same result as the function [DecodeFrame].
func (o *Offload) DecodeFrame(dst Array, data []byte, resolve Resolver) error {
	job, frame, _, err := openFrame(dst, data, resolve)
	if err != nil {
		return err
	}
	if err := o.prepare(job, len(frame)); err != nil {
		return err
	}
	if err := o.device.Upload(o.frame, frame, o.stream); err != nil {
		return err
	}
	if err := o.plan.Decompress(o.array, o.frame.Slice(0, len(frame)), o.stream); err != nil {
		return err
	}
	return o.device.Download(dst.Data, o.array, o.stream)
}

// Close frees all that the Offload holds.
func (o *Offload) Close() error {
	return errors.Join(o.dropPlan(), o.device.Free(o.array), o.device.Free(o.frame), o.device.DestroyStream(o.stream))
}

func (o *Offload) prepare(job Job, frameSize int) error {
	job, err := job.resolve()
	if err != nil {
		return err
	}
	if o.plan == nil || !job.equal(o.plan.Job()) {
		if err := o.dropPlan(); err != nil {
			return err
		}
		if o.plan, err = NewPlan(o.device, job); err != nil {
			return err
		}
	}
	if err := o.reserve(&o.array, o.plan.ArraySize()); err != nil {
		return err
	}
	return o.reserve(&o.frame, frameSize)
}

func (o *Offload) dropPlan() error {
	plan := o.plan
	if o.plan = nil; plan == nil {
		return nil
	}
	return plan.Close()
}

func (o *Offload) reserve(b *gpu.Buffer, size int) (err error) {
	if b.Size >= size {
		return nil
	}
	if err := o.device.Free(*b); err != nil {
		return err
	}
	*b, err = o.device.Alloc(size)
	return err
}
