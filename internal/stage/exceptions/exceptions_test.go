package exceptions_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/stage/exceptions"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

func asItIs(x float32) float32 { return x }

func TestSectionsRestoreTheirValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		valid, share, kinds := transfer.FirstPlaces(1+r.IntN(strips.Len)), r.Float64(), 1+r.IntN(5)
		var values, decoded transfer.Values[float32]
		var missed tile.Mask
		for b, i := range tile.Members(&valid) {
			if r.Float64() < share {
				values[b][i] = float32(1 + r.IntN(kinds))
				missed[b] |= 1 << i
			}
		}
		want := values
		section, _ := exceptions.Encode(nil, asItIs, &values, &missed, &valid, 0, 0)
		patched, ok := exceptions.Patch(&decoded, section, &valid)
		require.True(t, ok)
		require.Equal(t, missed, patched)
		require.True(t, want == decoded)
		if len(section) > 1 {
			_, ok = exceptions.Patch(&decoded, section[:len(section)-1], &valid)
			require.False(t, ok, "a section that is cut short")
		}
	}
}

func TestAWholeMaskTakesAFewWords(t *testing.T) {
	var values transfer.Values[float32]
	for i := range tile.Flatten(&values) {
		tile.Flatten(&values)[i] = -999
	}
	all := transfer.FirstPlaces(strips.Len)
	section, uniform := exceptions.Encode(nil, asItIs, &values, new(all), &all, 0, -999)
	assert.True(t, uniform)
	assert.LessOrEqual(t, len(section), 4)
}

func TestAHiddenValueTakesItsNeighboursCode(t *testing.T) {
	codes, missed := tile.Strip{{5, 6, 1 << 30, 8}}, tile.Mask{1 << 2}
	exceptions.Hide(&codes, &missed, new(transfer.FirstPlaces(4)), 1)
	assert.Equal(t, []uint32{5, 6, 6, 8}, codes[0][:4])
}
