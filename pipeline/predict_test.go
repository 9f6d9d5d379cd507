package pipeline_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/pipeline"
)

func median(left, above, corner int32) int32 {
	return max(min(left, above), min(max(left, above), left+above-corner))
}

func medianOfValue(n pipeline.Neighbours) int32 {
	return median(n.At(1, 0, 0), n.At(0, 1, 0), n.At(1, 1, 0))
}

func medianOfRow(r pipeline.Row) {
	var left, corner int32
	for x, above := range r.Back(1, 0) {
		left, corner = r.Guess(x, median(left, above, corner)), above
	}
}

func withBitPacking(t testing.TB, p pipeline.Predictor) pipeline.Chain {
	t.Helper()
	return compose(t, pipeline.Stage{Name: "mine", Predictor: p}, stage(t, "bitpack"))
}

func TestARowPredictorKeepsTheContract(t *testing.T) {
	codectest.Run(t, withBitPacking(t, pipeline.PredictRow(medianOfRow)))
}

func TestRowsAndValuesWriteTheSameBytes(t *testing.T) {
	ofValue := func(n pipeline.Neighbours) int32 {
		return medianOfValue(n) + n.At(0, -1, 1) - n.At(0, 2, 1) + int32(n.Y-n.Z)
	}
	ofRow := func(r pipeline.Row) {
		var left, corner int32
		y, z := r.Place()
		below, far := r.Back(-1, 1), r.Back(2, 1)
		for x, above := range r.Back(1, 0) {
			left, corner = r.Guess(x, median(left, above, corner)+below[x]-far[x]+int32(y-z)), above
		}
	}
	for _, shape := range []codec.Shape{{5}, {20000}, {70, 261}, {900, 7}, {17, 35, 70}, {16, 64, 64}} {
		p := codec.Params{Version: codec.FormatVersion, Bound: 1e-3}
		want, err := withBitPacking(t, pipeline.Predict(ofValue)).Encode(nil, field(shape), p)
		require.NoError(t, err)
		got, err := withBitPacking(t, pipeline.PredictRow(ofRow)).Encode(nil, field(shape), p)
		require.NoError(t, err)
		assert.Equal(t, want, got, shape)
	}
}

func TestARowPredictorThatPeeksWritesNothing(t *testing.T) {
	for reason, peek := range map[string]pipeline.PredictRow{
		"a decoder does not have yet": func(r pipeline.Row) { r.Back(0, 0) },
		"does not restore a tile":     func(r pipeline.Row) { r.Guess(1, r.Guess(1, 0)) },
	} {
		_, err := withBitPacking(t, peek).Encode(nil, field(codec.Shape{30, 100}), codec.Params{Bound: 1e-3})
		assert.ErrorContains(t, err, "stage mine is faulty")
		assert.ErrorContains(t, err, reason)
	}
}

// planeOfRow is Lorenzo's own guess in a plane. It has so little arithmetic that it shows what the form costs.
func planeOfRow(r pipeline.Row) {
	var left, corner int32
	for x, above := range r.Back(1, 0) {
		left, corner = r.Guess(x, left+above-corner), above
	}
}

// BenchmarkPredictors compares a user's predictors with the built-in Lorenzo. Rows should be within 4 times of it.
func BenchmarkPredictors(b *testing.B) {
	a := codec.NewArray(codec.Float32, codec.Shape{128, 256, 256})
	for i := range a.Shape.Len() {
		a.Set(i, math.Sin(float64(i%256)/9)*math.Cos(float64(i/256%256)/13+float64(i>>16)/17))
	}
	for _, predictor := range []pipeline.Stage{
		stage(b, "lorenzo"),
		{Name: "plane-rows", Predictor: pipeline.PredictRow(planeOfRow)},
		{Name: "median-rows", Predictor: pipeline.PredictRow(medianOfRow)},
		{Name: "median-values", Predictor: pipeline.Predict(medianOfValue)},
	} {
		for _, coder := range []string{"bitpack", "huffman"} {
			chain := compose(b, predictor, stage(b, coder))
			b.Run(chain.Info().Name, func(b *testing.B) { timeBothWays(b, chain, a) })
		}
	}
}

func timeBothWays(b *testing.B, chain pipeline.Chain, a codec.Array) {
	b.Helper()
	options, err := chain.Info().Resolve(nil)
	require.NoError(b, err)
	p := codec.Params{Version: codec.FormatVersion, Bound: 1e-3, Options: options}
	payload, err := chain.Encode(nil, a, p)
	require.NoError(b, err)
	b.Run("encode", func(b *testing.B) {
		for b.SetBytes(int64(len(a.Data))); b.Loop(); {
			_, err := chain.Encode(payload[:0], a, p)
			require.NoError(b, err)
		}
	})
	decoded := codec.NewArray(a.Type, a.Shape)
	b.Run("decode", func(b *testing.B) {
		for b.SetBytes(int64(len(a.Data))); b.Loop(); {
			require.NoError(b, chain.Decode(decoded, payload, p))
		}
	})
}
