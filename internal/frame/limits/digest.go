package limits

import (
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
)

// Depth is how many distinct values an analysis keeps at each end: one for each lane of a warp.
const Depth = 32

// ends is Ends in analysis.cuh: the least values, and then the negatives of the greatest.
type ends struct {
	values [2][Depth]float64
	counts [2][Depth]uint32
}

const endsSize = int(unsafe.Sizeof(ends{}))

// analysisThreads is kThreads in analysis.cuh.
const analysisThreads = 1024

// analysisBlocks returns the grid for an analysis of n values: a batch or more for each warp.
func analysisBlocks(device *gpu.Device, n int) int {
	const perThread = 16
	return min(n/(perThread*analysisThreads)+1, device.Info().Multiprocessors)
}

// ScratchSize returns the bytes that [Digest] needs for n values. It is under 2 KiB and a fiftieth of the array.
func ScratchSize(device *gpu.Device, n int) int {
	return int(unsafe.Sizeof(deviceLimits{})) + analysisBlocks(device, n)*endsSize
}

// Digest analyses an array in device memory, and waits for the stream. It returns a few values, some of them twice, in
// which an analysis finds the same range and fill values.
func Digest(
	device *gpu.Device, t codec.Type, fills []float64, array, scratch gpu.Buffer, s gpu.Stream,
) ([]float64, error) {
	n := array.Size / t.Size()
	if err := scratch.Check("scratch", ScratchSize(device, n), 8); err != nil {
		return nil, err
	}
	kernels, err := device.Kernels(Module, "range", "analyse_"+t.String(), "merge_"+t.String())
	if err != nil {
		return nil, err
	}
	declared, blocks := newDeviceLimits(nil, fills, nil), analysisBlocks(device, n)
	header, found := scratch.Slice(0, int(unsafe.Sizeof(declared))),
		scratch.Slice(int(unsafe.Sizeof(declared)), scratch.Size)
	// An upload would wait on the bus behind other streams' chunks.
	if len(fills) == 0 {
		err = device.Fill(header, 0, s)
	} else {
		err = device.Upload(header, raw.BytesOf(&declared), s)
	}
	if err != nil {
		return nil, err
	}
	err = kernels[0].Launch(s, blocks, analysisThreads,
		uint64(array.Ptr), uint64(n), uint64(header.Ptr), uint64(found.Ptr))
	if err != nil {
		return nil, err
	}
	if err := kernels[1].Launch(s, 1, analysisThreads, uint64(found.Ptr), uint64(blocks)); err != nil {
		return nil, err
	}
	var all ends
	if err := device.Download(raw.BytesOf(&all), found, s); err != nil {
		return nil, err
	}
	return all.digest(), nil
}

func (e *ends) digest() (values []float64) {
	lastLow := e.values[0][Depth-1]
	for side, sign := range []float64{1, -1} {
		for i, x := range e.values[side] {
			// With few distinct values, the two ends overlap.
			if x-x != 0 || side == 1 && -x <= lastLow {
				continue
			}
			values = append(values, sign*x)
			if e.counts[side][i] > 1 {
				values = append(values, sign*x)
			}
		}
	}
	return values
}
