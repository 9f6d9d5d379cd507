package cuszpstream_test

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/cuszpstream"
)

func stream(t *testing.T, table string, tableSize int, payload string) []byte {
	t.Helper()
	data, err := hex.DecodeString(table + strings.Repeat("00", tableSize-len(table)/2) + strings.ReplaceAll(payload, " ", ""))
	require.NoError(t, err)
	return data
}

func TestStreams(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		p    cuszpstream.Params
		want []float64
	}{
		"outlier, 1-D": {
			stream(t, "a2", 1024, "2c01 20000000 40000000 20000000"),
			cuszpstream.Params{Type: codec.Float32, Shape: codec.Shape{4}, Mode: "outlier", Rank: 1, Bound: 0.5}, []float64{300, 301, 299, 299},
		},
		"outlier, 3-D": {
			stream(t, "82", 4, "64 0000800000000000 7700f70000000000 0800880000000000"),
			cuszpstream.Params{Type: codec.Float32, Shape: codec.Shape{2, 2, 4}, Mode: "outlier", Rank: 3, Bound: 0.5},
			[]float64{100, 101, 102, 103, 102, 103, 104, 105, 97, 98, 99, 100, 99, 100, 101, 102},
		},
		"plain, 2-D, after an empty slice": {
			stream(t, "0002", 4, "4000000000000000 c0c0000000000000 8000000000000000"),
			cuszpstream.Params{Type: codec.Float64, Shape: codec.Shape{2, 2, 2}, Mode: "plain", Rank: 2, Bound: 0.25}, []float64{0, 0, 0, 0, 1.5, 1, 2, 2.5},
		},
		"fixed": {
			stream(t, "02", 1024, "40000000 c0000000 a0000000"),
			cuszpstream.Params{Type: codec.Float64, Shape: codec.Shape{3}, Mode: "fixed", Rank: 1, Bound: 1}, []float64{6, -2, 4},
		},
	} {
		a, lost, err := cuszpstream.Decode(c.data, c.p)
		require.NoError(t, err, name)
		assert.Zero(t, lost)
		for i, x := range c.want {
			assert.Equal(t, x, a.At(i), "%s, value %d", name, i)
		}
		_, _, err = cuszpstream.Decode(append(c.data, 0), c.p)
		assert.ErrorIs(t, err, codec.ErrCorrupt, name)
	}
}

func TestTheOriginalsFaults(t *testing.T) {
	p := cuszpstream.Params{Type: codec.Float32, Shape: codec.Shape{8, 8}, Mode: "fixed", Rank: 2, Bound: 0.5}
	whole := stream(t, "01", 4, "0000000000000000 ffffffffffffffff")
	a, lost, err := cuszpstream.Decode(whole[:len(whole)-3], p)
	require.NoError(t, err)
	assert.Equal(t, 24, lost)
	assert.Equal(t, slices.Repeat([]float32{1}, 40), codec.Values[float32](a)[:40])
	assert.True(t, math.IsNaN(a.At(40)))

	_, _, err = cuszpstream.Decode(whole[:1], p)
	assert.ErrorContains(t, err, "a table and no values")
	p.Shape = codec.Shape{1 << 20, 1 << 20}
	_, _, err = cuszpstream.Decode(whole, p)
	assert.ErrorContains(t, err, "cannot hold the table")
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0x82, 0, 0, 0, 100, 0, 0, 128, 0, 0, 0, 0, 0, 119, 0, 247, 0, 0, 0, 0, 0, 8, 0, 136, 0, 0, 0, 0, 0}, uint8(2), uint8(2), uint16(4), uint8(8))
	f.Add(make([]byte, 1024), uint8(1), uint8(3), uint16(100), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, z, y uint8, x uint16, kind uint8) {
		p := cuszpstream.Params{
			Type: codec.Type(4 << (kind / 9 % 2)), Shape: codec.Shape{int(z), int(y), int(x)}, Mode: cuszpstream.Modes[kind%3], Rank: 1 + int(kind/3%3), Bound: 0.5,
		}
		if a, _, err := cuszpstream.Decode(data, p); err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
		} else {
			require.NoError(t, a.Check())
		}
	})
}
