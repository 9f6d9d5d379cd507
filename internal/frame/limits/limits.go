// Package limits keeps what a plan's kernels share in device memory: the bound and the fill values that limit their
// errors, and the sums from which a frame's trailer is made. Its kernels resolve a relative bound, and do the trailer's
// work for a codec that does not fuse it into its own.
package limits

import (
	"cmp"
	_ "embed"
	"math"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
)

//go:embed limits.fatbin.zst
var image []byte

// Module holds the kernels. A device that can load it can run gosz.
var Module = gpu.NewModule(image, "limits.cu")

const threads, maxFills = 256, 96

// deviceLimits is Limits in limits.cuh.
type deviceLimits struct {
	bound                float64
	codeCount, fillCount uint32
	checksum, _          uint32
	declaredCodes        uint64
	likelyMask           float64
	values               [missing.MaxCodes + maxFills]float64 // the codes, and then the other fill values
}

// SealSize is the bytes of Seal in trailer.cuh, which must start as zeros.
const SealSize = 64

// workspace is Workspace in limits.cu. The ends that each block of an analysis finds follow it.
type workspace struct {
	inForce    deviceLimits
	_          [64 - unsafe.Sizeof(deviceLimits{})%64]byte
	seal       [SealSize]byte
	openResult [2]uint64
	declared   deviceLimits
}

// A Config describes a job.
type Config struct {
	Type         string // as the kernels' names end
	Len          int
	Bound        float64
	Relative     bool
	Parts        bool // whether a relative bound is on a modulus, and the values are the parts of complex ones
	Codes, Fills []float64
	Named        []float64 // the fill values that a user or an analysis named, be they codes or not
	Detect       bool      // whether resolving a relative bound also looks for fill values
	Checksum     bool
}

func (c Config) onDevice() deviceLimits {
	l := deviceLimits{bound: c.Bound, codeCount: uint32(len(c.Codes)), fillCount: uint32(len(c.Fills))}
	l.likelyMask = math.NaN()
	if len(c.Named) > 0 {
		l.likelyMask = c.Named[0]
	}
	for i, code := range c.Codes {
		if slices.Contains(c.Named, code) {
			l.declaredCodes |= 1 << i
		}
	}
	if c.Checksum {
		l.checksum = 1
	}
	copy(l.values[copy(l.values[:], c.Codes):], c.Fills)
	return l
}

// Limits are a job's limits on a device. Their calls only queue work. One goroutine at a time may use them.
type Limits struct {
	device *gpu.Device
	config Config
	memory gpu.Buffer

	analysis, resolve, findRange, seal, check, clamp *gpu.Kernel
}

// New puts the limits on the device. For an absolute bound they are final.
func New(device *gpu.Device, c Config) (*Limits, error) {
	analysing, errAnalysing := device.Kernels(Module, "range", "analyse_"+c.Type, "resolve_"+c.Type, "range_"+c.Type)
	sealing, errSealing := device.Kernels(Module, "trailer", "seal_frame", "check_frame", "clamp_"+c.Type)
	if errAnalysing != nil || errSealing != nil {
		return nil, cmp.Or(errAnalysing, errSealing)
	}
	start := workspace{inForce: c.onDevice(), declared: c.onDevice()}
	size := int(unsafe.Sizeof(start))
	if c.Relative {
		size += blocksFor(device, c.Len) * endsSize
	}
	memory, err := device.AllocWith(raw.BytesOf(&start), size)
	if err != nil {
		return nil, err
	}
	return &Limits{
		device: device, config: c, memory: memory,
		analysis: analysing[0], resolve: analysing[1], findRange: analysing[2],
		seal: sealing[0], check: sealing[1], clamp: sealing[2],
	}, nil
}

// blocksFor returns the grid for a pass over n values or words: enough to fill the device, and no more.
func blocksFor(device *gpu.Device, n int) int {
	const maxBlocks = 1024 // kMaxBlocks in analysis.cuh
	return min(n/(64*threads)+1, 6*device.Info().Multiprocessors, maxBlocks)
}

func (l *Limits) at(offset uintptr) gpu.Ptr { return l.memory.Ptr + gpu.Ptr(offset) }

// Ptr returns the address of the limits in force.
func (l *Limits) Ptr() gpu.Ptr { return l.memory.Ptr }

// SealPtr returns the address of the sums for a frame's trailer.
func (l *Limits) SealPtr() gpu.Ptr { return l.at(unsafe.Offsetof(workspace{}.seal)) }

// OpenResult returns where an encoder must leave the result of a frame that [Limits.Seal] is to end.
func (l *Limits) OpenResult() gpu.Ptr { return l.at(unsafe.Offsetof(workspace{}.openResult)) }

// Update resolves a relative bound for the array at src. For an absolute bound it does nothing.
func (l *Limits) Update(src gpu.Ptr, s gpu.Stream) error {
	if !l.config.Relative {
		return nil
	}
	blocks, own := blocksFor(l.device, l.config.Len), uint64(l.memory.Ptr)
	declared, ends := l.at(unsafe.Offsetof(workspace{}.declared)), l.at(unsafe.Sizeof(workspace{}))
	err := l.analysis.Launch(s, blocks, threads, uint64(src), uint64(l.config.Len), uint64(declared), uint64(ends))
	if err != nil {
		return err
	}
	const detectFlag, partsFlag = 1, 2 // limits.cu repeats them.
	var flags uint64
	if l.config.Detect {
		flags |= detectFlag
	}
	if l.config.Parts {
		flags |= partsFlag
	}
	return l.resolve.Launch(s, 1, threads, own, uint64(ends), uint64(blocks), flags)
}

// InForce waits for the stream, and returns the absolute bound and the fill values that are not conventional codes.
func (l *Limits) InForce(s gpu.Stream) (bound float64, fills []float64, err error) {
	var found deviceLimits
	err = l.device.Download(raw.BytesOf(&found), l.memory, s)
	return found.bound, found.values[found.codeCount:][:found.fillCount], err
}

// Report queues the result of a call that made its frame on the host.
func Report(device *gpu.Device, result gpu.Ptr, size, capacity int, s gpu.Stream) error {
	kernel, err := device.Kernel(Module, "report")
	if err != nil {
		return err
	}
	return kernel.Launch(s, 1, 32, uint64(result), uint64(size), uint64(capacity))
}

// FindRange adds the ordinary values of the array at src to the range for the next trailer.
func (l *Limits) FindRange(src gpu.Ptr, s gpu.Stream) error {
	return l.findRange.Launch(s, l.arrayBlocks(), threads, uint64(l.memory.Ptr), uint64(src), uint64(l.config.Len))
}

// Seal adds the trailer to the header and the payload that [Limits.OpenResult] describes, and leaves the final result.
func (l *Limits) Seal(frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	return l.onFrame(l.seal, frame, result, s)
}

// Check sets the status at result if the frame fails its checksum, unless a status is there already.
func (l *Limits) Check(frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	return l.onFrame(l.check, frame, result, s)
}

func (l *Limits) onFrame(kernel *gpu.Kernel, frame gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	blocks := blocksFor(l.device, l.config.Len)
	return kernel.Launch(s, blocks, threads, uint64(l.memory.Ptr), uint64(frame.Ptr), uint64(frame.Size),
		uint64(result))
}

// Clamp moves the values at dst into the range of the frame that they were decoded from.
func (l *Limits) Clamp(dst gpu.Ptr, frame gpu.Buffer, s gpu.Stream) error {
	return l.clamp.Launch(s, l.arrayBlocks(), threads,
		uint64(l.memory.Ptr), uint64(dst), uint64(l.config.Len), uint64(frame.Ptr), uint64(frame.Size))
}

// arrayBlocks is the grid of a kernel in which each thread takes one batch of values.
func (l *Limits) arrayBlocks() int {
	const batch = 8
	return l.config.Len/(batch*threads) + 1
}

// Workspace returns the bytes of device memory held.
func (l *Limits) Workspace() int { return l.memory.Size }

// Close frees that memory.
func (l *Limits) Close() error { return l.device.Free(l.memory) }
