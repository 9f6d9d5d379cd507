package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
	"github.com/gosz/gosz/internal/exampletest"
)

func TestReachesTheReport(t *testing.T) { exampletest.ReachesTheReport(t, "curve") }

func TestTheKernelsAreTheTwinsOfTheGoCode(t *testing.T) {
	c, err := gosz.Lookup("curve")
	require.NoError(t, err)
	values := make([]float32, 20000)
	for i := range values {
		values[i] = float32(i%8192*min(i/8192, 1)) + float32(i/16384*i*i%7)
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		codectest.Suite{Codec: c}.RoundTrip(t, device, codec.ArrayOf(values, codec.Shape{len(values)}), 0.01, nil)
	})
}
