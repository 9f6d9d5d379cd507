package survey

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/simd"
)

// Clamp moves each ordinary value of a decoded array that lies outside the report's range to the nearer end.
// The originals lie inside, so no error grows.
func (r Report) Clamp(a codec.Array) {
	if !(r.Min <= r.Max) {
		return
	}
	parallel.Each(len(a.Data), 1<<20, func(start, end int) {
		if a.Type == codec.Float32 {
			clamp(raw.View[float32](a.Data[start:end]), r)
		} else {
			clamp(raw.View[float64](a.Data[start:end]), r)
		}
	})
}

func clamp[T codec.Float](values []T, r Report) {
	low, high, fills := T(r.Min), T(r.Max), make([]T, len(r.Fills))
	for i, fill := range r.Fills {
		fills[i] = T(fill)
	}
	values = values[simd.Clamp(values, low, high, fills):]
	for i, x := range values {
		if (x < low || x > high) && x-x == 0 && !slices.Contains(fills, x) {
			values[i] = min(max(x, low), high)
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
