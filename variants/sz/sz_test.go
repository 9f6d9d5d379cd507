package sz_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/variants/sz"
)

func TestContract(t *testing.T) {
	for predictor, lossless := range map[string]string{
		"auto": "zstd", "lorenzo": "deflate", "regression": "zstd", "spline": "deflate",
	} {
		t.Run(predictor, codectest.Suite{
			Codec: sz.Codec, Options: codec.Options{"predictor": predictor, "lossless": lossless},
		}.Run)
	}
}

func TestThePredictorFollowsTheData(t *testing.T) {
	const side = 320
	r := rand.New(rand.NewPCG(1, 2))
	var rows, columns [side]float64
	for i := range side {
		rows[i], columns[i] = float64(r.IntN(50)), float64(r.IntN(50))
	}
	for want, value := range map[string]func(y, x int) float64{
		"lorenzo":    func(y, x int) float64 { return rows[y] + columns[x] },
		"regression": func(y, x int) float64 { return float64(x+2*y) + 2*r.NormFloat64() },
		"spline":     func(y, x int) float64 { return 100 * math.Sin(float64(x)/15+math.Cos(float64(y)/20)) },
	} {
		values := make([]float32, side*side)
		for i := range values {
			values[i] = float32(value(i/side, i%side))
		}
		data, err := frame.EncodeBy(nil, sz.Codec, codec.ArrayOf(values, codec.Shape{side, side}),
			codec.Params{Bound: 0.125})
		require.NoError(t, err)
		h, length, err := frame.ParseHeader(data)
		require.NoError(t, err)
		choices, err := sz.Codec.Explain(h, data[length:])
		require.NoError(t, err)
		assert.Equal(t, want, choices["predictor"])
	}
}

func FuzzDecode(f *testing.F) {
	var suites []codectest.Suite
	for _, predictor := range []string{"lorenzo", "regression", "spline"} {
		suites = append(suites, codectest.Suite{Codec: sz.Codec, Options: codec.Options{"predictor": predictor}})
	}
	codectest.Fuzz(f, suites...)
}
