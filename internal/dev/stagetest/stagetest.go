// Package stagetest tests and times a coder alone, on the host and on each device.
package stagetest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/stage/strips"
)

// The values in a benchmark. On a GPU they must far exceed its cache.
const (
	HostLen   = 1 << 22
	DeviceLen = 1 << 27
)

// Residuals returns n values from a two-sided geometric distribution whose mean size is about `scale`.
func Residuals(n int, scale float64) []uint32 {
	r, values := rand.New(rand.NewPCG(uint64(n), math.Float64bits(scale))), make([]uint32, n)
	for i := range values {
		values[i] = uint32(int64(scale*r.ExpFloat64()) * int64(1-2*r.IntN(2)))
	}
	return values
}

// Typical returns n residuals like those of a smooth field.
func Typical(n int) []uint32 {
	return slices.Repeat(Residuals(min(n, HostLen), 1.5), max(n/HostLen, 1))
}

// Inputs returns residuals of every kind, by name.
func Inputs() map[string][]uint32 {
	edges := make([]uint32, 32*strips.Len)
	for bit := range 32 {
		copy(edges[bit*strips.Len+31*bit:], []uint32{math.MaxUint32 << bit, 1<<bit - 1, 0, -uint32(1<<bit - 1)})
	}
	return map[string][]uint32{
		"empty": {}, "one": {5}, "33": Residuals(33, 3), "zeros": make([]uint32, 9000),
		"one symbol": slices.Repeat([]uint32{7}, 3000),
		"sparse":     Residuals(9001, 0.25), "typical": Residuals(20000, 2), "near the radius": Residuals(5000, 200),
		"mostly outliers": Residuals(3000, 5000), "any bits": Residuals(2048, 1e12), "edges of each width": edges,
	}
}

// A Stage gives a coder for some values, on the host and, unless the device is nil, on the device.
type Stage func(t testing.TB, device *gpu.Device, values []uint32) (strips.Coder, *strips.DeviceCoder)

// Fixed is the Stage of a coder that does not depend on the values.
func Fixed(c interface {
	strips.Coder
	OnDevice(*gpu.Device, int) (*strips.DeviceCoder, error)
},
) Stage {
	return func(t testing.TB, device *gpu.Device, values []uint32) (strips.Coder, *strips.DeviceCoder) {
		if device == nil {
			return c, nil
		}
		kernels, err := c.OnDevice(device, len(values))
		require.NoError(t, err)
		return c, kernels
	}
}

// Test checks that each input comes back, that devices write the host's bytes, and that they agree on what is damaged.
func Test(t *testing.T, stage Stage) {
	for name, values := range Inputs() {
		t.Run(name, func(t *testing.T) {
			coder, _ := stage(t, nil, values)
			stream := strips.Encode(nil, values, coder)
			require.LessOrEqual(t, len(stream), strips.MaxSize(len(values)))
			decoded := slices.Repeat([]uint32{0xa5a5a5a5}, len(values))
			require.NoError(t, strips.Decode(decoded, stream, coder))
			require.Equal(t, values, decoded)
			gputest.Each(t, func(t *testing.T, device *gpu.Device) { testDevice(t, device, stage, values, stream) })
		})
	}
}

func testDevice(t *testing.T, device *gpu.Device, stage Stage, values []uint32, stream []byte) {
	var s gpu.Stream
	coder, kernels := stage(t, device, values)
	defer func() { require.NoError(t, kernels.Close()) }()
	src, dst := gputest.Upload(t, device, raw.View[byte](values)), gputest.Alloc(t, device, 4*len(values))
	onDevice := gputest.Alloc(t, device, len(stream))
	_, err := kernels.Encode(onDevice.Slice(0, len(stream)-4), src, s)
	require.ErrorIs(t, err, codec.ErrShortBuffer)
	size, err := kernels.Encode(onDevice, src, s)
	require.NoError(t, err)
	require.Equal(t, stream, gputest.Download(t, device, onDevice.Slice(0, size)))
	require.NoError(t, kernels.Decode(dst, onDevice, s))
	require.True(t, bytes.Equal(raw.View[byte](values), gputest.Download(t, device, dst)))
	require.ErrorIs(t, kernels.Decode(dst, onDevice.Slice(0, size-4), s), codec.ErrCorrupt)

	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 8 {
		damaged := bytes.Clone(stream)
		damaged[int(math.Pow(float64(len(stream)), r.Float64()))-1] ^= 1 << r.IntN(8)
		errHost := strips.Decode(make([]uint32, len(values)), damaged, coder)
		err := kernels.Decode(dst, gputest.Upload(t, device, damaged), s)
		require.Equal(t, errHost == nil, err == nil, "trial %d: %v, but on the host %v", trial, err, errHost)
	}
}

// Time runs a sub-benchmark of a call that works on n values.
func Time(b *testing.B, name string, n int, call func() error) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(4 * int64(n))
		for b.Loop() {
			require.NoError(b, call())
		}
	})
}

// Benchmark times both directions on typical residuals.
func Benchmark(b *testing.B, stage Stage) {
	b.Run("cpu", func(b *testing.B) {
		values := Typical(HostLen)
		coder, _ := stage(b, nil, values)
		stream := strips.Encode(nil, values, coder)
		Time(b, "encode", HostLen, func() error {
			stream = strips.Encode(stream[:0], values, coder)
			return nil
		})
		Time(b, "decode", HostLen, func() error { return strips.Decode(values, stream, coder) })
	})
	b.Run("gpu", func(b *testing.B) {
		device, values := gputest.Real(b), Typical(DeviceLen)
		_, kernels := stage(b, device, values)
		defer func() { require.NoError(b, kernels.Close()) }()
		array, stream := gputest.Upload(b, device, raw.View[byte](values)),
			gputest.Alloc(b, device, strips.MaxSize(DeviceLen))
		encode := func() error {
			_, err := kernels.Encode(stream, array, gpu.Stream{})
			return err
		}
		require.NoError(b, encode())
		Time(b, "encode", DeviceLen, encode)
		Time(b, "decode", DeviceLen, func() error { return kernels.Decode(array, stream, gpu.Stream{}) })
	})
}
