package frame

import (
	"errors"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
)

// planOrUseHost plans the steps of a job of floats. If its codec has no kernels for it, the tasks wait for the stream,
// and do the whole job on the CPU between copies.
func planOrUseHost(r *runner.Runner, list steps, job codec.Job) error {
	if err := list.plan(r); !errors.Is(err, codec.ErrNoKernels) {
		return err
	}
	var found *limits.Limits
	if job.Bound.NeedsRange() {
		// Only kernels give the bound and the fill values that any other plan would find.
		found = limits.New(r, r.Job)
		r.Encoding = runner.Tasks{found.Resolve()}
	}
	arraySize := job.Shape.Len() * job.Type.Size()
	r.Encoding = append(r.Encoding, limits.FromHost(r, "host", func(c runner.Call, s gpu.Stream) ([]byte, error) {
		job, array := job, codec.NewArray(job.Type, job.Shape)
		if found != nil {
			bound, fills, err := found.InForce(s)
			if err != nil {
				return nil, err
			}
			job.Bound, job.Fills = codec.Abs(bound), fills
		}
		if err := r.Device.Download(array.Data, gpu.Buffer{Ptr: c.Array, Size: arraySize}, s); err != nil {
			return nil, err
		}
		return Encode(nil, job, array, Extras{})
	}))
	r.Decoding = runner.Tasks{r.OnHost("host", func(c runner.Call, s gpu.Stream) error {
		return decodeOnHost(r.Device, job, gpu.Buffer{Ptr: c.Array, Size: arraySize}, c.Frame, s)
	})}
	r.Stages = []codec.Step{{Stages: job.Codec.Info().Name, OnHost: true}}
	return nil
}

// decodeOnHost fills an array in device memory from a frame there, by way of the CPU.
func decodeOnHost(device *gpu.Device, job codec.Job, dst, src gpu.Buffer, s gpu.Stream) error {
	f, err := Download(job, device, src, s)
	if err != nil {
		return err
	}
	array := codec.NewArray(job.Type, job.Shape)
	if err := Decode(array, f.Data, Only(job.Codec)); err != nil {
		return err
	}
	return device.Upload(dst, array.Data, s)
}

// DownloadHeader waits for the stream, and returns the header of the frame that starts src.
func DownloadHeader(device *gpu.Device, src gpu.Buffer, s gpu.Stream) (codec.Header, error) {
	data := make([]byte, min(src.Size, wire.MaxHeaderSize))
	if err := device.Download(data, src, s); err != nil {
		return codec.Header{}, err
	}
	h, _, err := ParseHeader(data)
	return h, err
}

// Download is [DownloadHeader] for the whole frame. It must have the job's codec, type and shape, and no option that
// the job sets otherwise.
func Download(job codec.Job, device *gpu.Device, src gpu.Buffer, s gpu.Stream) (Frame, error) {
	h, err := DownloadHeader(device, src, s)
	if err != nil {
		return Frame{}, err
	}
	if !owns(job, h) {
		return Frame{}, codec.Result{Status: wire.StatusMismatch}.Err()
	}
	data := make([]byte, min(src.Size, h.Size))
	if err := device.Download(data, src, s); err != nil {
		return Frame{}, err
	}
	return Parse(data)
}

func owns(job codec.Job, h codec.Header) bool {
	for name, value := range h.Options {
		if job.Options[name] != value {
			return false
		}
	}
	own := job.Header()
	return h.Codec == own.Codec && h.Type == own.Type && slices.Equal(h.Shape, own.Shape)
}
