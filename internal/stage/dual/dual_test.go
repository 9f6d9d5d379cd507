package dual_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

func TestEachCodedValueKeepsTheBoundAndSettles(t *testing.T) {
	r, valid := rand.New(rand.NewPCG(1, 2)), transfer.FirstPlaces(strips.Len)
	for range 300 {
		scale, bound := math.Pow(10, 12*r.Float64()-4), math.Pow(10, 6*r.Float64()-5)
		var values, decoded transfer.Values[float32]
		for i := range tile.Flatten(&values) {
			tile.Flatten(&values)[i] = float32(scale * r.NormFloat64())
		}
		values[0][0], values[0][1], values[0][2] = -999, float32(math.NaN()), float32(math.Inf(1))
		var codes tile.Strip
		var missed tile.Mask
		q, original := dual.New[float32](bound, []float64{-999}), values
		q.Restore(&decoded, &codes, q.Quantize(&codes, &missed, &values, &valid))
		require.Equal(t, uint32(7), missed[0]&7, "special values get no code")
		for b, i := range tile.Members(&valid) {
			x, y := original[b][i], decoded[b][i]
			if missed[b]>>i&1 == 0 &&
				(math.Abs(float64(x)-float64(y)) > bound || y != q.Settle(x) || y != q.Settle(y)) {
				t.Fatalf("%v decodes to %v at the bound %v, and settles to %v", x, y, bound, q.Settle(x))
			}
		}
	}
}

func TestALoopKeepsWhatNoCodeCan(t *testing.T) {
	loop := quantize.LoopFor[float32](codec.Params{Bound: 0.5, Fills: []float64{-999}})
	code, value := loop.Quantize(13.2, 10)
	assert.Equal(t, int16(3), code)
	assert.Equal(t, loop.Restore(3, 10), value)
	for _, pair := range [][2]float32{{1e6, 0}, {-999, -998.7}, {-998.9, -999}, {float32(math.Inf(1)), 0}} {
		code, value := loop.Quantize(pair[0], pair[1])
		assert.Equal(t, int16(quantize.Exact), code, pair)
		assert.Equal(t, pair[0], value)
	}
}
