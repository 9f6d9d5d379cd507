package lossless_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/lossless"
)

func TestContract(t *testing.T) {
	values := make([]float32, 200001)
	for i := range values {
		values[i] = float32(300 + math.Sin(float64(i)/500))
	}
	a := codec.ArrayOf(values, codec.Shape{len(values)})
	for _, c := range []codec.Codec{lossless.Zstd, lossless.S2} {
		t.Run(c.Info().Name, func(t *testing.T) {
			codectest.Run(t, c)
			assert.Less(t, codectest.Suite{Codec: c}.RoundTrip(t, nil, a, 0, nil), len(a.Data)/2,
				"the shuffle makes a smooth field shrink")
		})
	}
}

func FuzzZstd(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: lossless.Zstd}) }

func FuzzS2(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: lossless.S2}) }
