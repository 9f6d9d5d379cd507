package codec

import (
	"errors"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/pointwise"
)

// NewLimits puts the job's bound and fill values on a device, for kernels that include limits.cuh.
func (j Job) NewLimits(device *gpu.Device) (*limits.Limits, error) {
	return limits.New(device, limits.Config{
		Type: j.Type.Wide().String(), Len: j.Shape.Len(),
		Bound: j.Bound.Value, Relative: j.Bound.Mode == Relative, Parts: j.isParts,
		Codes: j.impliedFills(), Fills: j.ownFills(), Named: j.Fills,
		Detect: j.Detect, Checksum: !j.NoChecksum,
	})
}

// newKernels returns the codec's kernels, inside whatever else the job needs to make whole frames.
func newKernels(device *gpu.Device, c Accelerated, whole Job) (Kernels, error) {
	if whole.Type.isMapped() {
		return newNestedKernels(device, c, whole)
	}
	job, m := whole.lower()
	inner, err := c.NewKernels(device, job)
	if errors.Is(err, ErrNoKernels) {
		return newHostKernels(device, whole)
	} else if err != nil {
		return nil, err
	}
	if inner, err = Sealed(inner, device, job); err != nil {
		return nil, err
	}
	// The map treats each value alike, so it may as well follow a transposition.
	if fusing, ok := inner.(pointwise.Fusing); ok && m != nil && fusing.Numbers() {
		memory, err := m.FuseInto(fusing, device)
		if err != nil {
			return nil, errors.Join(err, inner.Close())
		}
		return job.transposing(numberingKernels{inner, device, memory}, device)
	}
	if inner, err = job.transposing(inner, device); err != nil || m == nil {
		return inner, err
	}
	numbering, err := m.OnDevice(device, job.Shape.Len())
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return mappedKernels{inner, numbering}, nil
}

// StepsOf returns the steps of any kernels. Those that do not list them have one, with the given name.
func StepsOf(k Kernels, name string) []Step {
	switch k := k.(type) {
	case mappedKernels:
		return StepsOf(k.Kernels, name)
	case numberingKernels:
		return StepsOf(k.Kernels, name)
	case transposedKernels:
		return StepsOf(k.Kernels, name)
	case sealedKernels:
		return StepsOf(k.Kernels, name)
	case Stepped:
		return k.Steps()
	}
	return []Step{{Stages: name}}
}

// Sealed returns kernels that are [Sealing], and do what the given ones do for the job. On error it closes those.
func Sealed(inner Kernels, device *gpu.Device, job Job) (Kernels, error) {
	if _, ok := inner.(Sealing); ok {
		return inner, nil
	}
	l, err := job.NewLimits(device)
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return sealedKernels{inner, l}, nil
}

type sealedKernels struct {
	Kernels
	limits *limits.Limits
}

func (sealedKernels) Seals() {}

func (k sealedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.limits.Update(src, s); err != nil {
		return err
	}
	if err := k.limits.FindRange(src, s); err != nil {
		return err
	}
	if err := k.Kernels.Encode(dst, src, k.limits.OpenResult(), s); err != nil {
		return err
	}
	return k.limits.Seal(dst, result, s)
}

func (k sealedKernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	if err := k.Kernels.Decode(dst, src, result, s); err != nil {
		return err
	}
	if err := k.limits.Clamp(dst, src, s); err != nil {
		return err
	}
	return k.limits.Check(src, result, s)
}

func (k sealedKernels) Workspace() int { return k.Kernels.Workspace() + k.limits.Workspace() }

func (k sealedKernels) Close() error { return errors.Join(k.Kernels.Close(), k.limits.Close()) }

// numberingKernels hold the map of a point-wise bound, for kernels that apply it themselves.
type numberingKernels struct {
	Kernels
	device *gpu.Device
	memory gpu.Buffer
}

func (k numberingKernels) Workspace() int { return k.Kernels.Workspace() + k.memory.Size }

func (k numberingKernels) Close() error {
	return errors.Join(k.Kernels.Close(), k.device.Free(k.memory))
}

// mappedKernels give the codec's kernels numbers in place of values, for a point-wise bound.
type mappedKernels struct {
	Kernels
	numbering *pointwise.DeviceMap
}

func (k mappedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	numbers, err := k.numbering.Forward(src, s)
	if err != nil {
		return err
	}
	if err := k.Kernels.Encode(dst, numbers, result, s); err != nil {
		return err
	}
	return k.numbering.PutRange(dst, result, s)
}

func (k mappedKernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	if err := k.Kernels.Decode(dst, src, result, s); err != nil {
		return err
	}
	return k.numbering.Inverse(dst, src, s)
}

func (k mappedKernels) Workspace() int { return k.Kernels.Workspace() + k.numbering.Workspace() }

func (k mappedKernels) Close() error { return errors.Join(k.Kernels.Close(), k.numbering.Close()) }
