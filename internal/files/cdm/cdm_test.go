package cdm

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBoxesMakeUpEveryRun(t *testing.T) {
	v := Variable{Dimensions: []Dimension{{Len: 3}, {Len: 1}, {Len: 4}, {Len: 5}}, Value: Value{Type: Uint8}}
	for i := range v.Shape().Len() {
		v.Bytes = append(v.Bytes, byte(i))
	}
	for start := range v.Len() {
		for end := start + 1; end <= v.Len(); end++ {
			run, boxes := make([]byte, end-start), 0
			for box, part := range v.Boxes(run, start) {
				require.Len(t, part, box.Shape().Len())
				copy(part, v.Part(v.Shape(), box).Bytes)
				boxes++
			}
			require.Equal(t, v.Bytes[start:end], run)
			require.LessOrEqual(t, boxes, 5, "one on the way in and out of each axis, and one for the slowest")
		}
	}
}

func TestCastChangesNoElement(t *testing.T) {
	assert.Equal(t, Int16.Of(-5, 7), Double.Of(-5, 7).Cast(Int16))
	assert.Equal(t, Uint16.Of(65535), Int32.Of(65535).Cast(Uint16))
	assert.Equal(t, 1, Double.Of(math.NaN()).Cast(Float).Len())
	assert.Equal(t, Text("5"), Text("5").Cast(Char))
	for _, cast := range []Value{
		Double.Of(0.1).Cast(Float), Double.Of(1e300).Cast(Float), Float.Of(1, 2.5).Cast(Int32),
		Int16.Of(255).Cast(Int8), Int8.Of(-1).Cast(Uint8), Double.Of(math.NaN()).Cast(Int16), Text("5").Cast(Float),
	} {
		assert.Zero(t, cast)
	}
}

func TestDefaultFills(t *testing.T) {
	assert.Equal(t, []float64{9.9692099683868690e+36}, Float.DefaultFill().Numbers())
	assert.Equal(t, []byte{0x01, 0x80}, Int16.DefaultFill().Bytes)
	assert.Equal(t, []byte{2, 0, 0, 0, 0, 0, 0, 0x80}, Int64.DefaultFill().Bytes)
}

func TestIsWithin(t *testing.T) {
	assert.True(t, IsWithin("a/b", "a") && IsWithin("a", "a") && IsWithin("a/b", Root))
	assert.False(t, IsWithin("ab", "a") || IsWithin("a", "a/b") || IsWithin(Root, "a"))
}
