package pipeline

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
)

// A Pass is a lossless compressor of bytes, on the CPU.
type Pass interface {
	// Append appends the compressed form of src to dst.
	Append(dst, src []byte) ([]byte, error)

	// Fill sets all of dst from src, which may be damaged.
	Fill(dst, src []byte) error
}

// Each of a chain's passes gives the size of its input in 64 bits and then its output, or else zero and its input if
// that is no larger.
type passes []Stage

func (list passes) apply(dst, payload []byte, options codec.Options) ([]byte, error) {
	for _, s := range list {
		pass := s.configured(options).Pass
		out, err := pass.Append(binary.LittleEndian.AppendUint64(nil, uint64(len(payload))), payload)
		if err != nil {
			return dst, fmt.Errorf("stage %s: %w", s.Name, err)
		}
		if len(out) >= 8+len(payload) {
			out = append(make([]byte, 8, 8+len(payload)), payload...)
		} else if back := make([]byte, len(payload)); pass.Fill(back, out[8:]) != nil || !slices.Equal(back, payload) {
			return dst, fmt.Errorf("stage %s is faulty: its output does not decode to its input", s.Name)
		}
		payload = out
	}
	return append(dst, payload...), nil
}

func (list passes) undo(payload []byte, limit int, options codec.Options) ([]byte, error) {
	for _, s := range slices.Backward(list) {
		if len(payload) < 8 || binary.LittleEndian.Uint64(payload) > uint64(limit) {
			return nil, fmt.Errorf("%w: the size ahead of stage %s is wrong", codec.ErrCorrupt, s.Name)
		}
		size, stored := binary.LittleEndian.Uint64(payload), payload[8:]
		payload = stored
		if size > 0 {
			payload = make([]byte, size)
			if err := s.configured(options).Pass.Fill(payload, stored); err != nil {
				return nil, fmt.Errorf("%w: stage %s: %w", codec.ErrCorrupt, s.Name, err)
			}
		}
	}
	return payload, nil
}

// passKernels take each frame of other kernels through the passes, by way of host memory.
type passKernels struct {
	codec.Kernels
	list   passes
	steps  []codec.Step
	job    codec.Job
	device *gpu.Device
	memory gpu.Buffer // the inner result, and then the inner frame
}

func (list passes) after(inner codec.Kernels, device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	k := &passKernels{Kernels: inner, list: list, job: job, device: device}
	k.steps = slices.Clone(codec.StepsOf(inner, ""))
	for _, s := range list {
		k.steps = append(k.steps, codec.Step{Stages: s.Name, OnHost: true})
	}
	var err error
	if k.memory, err = device.Alloc(codec.ResultSize + codec.MaxFrameSize(job.Type, job.Shape)); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return k, nil
}

func (k *passKernels) frame() gpu.Buffer { return k.memory.Slice(codec.ResultSize, k.memory.Size) }

// rewrite copies the frame that starts src to dst, with a new payload. It returns the new size, and writes only if that
// fits.
func (k *passKernels) rewrite(
	dst, src gpu.Buffer, s gpu.Stream, change func(payload []byte) ([]byte, error),
) (int, error) {
	frame, err := k.job.DownloadFrame(k.device, src, s)
	if err != nil {
		return 0, err
	}
	if frame.Payload, err = change(frame.Payload); err != nil {
		return 0, err
	}
	data, err := frame.Append(nil)
	if err != nil || len(data) > dst.Size {
		return len(data), err
	}
	return len(data), k.device.Upload(dst, data, s)
}

func (k *passKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.Kernels.Encode(k.frame(), src, k.memory.Ptr, s); err != nil {
		return err
	}
	var size int
	err := k.device.OnHost(s, "pass", func() (err error) {
		inner := make([]byte, codec.ResultSize)
		if err := k.device.Download(inner, k.memory, s); err != nil {
			return err
		}
		if err := codec.ResultIn(inner).Err(); err != nil {
			return err
		}
		size, err = k.rewrite(dst, k.frame(), s, func(payload []byte) ([]byte, error) {
			return k.list.apply(nil, payload, k.job.Options)
		})
		return err
	})
	if err != nil {
		return err
	}
	return limits.Report(k.device, result, size, dst.Size, s)
}

func (k *passKernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	frame, size := k.frame(), 0
	err := k.device.OnHost(s, "pass", func() (err error) {
		size, err = k.rewrite(frame, src, s, func(payload []byte) ([]byte, error) {
			return k.list.undo(payload, frame.Size, k.job.Options)
		})
		return err
	})
	if err != nil {
		return err
	}
	if size > frame.Size {
		return codec.Result{Status: codec.StatusCorrupt}.Err()
	}
	return k.Kernels.Decode(dst, frame.Slice(0, size), result, s)
}

func (*passKernels) Seals() {}

func (k *passKernels) Steps() []codec.Step { return k.steps }

func (k *passKernels) Workspace() int { return k.Kernels.Workspace() + k.memory.Size }

func (k *passKernels) Close() error { return errors.Join(k.Kernels.Close(), k.device.Free(k.memory)) }
