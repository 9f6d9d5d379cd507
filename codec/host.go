package codec

import (
	"errors"
	"slices"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
)

// ErrNoKernels is what [Accelerated.NewKernels] returns for a job that only the CPU can do.
// A plan then runs the codec there, between copies, and says so in its steps.
var ErrNoKernels = errors.New("the codec has no kernels for this job")

// hostKernels stand in for kernels. Their calls wait.
type hostKernels struct {
	device *gpu.Device
	job    Job
	limits *limits.Limits // nil unless the bound needs the range
}

func newHostKernels(device *gpu.Device, job Job) (_ Kernels, err error) {
	k := hostKernels{device: device, job: job}
	if job.Bound.NeedsRange() {
		lowered, _ := job.lower()
		k.limits, err = lowered.NewLimits(device)
	}
	return k, err
}

// resolved returns the job with the bound and the fill values that any other plan would find for the array at src.
func (k hostKernels) resolved(src gpu.Ptr, s gpu.Stream) (Job, error) {
	job := k.job
	if k.limits == nil {
		return job, nil
	}
	if err := k.limits.Update(src, s); err != nil {
		return job, err
	}
	bound, fills, err := k.limits.InForce(s)
	job.Bound, job.Fills = Abs(bound), fills
	return job, err
}

func (k hostKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	var frame []byte
	err := k.device.OnHost(s, "host", func() error {
		job, err := k.resolved(src, s)
		if err != nil {
			return err
		}
		array := NewArray(job.Type, job.Shape)
		if err := k.device.Download(array.Data, gpu.Buffer{Ptr: src, Size: len(array.Data)}, s); err != nil {
			return err
		}
		if frame, err = job.EncodeFrame(nil, array, Extras{}); err != nil || len(frame) > dst.Size {
			return err
		}
		return k.device.Upload(dst, frame, s)
	})
	if err != nil {
		return err
	}
	return limits.Report(k.device, result, len(frame), dst.Size, s)
}

func (k hostKernels) Decode(dst gpu.Ptr, src gpu.Buffer, _ gpu.Ptr, s gpu.Stream) error {
	array := gpu.Buffer{Ptr: dst, Size: k.job.Shape.Len() * k.job.Type.Size()}
	return k.device.OnHost(s, "host", func() error { return decodeOnHost(k.device, k.job, array, src, s) })
}

func (k hostKernels) Steps() []Step { return []Step{{Stages: k.job.Codec.Info().Name, OnHost: true}} }

func (k hostKernels) Workspace() int {
	if k.limits == nil {
		return 0
	}
	return k.limits.Workspace()
}

func (k hostKernels) Close() error {
	if k.limits == nil {
		return nil
	}
	return k.limits.Close()
}

// decodeOnHost fills an array in device memory from a frame there, by way of the CPU.
func decodeOnHost(device *gpu.Device, job Job, dst, src gpu.Buffer, s gpu.Stream) error {
	frame, err := job.DownloadFrame(device, src, s)
	if err != nil {
		return err
	}
	array := NewArray(job.Type, job.Shape)
	if err := DecodeFrame(array, frame.Data, func(string) (Codec, error) { return job.Codec, nil }); err != nil {
		return err
	}
	return errors.Join(device.Upload(dst, array.Data, s), device.Synchronize(s))
}

// DownloadFrame waits for the stream, and returns a copy of the frame that starts src. The frame must have the job's
// codec, type and shape, and no option that the job sets otherwise.
func (j Job) DownloadFrame(device *gpu.Device, src gpu.Buffer, s gpu.Stream) (Frame, error) {
	data := make([]byte, min(src.Size, MaxHeaderSize))
	if err := device.Download(data, src, s); err != nil {
		return Frame{}, err
	}
	h, _, err := ParseHeader(data)
	if err != nil {
		return Frame{}, err
	}
	if !j.owns(h) {
		return Frame{}, Result{Status: StatusMismatch}.Err()
	}
	data = make([]byte, min(src.Size, h.Size))
	if err := device.Download(data, src, s); err != nil {
		return Frame{}, err
	}
	return ParseFrame(data)
}

func (j Job) owns(h Header) bool {
	for name, value := range h.Options {
		if j.Options[name] != value {
			return false
		}
	}
	return h.Codec == j.Codec.Info().Name && h.Type == j.Type && slices.Equal(h.Shape, j.Header().Shape)
}
