package lorenzo_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
)

// Each shape is one tile, so only the array's faces lack neighbours.
func TestAllAxesIsThePapersFormula(t *testing.T) {
	for _, shape := range []codec.Shape{{1, 1, 5000}, {1, 60, 101}, {8, 15, 61}} {
		g, ny, nx := tile.Fit(shape), shape[1], shape[2]
		require.Equal(t, 1, g.Tiles())
		codes := stagetest.Residuals(shape.Len(), 1e12)
		at := func(z, y, x int) uint32 {
			if min(z, y, x) < 0 {
				return codes[0]
			}
			return codes[(z*ny+y)*nx+x]
		}
		residuals := slices.Clone(codes)
		lorenzo.Adaptive{AllAxes: true}.Predict(residuals, g)
		for i, r := range residuals {
			z, y, x := i/nx/ny, i/nx%ny, i%nx
			p := at(z, y, x-1) + at(z, y-1, x) + at(z-1, y, x) - at(z, y-1, x-1) - at(z-1, y, x-1) - at(z-1, y-1,
				x) + at(z-1, y-1, x-1)
			require.Equal(t, codes[i]-p, r, "%v at %d", shape, i)
		}
	}
}

func TestATileLeavesOutRoughAxes(t *testing.T) {
	shape := codec.Shape{8, 16, 64}
	columns, codes := stagetest.Residuals(16*64, 1000), make([]uint32, shape.Len())
	for i := range codes {
		codes[i] = columns[i%len(columns)]
	}
	assert.EqualValues(t, lorenzo.AxisZ, lorenzo.Adaptive{}.Predict(codes, tile.Fit(shape))[0].Choice)
}

func TestDeviceAgrees(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []codec.Shape{{0}, {1}, {9001}, {131, 133}, {900, 12}, {9, 19, 68}} {
			for _, a := range []lorenzo.Adaptive{{}, {AllAxes: true}} {
				g, codes := tile.Fit(shape), stagetest.Residuals(shape.Len(), 2)
				for i := range codes {
					codes[i] += uint32(i * i / 50)
				}
				residuals := slices.Clone(codes)
				predictions := a.Predict(residuals, g)

				kernels, err := a.OnDevice(device, g)
				require.NoError(t, err)
				array, chosen := gputest.Upload(t, device, raw.View[byte](codes)),
					gputest.Alloc(t, device, 8*g.Tiles())
				require.NoError(t, kernels.Predict(array, chosen, gpu.Stream{}))
				require.True(t, slices.Equal(residuals, raw.View[uint32](gputest.Download(t, device, array))), shape)
				words := raw.View[uint32](gputest.Download(t, device, chosen))
				for i, p := range predictions {
					require.Equal(t, []uint32{uint32(p.Choice), p.Base}, words[2*i:][:2], shape)
				}
				require.NoError(t, kernels.Restore(array, chosen, gpu.Stream{}))
				require.True(t, slices.Equal(codes, raw.View[uint32](gputest.Download(t, device, array))), shape)
				require.NoError(t, a.Restore(residuals, g, predictions))
				require.Equal(t, codes, residuals)
			}
		}
	})
}

func BenchmarkAlone(b *testing.B) {
	a := lorenzo.Adaptive{AllAxes: true}
	g, codes := tile.Fit(codec.Shape{64, 256, 256}), stagetest.Typical(stagetest.HostLen)
	predictions := a.Predict(codes, g)
	stagetest.Time(b, "cpu/predict", len(codes), func() error {
		a.Predict(codes, g)
		return nil
	})
	stagetest.Time(b, "cpu/restore", len(codes), func() error { return a.Restore(codes, g, predictions) })

	var s gpu.Stream
	device, g := gputest.Real(b), tile.Fit(codec.Shape{512, 512, 512})
	kernels, err := a.OnDevice(device, g)
	require.NoError(b, err)
	array := gputest.Upload(b, device, raw.View[byte](stagetest.Typical(stagetest.DeviceLen)))
	chosen := gputest.Alloc(b, device, 8*g.Tiles())
	require.NoError(b, kernels.Predict(array, chosen, s))
	stagetest.Time(b, "gpu/predict", stagetest.DeviceLen, func() error {
		return errors.Join(kernels.Predict(array, chosen, s), device.Synchronize(s))
	})
	stagetest.Time(b, "gpu/restore", stagetest.DeviceLen, func() error {
		return errors.Join(kernels.Restore(array, chosen, s), device.Synchronize(s))
	})
}
