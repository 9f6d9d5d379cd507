package gosz_test

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
)

// scaled returns the full count on a real GPU, and the small one in the simulator or a short run.
func scaled(device *gpu.Device, full, small int) int {
	if device.Info().Name == "simulator" || testing.Short() {
		return small
	}
	return full
}

// repeat makes so many round trips on a stream and a plan of its own, and compares the last with the CPU's.
func repeat(device *gpu.Device, name string, a codec.Array, trips int, each func(trip int)) (err error) {
	job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(1e-3), gosz.WithCodec(name))
	if err != nil {
		return err
	}
	want, errCPU := frame.Encode(nil, job, a, frame.Extras{})
	stream, errStream := device.NewStream()
	memory, errMemory := device.AllocWith(a.Data, 2*len(a.Data)+len(want))
	plan, errPlan := frame.NewPlan(device, job)
	if err := errors.Join(errCPU, errStream, errMemory, errPlan); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plan.Close(), device.Free(memory), device.DestroyStream(stream)) }()
	n := len(a.Data)
	src, dst, data := memory.Slice(0, n), memory.Slice(n, 2*n), memory.Slice(2*n, memory.Size)
	for trip := range trips {
		each(trip)
		if size, err := plan.Compress(data, src, stream); err != nil || size != len(want) {
			return errors.Join(err, fmt.Errorf("%s, trip %d: %d bytes, not %d", name, trip, size, len(want)))
		}
		if err := plan.Decompress(dst, data, stream); err != nil {
			return err
		}
	}
	decoded, got := codec.NewArray(a.Type, a.Shape), make([]byte, n+len(want))
	err = errors.Join(frame.Decode(decoded, want, gosz.Lookup),
		device.Download(got, memory.Slice(n, memory.Size), stream))
	if err == nil && !bytes.Equal(got, append(decoded.Data, want...)) {
		return fmt.Errorf("%s differs from the CPU", name)
	}
	return err
}

// Some arrays have more tiles than the GPU holds at once, so each look-back runs while other kernels hold part of it.
func TestGoroutinesShareOneGPU(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		before, faults := device.Allocated(), make([]error, 64)
		var all sync.WaitGroup
		for i := range faults {
			shape := gosz.Shape{1 + i%4*scaled(device, 600, 1), scaled(device, 8000, 900) + i}
			a := codec.ArrayOf(wave[float32](shape.Len()), shape)
			all.Go(func() {
				name := onGPU[i%len(onGPU)]
				_, err := gosz.CompressArray(nil, a, gosz.Rel(1e-3), gosz.WithCodec(name),
					gosz.WithDevice(gosz.On(device)))
				faults[i] = errors.Join(err, repeat(device, name, a, scaled(device, 200, 1), func(int) {}))
			})
		}
		all.Wait()
		require.NoError(t, errors.Join(faults...))
		assert.Equal(t, before, device.Allocated())
	})
}

func TestCallsInARowHoldNoMoreMemory(t *testing.T) {
	held := func(device *gpu.Device) (onDevice, onHost int) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return device.Allocated(), int(stats.HeapAlloc)
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		a := codec.ArrayOf(wave[float32](scaled(device, 300, 10)*300), gosz.Shape{scaled(device, 300, 10), 300})
		for _, name := range onGPU {
			var onDevice, onHost int
			trips := scaled(device, 10_000, 4) // 100,000 calls in all
			require.NoError(t, repeat(device, name, a, trips, func(trip int) {
				switch trip {
				case 1:
					onDevice, onHost = held(device)
				case trips - 1:
					nowOnDevice, nowOnHost := held(device)
					assert.Equal(t, onDevice, nowOnDevice, name)
					assert.Less(t, nowOnHost, onHost+64<<10, name)
				}
			}))
		}
	})
}
