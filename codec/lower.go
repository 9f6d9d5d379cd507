package codec

import (
	"errors"
	"math"
	"slices"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/pointwise"
)

// lower returns the job as its codec sees it, which knows only absolute and relative bounds and fill values.
// For a point-wise bound, the codec gets the values through the map.
func (j Job) lower() (Job, *pointwise.Map) {
	info := j.Codec.Info()
	switch j.Bound.Mode {
	case Pointwise:
		return j.lowerPointwise(info)
	case PeakSNR:
		j.Bound = Rel(j.Bound.Fraction())
	}
	// Under dual quantization zero is a multiple of the step, and as a fill value it would make exceptions of all near it.
	if j.ExactZeros && !info.DualQuantization && !slices.Contains(j.Fills, 0) {
		j.Fills = append(slices.Clip(j.Fills), 0)
	}
	return j, nil
}

func (j Job) lowerPointwise(info Info) (Job, *pointwise.Map) {
	m := pointwise.New(j.Type.Size(), j.Bound.Value, j.Fills, j.OneSign)
	if m == nil || info.Lossless {
		j.Bound = Abs(0)
		return j, nil
	}
	j.numbering = &Numbering{j.Bound.Value, j.OneSign, j.Fills}
	// A step of one keeps whole numbers exactly. Any other codec must stay clear of a tie.
	if j.Bound = Abs(0.499); info.DualQuantization {
		j.Bound = Abs(0.5)
	}
	// The codec keeps these exactly in any case. As fill values, they also stay out of its predictions.
	j.Fills, j.Detect = nil, false
	for _, x := range slices.Concat([]float64{0}, j.numbering.Fills, []float64{math.Copysign(0, -1)}) {
		if len(j.Fills) < MaxFills {
			j.Fills = append(j.Fills, m.Number(x))
		}
	}
	return j, m
}

// mapped returns src as the codec sees it.
func mapped(src Array, m *pointwise.Map) Array {
	if m == nil {
		return src
	}
	numbers := NewArray(src.Type, src.Shape)
	m.Forward(numbers.Data, src.Data)
	return numbers
}

func newKernels(device *gpu.Device, c Accelerated, job Job) (Kernels, error) {
	job, m := job.lower()
	inner, err := c.NewKernels(device, job)
	if err != nil || m == nil {
		return inner, err
	}
	numbering, err := m.OnDevice(device, job.Shape.Len())
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return mappedKernels{inner, device, numbering}, nil
}

type mappedKernels struct {
	Kernels
	device    *gpu.Device
	numbering *pointwise.Kernels
}

func (k mappedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	numbers, err := k.numbering.Forward(src, s)
	if err != nil {
		return err
	}
	return k.Kernels.Encode(dst, numbers, result, s)
}

func (k mappedKernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	if err := k.Kernels.Decode(dst, src, result, s); err != nil {
		return err
	}
	return k.numbering.Inverse(dst, s)
}

func (k mappedKernels) Workspace() int { return k.Kernels.Workspace() + k.numbering.Memory.Size }

func (k mappedKernels) Close() error {
	return errors.Join(k.Kernels.Close(), k.device.Free(k.numbering.Memory))
}
