package stencil_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/stencil"
)

const plane = 3 * 8

// numbered gives each plane its own number.
func numbered(planes codec.Array, first int) error {
	for i := range codec.Values[float64](planes) {
		codec.Values[float64](planes)[i] = float64(first + i/3)
	}
	return nil
}

// from is where a plane takes its next value: from as far as the radius reaches, one way or the other.
func from(z, radius, planes int) int { return min(max(z+radius*(1-z%3), 0), planes-1) }

func shuffle(device *gpu.Device, c stencil.Config) stencil.Kernel {
	return func(dst, src gpu.Ptr, first, count int, s gpu.Stream) (err error) {
		for z := first; z < first+count && err == nil; z++ {
			at := func(base gpu.Ptr, z int) gpu.Buffer {
				return gpu.Buffer{Ptr: base + gpu.Ptr((z-first)*plane), Size: plane}
			}
			err = device.Copy(at(dst, z), at(src, from(z, c.Radius, c.Shape[0])), s)
		}
		return err
	}
}

func TestEveryGeometryMatchesAPlainLoop(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		r, held := rand.New(rand.NewPCG(1, 2)), device.Allocated()
		for trial := range 40 {
			c := stencil.Config{
				Type: codec.Float64, Shape: codec.Shape{1 + r.IntN(3<<r.IntN(7)), 1, 3}, Radius: 1 + r.IntN(4),
				Block: 1 + r.IntN(4),
				Codec: []string{"", "", "", "cuszp"}[trial%4], Bound: 0.5, DeviceMemory: 40 << 10,
			}
			grid, err := stencil.New(device, c, numbered)
			require.NoError(t, err)
			assert.LessOrEqual(t, grid.DeviceBytes(), c.DeviceMemory)
			steps, want := r.IntN(8), make([]float64, c.Shape.Len())
			require.NoError(t, errors.Join(grid.Advance(t.Context(), steps, shuffle(device, c)),
				numbered(codec.ArrayOf(want, nil), 0)))
			for range steps {
				old := slices.Clone(want)
				for i := range want {
					want[i] = old[3*from(i/3, c.Radius, c.Shape[0])]
				}
			}
			var got []float64
			require.NoError(t, grid.Read(func(planes codec.Array, _ int) error {
				got = append(got, codec.Values[float64](planes)...)
				return nil
			}))
			require.Equal(t, want, got, "%+v, %d steps", c, steps)
			require.NoError(t, grid.Close())
		}
		assert.Equal(t, held, device.Allocated())
	})
}

func TestFailures(t *testing.T) {
	device := gputest.Simulator(t)
	c := stencil.Config{Type: codec.Float64, Shape: codec.Shape{50, 1, 3}, Radius: 2, Block: 2, DeviceMemory: 1000}
	_, err := stencil.New(device, c, numbered)
	assert.ErrorIs(t, err, gpu.ErrOutOfMemory)

	c.DeviceMemory = 1 << 20
	grid, err := stencil.New(device, c, numbered)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, grid.Advance(ctx, 2, shuffle(device, c)), context.Canceled)
	assert.Error(t, grid.Advance(t.Context(), 2, func(_, _ gpu.Ptr, _, _ int, _ gpu.Stream) error {
		return errors.New("no")
	}))
	assert.ErrorContains(t, grid.Read(numbered), "a sweep of the grid failed: no")
	require.NoError(t, grid.Close())
}
