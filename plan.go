package gosz

import (
	"cmp"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
)

// A Plan compresses and decompresses arrays of one type and shape in device memory. Compress and Decompress wait for
// their stream. CompressAsync and DecompressAsync only queue the work, and ReadResult fetches its outcome. NewBatch
// takes many arrays at once. ArraySize and MaxFrameSize size the buffers, and Job, Steps and Workspace describe it.
//
// Its calls allocate nothing, unless one of its Steps is on the host. It is safe for concurrent use, but its calls run
// one after another.
type Plan = frame.Plan

// A Batch runs a plan on a fixed list of arrays and frames, with the plan's four calls.
type Batch = frame.Batch

// NewPlan prepares a codec for arrays of T that are on a GPU. Close the plan to free its workspace.
//
// A relative bound is resolved on the device in each call, which also detects fill values and reads the array twice.
// With an absolute bound the array is read once, and the fill values are the conventional codes and those
// given to [WithFill].
func NewPlan[T Element](device *gpu.Device, shape Shape, bound Bound, opts ...Option) (*Plan, error) {
	job, err := NewJob(codec.TypeOf[T](), shape, bound, opts...)
	if err != nil {
		return nil, err
	}
	job.ExactZeros = job.ExactZeros || job.KeepMean // A plan does not count them.
	return frame.NewPlan(device, job)
}

// PlanFor waits for the stream, reads the header of a frame in device memory, and returns a plan that decodes the
// frame.
func PlanFor(device *gpu.Device, src gpu.Buffer, s gpu.Stream) (*Plan, error) {
	header, err := frame.DownloadHeader(device, src, s)
	if err != nil {
		return nil, err
	}
	read := func(data []byte) error { return device.Download(data, src, s) }
	if err := frame.Plausible(header, src.Size, read); err != nil {
		return nil, err
	}
	job, err := header.Job(Lookup)
	if err != nil {
		// Damage can make a name unknown. The checksum tells the two apart.
		data := make([]byte, header.Size)
		if errRead := read(data); errRead != nil {
			return nil, errRead
		}
		_, errFrame := frame.Parse(data)
		return nil, cmp.Or(errFrame, err)
	}
	job.KeepMean = frame.IsShifted(job.Codec, device, src, s)
	return frame.NewPlan(device, job)
}
