package codec

import (
	"errors"
	"slices"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/narrow"
)

// nestedKernels give the codec's kernels floats in place of another type, and put their frame inside the array's own.
type nestedKernels struct {
	inner  Kernels
	types  *narrow.DeviceMap
	limits *limits.Limits // of the outer frame
	job    Job
	device *gpu.Device
	onHost bool // whether one of the inner steps is
}

func newNestedKernels(device *gpu.Device, c Accelerated, job Job) (_ Kernels, err error) {
	if job.Bound.Mode == PeakSNR {
		job.Bound = Rel(job.Bound.Fraction())
	}
	header, err := job.outerHeader().Append(nil)
	if err != nil {
		return nil, err
	}
	inner, outer := job.inner(), job
	if job.Type.IsComplex() {
		// The inner frame has the fill values and the range.
		outer = Job{Type: job.Type, Shape: job.Shape, NoChecksum: job.NoChecksum}
	}
	config := narrow.Config{
		Type: job.Type.String(), Len: job.Shape.Len(), ArraySize: job.Shape.Len() * job.Type.Size(),
		FloatsSize: inner.Shape.Len() * inner.Type.Size(), Header: header,
		Relative: outer.Bound.Mode == Relative, Complex: job.Type.IsComplex(), Lossless: c.Info().Lossless,
	}
	if job.Bound.Mode == Pointwise {
		config.PointwiseBound = job.Bound.Value
	}
	k := &nestedKernels{job: job, device: device}
	if k.inner, err = newKernels(device, c, inner); err != nil {
		return nil, err
	}
	if fusing, ok := k.inner.(narrow.Fusing); ok && fusing.Widens(config.Type) {
		config.Fused = fusing
	}
	if k.limits, err = outer.NewLimits(device); err != nil {
		return nil, errors.Join(err, k.inner.Close())
	}
	if k.types, err = narrow.OnDevice(device, config, k.limits); err != nil {
		return nil, errors.Join(err, k.inner.Close(), k.limits.Close())
	}
	k.onHost = slices.ContainsFunc(k.Steps(), func(s Step) bool { return s.OnHost })
	return k, nil
}

func (k *nestedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.types.Forward(src, s); err != nil {
		return err
	}
	room := k.types.Inner(dst)
	room.Size = min(room.Size, verbatimSize(k.job.Type, k.job.Shape))
	if err := k.inner.Encode(room, k.types.Input(src), k.types.InnerResult(), s); err != nil {
		return err
	}
	return k.types.CloseFrame(dst, src, result, s)
}

func (k *nestedKernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	if err := k.types.OpenFrame(src, s); err != nil {
		return err
	}
	// Kernels take an array that is stored as it is for a damaged frame, and their status then goes unheeded.
	// A step on the host would return an error instead.
	isCoded := true
	if k.onHost {
		err := k.device.OnHost(s, "host", func() error {
			frame, err := k.job.DownloadFrame(k.device, src, s)
			if err == nil {
				_, isCoded, err = frame.Inner()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if isCoded {
		if err := k.inner.Decode(k.types.Input(dst), k.types.Inner(src), k.types.InnerResult(), s); err != nil {
			return err
		}
	}
	return k.types.Inverse(dst, src, result, s)
}

func (k *nestedKernels) Steps() []Step { return StepsOf(k.inner, k.job.Codec.Info().Name) }

func (k *nestedKernels) Workspace() int {
	return k.inner.Workspace() + k.types.Workspace() + k.limits.Workspace()
}

func (k *nestedKernels) Close() error {
	return errors.Join(k.inner.Close(), k.types.Close(), k.limits.Close())
}
