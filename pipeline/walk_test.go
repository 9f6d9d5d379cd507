package pipeline_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/pipeline"
)

type settler = func(index int, guess int32, context int) int32

// backwards guesses each code from the next, in the context of the last miss.
func backwards(shape codec.Shape, settle settler) {
	var code, miss int32
	for index := shape.Len() - 1; index >= 0; index-- {
		next := settle(index, code, int(min(uint32(max(miss, -miss)), 63)))
		code, miss = next, next-code
	}
}

func walking(t *testing.T, w pipeline.Walk, coder string) pipeline.Chain {
	last, err := pipeline.Lookup(coder)
	require.NoError(t, err)
	chain, err := pipeline.Compose(pipeline.Stage{Name: "mine", Interleaved: w}, last)
	require.NoError(t, err)
	return chain
}

func TestAWalkKeepsTheContract(t *testing.T) { codectest.Run(t, walking(t, backwards, "ans")) }

func TestAWalkTakesALargeArrayInParts(t *testing.T) {
	a := codec.NewArray(codec.Float32, codec.Shape{1, 3, 400_000})
	for i := range a.Shape.Len() {
		codec.Values[float32](a)[i] = float32(i % 1000)
	}
	codec.Values[float32](a)[900_000] = float32(math.NaN())
	for _, coder := range []string{"ans", "huffman"} {
		suite := codectest.Suite{Codec: walking(t, backwards, coder)}
		assert.Less(t, suite.RoundTrip(t, nil, a, 0.5, nil), len(a.Data)/16)
	}
	trace, err := walking(t, backwards, "ans").Trace(a, codec.Params{Bound: 0.5})
	require.NoError(t, err)
	assert.Equal(t, []int{900_000}, trace.Exceptions)
	assert.Equal(t, []int32{-1, 999, 999}, []int32{trace.Residuals[7], trace.Residuals[799_999], trace.Codes[999]})
}

func TestAFaultyWalkIsNamed(t *testing.T) {
	calls := 0
	for want, w := range map[string]pipeline.Walk{
		"leaves out place 0":     func(codec.Shape, settler) {},
		"settles place 3 twice":  func(shape codec.Shape, settle settler) { backwards(shape, settle); settle(3, 0, 0) },
		"settles place -1 of 99": func(_ codec.Shape, settle settler) { settle(-1, 0, 0) },
		"gives context 64":       func(_ codec.Shape, settle settler) { settle(0, 0, 64) },
		"misses the bound": func(shape codec.Shape, settle settler) {
			calls++
			for index := range shape.Len() {
				settle(index, int32(calls), 0)
			}
		},
	} {
		a := codec.NewArray(codec.Float32, codec.Shape{99})
		codec.Values[float32](a)[1] = 9
		_, err := frame.EncodeBy(nil, walking(t, w, "ans"), a, codec.Params{Bound: 0.5})
		assert.ErrorContains(t, err, "mine is faulty")
		assert.ErrorContains(t, err, want)
	}
}
