package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
	"github.com/gosz/gosz/stencil"
)

func TestAgreesWithTheRunInCore(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		c := stencil.Config{
			Shape: codec.Shape{70, 20, 37}, Radius: 4, Block: 2, Codec: "cuszp", Bound: 1e-4, DeviceMemory: 1 << 20,
		}
		var out strings.Builder
		require.NoError(t, run[float32](&out, device, c, 5))
		require.NoError(t, run[float64](&out, device, c, 5))
		assert.Equal(t, 2, strings.Count(out.String(), "largest error 0 of at most 0\n"),
			"without compression it is exact")
		assert.Equal(t, 2, strings.Count(out.String(), "of at most 0.0004\n"))
	})
}
