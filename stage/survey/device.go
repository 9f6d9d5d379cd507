package survey

import (
	_ "embed"
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/raw"
)

//go:embed survey.fatbin.zst
var image []byte

// Module holds the survey's kernels.
var Module = gpu.NewModule(image, "survey.cu")

// Sizes that survey.cu and frame.cuh repeat.
const (
	threads    = 256
	limitsSize = 8 * (2 + codec.MaxFills)
	endsSize   = 48
)

// Limits keeps a job's absolute bound and fill values in device memory, as the struct Limits of frame.cuh.
type Limits struct {
	device        *gpu.Device
	job           codec.Job
	memory        gpu.Buffer // the limits in force, those declared, and the ends that each block found
	blocks        int
	scan, resolve *gpu.Kernel // nil for an absolute bound
}

// NewLimits puts the job's limits on the device. For an absolute bound they are final.
func NewLimits(device *gpu.Device, job codec.Job) (l *Limits, err error) {
	l = &Limits{device: device, job: job}
	if job.Bound.Mode == codec.Relative {
		l.blocks = min(job.Shape.Len()/(64*threads)+1, 8*device.Info().Multiprocessors)
		found, err := device.Kernels(Module, "range", "survey_"+job.Type.String(), "survey_resolve")
		if err != nil {
			return nil, err
		}
		l.scan, l.resolve = found[0], found[1]
	}
	declared := make([]float64, limitsSize/8)
	declared[0], declared[1] = job.Bound.Value, math.Float64frombits(uint64(len(job.Fills)))
	copy(declared[2:], job.Fills)
	l.memory, err = device.AllocWith(raw.View[byte](append(declared, declared...)), 2*limitsSize+l.blocks*endsSize)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Ptr returns the address of the limits in force.
func (l *Limits) Ptr() gpu.Ptr { return l.memory.Ptr }

// Update queues the resolving of a relative bound for the array at src. For an absolute bound it does nothing.
func (l *Limits) Update(src gpu.Ptr, s gpu.Stream) error {
	if l.scan == nil {
		return nil
	}
	resolved := uint64(l.memory.Ptr)
	declared, ends := resolved+limitsSize, resolved+2*limitsSize
	if err := l.scan.Launch(s, l.blocks, threads, uint64(src), uint64(l.job.Shape.Len()), declared, ends); err != nil {
		return err
	}
	var detect uint64
	if l.job.Detect {
		detect = 1
	}
	return l.resolve.Launch(s, 1, threads, ends, uint64(l.blocks), declared, detect, resolved)
}

// Workspace returns the bytes of device memory held.
func (l *Limits) Workspace() int { return l.memory.Size }

// Close frees that memory.
func (l *Limits) Close() error { return l.device.Free(l.memory) }
