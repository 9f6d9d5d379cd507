package histogram_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/histogram"
)

func TestAdd(t *testing.T) {
	counts := histogram.Counts{symbols.Zero: 10}
	require.NoError(t, counts.Add([]uint32{0, 1, 1, 1 << 20, 512, ^uint32(0)}))
	require.Equal(t, histogram.Counts{
		symbols.Zero - 1: 1, symbols.Zero: 11, symbols.Zero + 1: 2, symbols.Outlier: 2,
	}, counts)
}

func TestDeviceAgrees(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		var want histogram.Counts
		counts := gputest.Upload(t, device, raw.View[byte](want[:]))
		for name, values := range stagetest.Inputs() {
			require.NoError(t, want.Add(values))
			require.NoError(t, histogram.AddOnDevice(device, counts, gputest.Upload(t, device, raw.View[byte](values)),
				gpu.Stream{}))
			require.Equal(t, want[:], raw.View[uint32](gputest.Download(t, device, counts)), name)
		}
	})
}

func BenchmarkAlone(b *testing.B) {
	values := stagetest.Typical(stagetest.HostLen)
	stagetest.Time(b, "cpu", len(values), func() error { return new(histogram.Counts).Add(values) })
	device := gputest.Real(b)
	counts, array := gputest.Alloc(b, device, 4*symbols.Count),
		gputest.Upload(b, device, raw.View[byte](stagetest.Typical(stagetest.DeviceLen)))
	stagetest.Time(b, "gpu", stagetest.DeviceLen, func() error {
		return errors.Join(histogram.AddOnDevice(device, counts, array, gpu.Stream{}), device.Synchronize(gpu.Stream{}))
	})
}
