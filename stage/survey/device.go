package survey

import (
	"cmp"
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
		l.blocks = blocksFor(device, job.Shape.Len())
		found, err := device.Kernels(Module, "range", "survey_"+job.Type.String(), "survey_resolve")
		if err != nil {
			return nil, err
		}
		l.scan, l.resolve = found[0], found[1]
	}
	declared := limitsOf(job.Bound.Value, job.Fills)
	l.memory, err = device.AllocWith(append(declared, declared...), 2*limitsSize+l.blocks*endsSize)
	if err != nil {
		return nil, err
	}
	return l, nil
}

func blocksFor(device *gpu.Device, n int) int {
	return min(n/(64*threads)+1, 8*device.Info().Multiprocessors)
}

func limitsOf(bound float64, fills []float64) []byte {
	fields := make([]float64, limitsSize/8)
	fields[0], fields[1] = bound, math.Float64frombits(uint64(len(fills)))
	copy(fields[2:], fills)
	return raw.View[byte](fields)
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

// AddOnDevice is [Tally.Add] for all of a buffer in device memory, and waits for the stream.
// It overwrites scratch, which needs 128 bytes and a thousandth of the part's size.
func (t *Tally) AddOnDevice(device *gpu.Device, elements codec.Type, part, scratch gpu.Buffer, s gpu.Stream) error {
	n := part.Size / elements.Size()
	found := make([]byte, blocksFor(device, n)*endsSize)
	kernel, err := device.Kernel(Module, "survey_"+elements.String())
	if err := cmp.Or(err, codec.CheckBuffer("scratch", scratch, limitsSize+len(found), 8)); err != nil {
		return err
	}
	ends := scratch.Slice(limitsSize, scratch.Size)
	// An upload would wait on the bus behind other streams' chunks.
	if len(t.declared) == 0 {
		err = device.Fill(scratch.Slice(0, limitsSize), 0, s)
	} else {
		err = device.Upload(scratch, limitsOf(0, t.declared), s)
	}
	if err != nil {
		return err
	}
	if err := kernel.Launch(s, len(found)/endsSize, threads, uint64(part.Ptr), uint64(n), uint64(scratch.Ptr), uint64(ends.Ptr)); err != nil {
		return err
	}
	if err := device.Download(found, ends, s); err != nil {
		return err
	}
	for _, block := range raw.Cast[[2]end](found) {
		t.merge(block[0], block[1])
	}
	return nil
}
