package frame_test

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/variants/cuszp"
)

// unsealed is cuszp with kernels that know nothing of a trailer, as a user's may. They do their work on the host.
type unsealed struct{ codec.Codec }

func (u unsealed) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	return unsealedKernels{u.Codec, device, job}, nil
}

type unsealedKernels struct {
	codec  codec.Codec
	device *gpu.Device
	job    codec.Job
}

func (k unsealedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	a := codec.NewArray(k.job.Type, k.job.Shape)
	errDownload := k.device.Download(a.Data, gpu.Buffer{Ptr: src, Size: len(a.Data)}, s)
	frame, errHeader := k.job.Header().Append(nil)
	frame, errEncode := k.codec.Encode(frame, a, k.job.Params())
	outcome := append(binary.LittleEndian.AppendUint64(nil, uint64(len(frame))), make([]byte, 8)...)
	return errors.Join(errDownload, errHeader, errEncode, k.device.Upload(dst, frame, s),
		k.device.Upload(gpu.Buffer{Ptr: result, Size: codec.ResultSize}, outcome, s))
}

func (k unsealedKernels) Decode(dst gpu.Ptr, src gpu.Buffer, _ gpu.Ptr, s gpu.Stream) error {
	data, err := frame.Download(k.job, k.device, src, s)
	if err != nil {
		return err
	}
	a := codec.NewArray(k.job.Type, k.job.Shape)
	k.job.Bound = codec.Abs(data.Header.Bound)
	errDecode := k.codec.Decode(a, data.Payload, k.job.Params())
	return errors.Join(errDecode, k.device.Upload(gpu.Buffer{Ptr: dst, Size: len(a.Data)}, a.Data, s))
}

func (unsealedKernels) Workspace() int { return 0 }
func (unsealedKernels) Close() error   { return nil }

func TestAPlanAddsTheTrailerAndTheClampToAnyKernels(t *testing.T) {
	suite := codectest.Suite{Codec: unsealed{Codec: cuszp.Codec}}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, elements := range []codec.Type{codec.Float32, codec.Float64} {
			a := codec.NewArray(elements, codec.Shape{50, 300})
			for i := range a.Shape.Len() {
				a.Set(i, 0.97*math.Sin(float64(i)/40))
			}
			a.Set(7, -999)
			a.Set(9, 1e9)
			// The peaks round to 1, so the CPU's values differ from the device's unless both clamp.
			assert.Less(t, suite.RoundTrip(t, device, a, 0.25, []float64{1e9}), len(a.Data))
		}
	})
}
