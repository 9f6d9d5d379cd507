package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
	"github.com/gosz/gosz/internal/dev/exampletest"
)

func TestReachesTheReport(t *testing.T) { exampletest.ReachesTheReport(t, "curve") }

func TestTheKernelsAreTheTwinsOfTheGoCode(t *testing.T) {
	c, err := gosz.Lookup("curve")
	require.NoError(t, err)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, elements := range []codec.Type{codec.Float32, codec.Float64} {
			a := codec.NewArray(elements, codec.Shape{20000})
			for i := range a.Shape.Len() {
				a.Set(i, float64(i%8192*min(i/8192, 1)+i/16384*i*i%7))
			}
			codectest.Suite{Codec: c}.RoundTrip(t, device, a, 0.01, nil)
		}
	})
}
