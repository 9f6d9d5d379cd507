package survey

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/simd"
	"github.com/gosz/gosz/stage/quantize"
)

// Clamp returns the work of moving each ordinary value of a decoded array that lies outside the report's range to the
// nearer end. The originals lie inside, so no error grows. It is nil if there is no range.
func (r Report) Clamp(elements codec.Type) *codec.Visitor {
	if !(r.Min <= r.Max) {
		return nil
	}
	visit := clamp[float32](r)
	if elements == codec.Float64 {
		visit = clamp[float64](r)
	}
	return newVisitor(func() (func([]byte), func()) { return visit, func() {} })
}

func clamp[T codec.Float](r Report) func([]byte) {
	low, high, fills := T(r.Min), T(r.Max), quantize.Fills[T](r.Fills)
	return func(data []byte) {
		values := raw.View[T](data)
		values = values[simd.Clamp(values, low, high, fills):]
		for i, x := range values {
			if (x < low || x > high) && x-x == 0 && !slices.Contains(fills, x) {
				values[i] = min(max(x, low), high)
			}
		}
	}
}

// ClampOnDevice queues [Report.Clamp] for all of an array in device memory.
func (r Report) ClampOnDevice(device *gpu.Device, t codec.Type, array gpu.Buffer, s gpu.Stream) error {
	if !(r.Min <= r.Max) {
		return nil
	}
	kernel, err := device.Kernel(Module, "clamp_"+t.String())
	if err != nil {
		return err
	}
	n := array.Size / t.Size()
	limits := slices.Concat([]float64{r.Min, r.Max}, r.Fills, slices.Repeat([]float64{math.NaN()}, codec.MaxFills-len(r.Fills)))
	return kernel.Launch(s, n/(8*threads)+1, threads, append([]uint64{uint64(array.Ptr), uint64(n)}, raw.View[uint64](limits)...)...)
}
