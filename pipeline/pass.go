package pipeline

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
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

// after returns kernels that take each frame of the given ones through the passes, by way of host memory.
func (list passes) after(inner codec.Kernels, device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	r := runner.New(device, job)
	r.Adopt(inner)
	r.Batch = nil
	for _, s := range list {
		r.Stages = append(slices.Clip(r.Stages), codec.Step{Stages: s.Name, OnHost: true})
	}
	memory := r.Alloc(nil, codec.ResultSize+codec.MaxFrameSize(job.Type, job.Shape))
	innerResult, room := memory.Ptr, memory.Slice(codec.ResultSize, memory.Size)
	// rewritten returns the frame that starts src, with a new payload.
	rewritten := func(src gpu.Buffer, s gpu.Stream, change func(payload []byte) ([]byte, error)) ([]byte, error) {
		f, err := frame.Download(job, device, src, s)
		if err != nil {
			return nil, err
		}
		if f.Payload, err = change(f.Payload); err != nil {
			return nil, err
		}
		return f.Append(nil)
	}
	apply := func(_ runner.Call, s gpu.Stream) ([]byte, error) {
		var result codec.Result
		if err := device.Download(raw.BytesOf(&result), memory, s); err != nil || result.Err() != nil {
			return nil, cmp.Or(err, result.Err())
		}
		return rewritten(room, s, func(payload []byte) ([]byte, error) { return list.apply(nil, payload, job.Options) })
	}
	var undone gpu.Buffer
	undo := func(c runner.Call, s gpu.Stream) error {
		data, err := rewritten(c.Frame, s, func(payload []byte) ([]byte, error) {
			return list.undo(payload, room.Size, job.Options)
		})
		if err != nil {
			return err
		} else if len(data) > room.Size {
			return codec.Result{Status: wire.StatusCorrupt}.Err()
		}
		undone = room.Slice(0, len(data))
		return device.Upload(undone, data, s)
	}
	r.Encoding = runner.Tasks{r.Encoding.With(func(c runner.Call) runner.Call {
		return runner.Call{Array: c.Array, Frame: room, Result: innerResult}
	}), limits.FromHost(r, "pass", apply)}
	r.Decoding = runner.Tasks{r.OnHost("pass", undo), r.Decoding.With(func(c runner.Call) runner.Call {
		return runner.Call{Array: c.Array, Frame: undone, Result: c.Result}
	})}
	return r.Finish()
}
