package gosz_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

// eddies is 256 MiB, and eddiesBound about a thousandth of its range.
func eddies(b *testing.B) codec.Array {
	a, err := bench.Synthetic(true)[0].Load()
	require.NoError(b, err)
	return a
}

var eddiesBound = gosz.Abs(0.012)

// median reports the median call, after one that is not timed.
func median(b *testing.B, name string, size int, call func() error) {
	b.Run(name, func(b *testing.B) {
		require.NoError(b, call())
		var times []time.Duration
		for b.Loop() {
			start := time.Now()
			err := call()
			times = append(times, time.Since(start))
			require.NoError(b, err)
		}
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2]), "ns/op")
		b.ReportMetric(float64(size)/float64(times[len(times)/2]), "GB/s")
	})
}

// BenchmarkHostToHost takes 4 GiB through the GPU, from Go's heap and from pinned memory, and then only across the bus.
func BenchmarkHostToHost(b *testing.B) {
	const copies = 16
	device, part := gputest.Real(b), eddies(b)
	size, on := copies*len(part.Data), gosz.WithDevice(gosz.On(device))
	pinned, err := device.AllocPinned(size + size/4)
	require.NoError(b, err)
	defer func() { require.NoError(b, device.FreePinned(pinned)) }()
	for i, memory := range [][]byte{make([]byte, len(pinned)), pinned} {
		a := codec.Array{
			Type: part.Type, Shape: append(codec.Shape{copies * part.Shape[0]}, part.Shape[1:]...), Data: memory[:size],
		}
		for k := range copies {
			copy(a.Data[k*len(part.Data):], part.Data)
		}
		kind, stored := []string{"heap", "pinned"}[i], memory[size:size]
		compress := func() (err error) {
			stored, err = gosz.CompressArray(stored[:0], a, eddiesBound, on)
			return err
		}
		require.NoError(b, compress())
		b.Logf("ratio %.2f", float64(size)/float64(len(stored)))
		median(b, kind+"/compress", size, compress)
		median(b, kind+"/decompress", size, func() error { return gosz.DecompressInto(a.Data, stored, on) })
	}
	buffer := gputest.Alloc(b, device, size)
	median(b, "bus/up", size, func() error { return device.Upload(buffer, pinned[:size], gpu.Stream{}) })
	median(b, "bus/down", size, func() error { return device.Download(pinned[:size], buffer, gpu.Stream{}) })
}

// BenchmarkRelativeBound times plans that find the range in each call.
func BenchmarkRelativeBound(b *testing.B) {
	device, a := gputest.Real(b), eddies(b)
	src, frame := gputest.Upload(b, device, a.Data), gputest.Alloc(b, device, codec.MaxFrameSize(a.Type, a.Shape))
	for _, name := range onGPU {
		plan, err := gosz.NewPlan[float32](device, a.Shape, gosz.Rel(1e-3), gosz.WithCodec(name))
		require.NoError(b, err)
		median(b, name, len(a.Data), func() error {
			_, err := plan.Compress(frame, src, gpu.Stream{})
			return err
		})
		require.NoError(b, plan.Close())
	}
}

// BenchmarkSmallArrays times cuszp on one array of 1 MiB, and on a batch of 1,000 arrays of 256 KiB.
func BenchmarkSmallArrays(b *testing.B) {
	device := gputest.Real(b)
	src := gputest.Upload(b, device, eddies(b).Data)
	plan := func(shape gosz.Shape) *gosz.Plan {
		p, err := gosz.NewPlan[float32](device, shape, eddiesBound)
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, p.Close()) })
		return p
	}
	for _, shape := range []gosz.Shape{{1 << 18}, {512, 512}, {256, 512, 512}} {
		p := plan(shape)
		frame := gputest.Alloc(b, device, p.MaxFrameSize())
		compress := func() error {
			_, err := p.Compress(frame, src, gpu.Stream{})
			return err
		}
		require.NoError(b, compress())
		median(b, shape.String()+"/compress", p.ArraySize(), compress)
		median(b, shape.String()+"/decompress", p.ArraySize(), func() error {
			return p.Decompress(src, frame, gpu.Stream{})
		})
	}
	for _, shape := range []gosz.Shape{{1 << 16}, {128, 512}} {
		p, pairs := plan(shape), make([]codec.Pair, 1000)
		size, room := p.ArraySize(), (p.MaxFrameSize()+255)&^255
		frames := gputest.Alloc(b, device, len(pairs)*room)
		for i := range pairs {
			pairs[i] = codec.Pair{Array: src.Slice(i*size, (i+1)*size), Frame: frames.Slice(i*room, (i+1)*room)}
		}
		batch, err := p.NewBatch(pairs)
		require.NoError(b, err)
		sizes, err := batch.Compress(nil, gpu.Stream{})
		median(b, "batch of "+shape.String()+"/compress", len(pairs)*size, func() (err error) {
			sizes, err = batch.Compress(sizes[:0], gpu.Stream{})
			return err
		})
		median(b, "batch of "+shape.String()+"/decompress", len(pairs)*size, func() error {
			return batch.Decompress(gpu.Stream{})
		})
		require.NoError(b, errors.Join(err, batch.Close()))
	}
}
