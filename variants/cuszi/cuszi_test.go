package cuszi_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
	"github.com/gosz/gosz/variants/cuszi"
)

func TestContract(t *testing.T) {
	for _, runs := range []string{"on", "off"} {
		t.Run(runs, codectest.Suite{Codec: cuszi.Codec, Options: codec.Options{"zero-runs": runs}}.Run)
	}
}

// Each shape makes several tiles of another form.
func TestThinShapes(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, shape := range []codec.Shape{{2, 2, 5000}, {5000, 2, 2}, {3, 4000, 2}, {300, 11, 12}, {4, 70, 70}, {70, 5, 70}, {33, 17, 65}} {
			values := make([]float32, shape.Len())
			for i := range values {
				values[i] = float32(math.Sin(float64(i%shape[2])/30 + float64(i/shape[2]%shape[1])/40 + float64(i/shape[2]/shape[1])/50))
			}
			a := codec.ArrayOf(values, shape)
			assert.Less(t, codectest.Suite{Codec: cuszi.Codec}.RoundTrip(t, device, a, 1e-3, nil), len(a.Data)/8, shape)
		}
	})
}
