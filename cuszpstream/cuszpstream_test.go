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
	padding := strings.Repeat("00", tableSize-len(table)/2)
	data, err := hex.DecodeString(table + padding + strings.ReplaceAll(payload, " ", ""))
	require.NoError(t, err)
	return data
}

func params(t codec.Type, mode string, rank int, bound float64, shape ...int) cuszpstream.Params {
	return cuszpstream.Params{Type: t, Shape: shape, Mode: mode, Rank: rank, Bound: bound}
}

func TestStreams(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		p    cuszpstream.Params
		want []float64
	}{
		"outlier, 1-D": {
			stream(t, "a2", 1024, "2c01 20000000 40000000 20000000"),
			params(codec.Float32, "outlier", 1, 0.5, 4),
			[]float64{300, 301, 299, 299},
		},
		"outlier, 3-D": {
			stream(t, "82", 4, "64 0000800000000000 7700f70000000000 0800880000000000"),
			params(codec.Float32, "outlier", 3, 0.5, 2, 2, 4),
			[]float64{100, 101, 102, 103, 102, 103, 104, 105, 97, 98, 99, 100, 99, 100, 101, 102},
		},
		"plain, 2-D, after an empty slice": {
			stream(t, "0002", 4, "5000000000000000 d0c0000000000000 a000000000000000"),
			params(codec.Float64, "plain", 2, 0.25, 2, 2, 4),
			[]float64{0, 0, 0, 0, 0, 0, 0, 0, 1.5, 1, 2, 1.5, 2, 2.5, 2.5, 2.5},
		},
		"fixed": {
			stream(t, "02", 1024, "40000000 c0000000 a0000000"),
			params(codec.Float64, "fixed", 1, 1, 3),
			[]float64{6, -2, 4},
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

// encodeRamp writes the array 1, 2, 3, … in cuSZp's plain mode at a bound of 0.5. Like cuSZp's kernels, it loads
// vector number index/4 for the four values at an index, whether or not they lie within the row or the array.
func encodeRamp(nz, ny, nx, rank int) []byte {
	const planes = 12
	depth, side := 1, 8
	if rank == 3 {
		depth, side = 4, 4
	}
	var table, payloads []byte
	encodeBlock := func(z0, y0, x0 int) {
		var codes [64]int
		payload := make([]byte, 8*(1+planes))
		for i := range codes {
			dz, dy, dx := i/side/side, i/side%side, i%side
			if z0+dz >= nz || y0+dy >= ny || x0+dx/4*4 >= nx {
				continue
			}
			vector := (((z0+dz)*ny+y0+dy)*nx + x0 + dx/4*4) / 4
			codes[i] = 1 + 4*vector + dx%4
			residual := codes[i] // never negative, on a ramp
			switch {
			case dx > 0:
				residual -= codes[i-1]
			case dy > 0:
				residual -= codes[i-side]
			case dz > 0:
				residual -= codes[i-side*side]
			}
			for plane := range planes {
				payload[8*(1+plane)+i/8] |= byte(residual>>plane&1) << (7 - i%8)
			}
		}
		table, payloads = append(table, planes), append(payloads, payload...)
	}
	for z := 0; z < nz; z += depth {
		for y := 0; y < ny; y += side {
			for x := 0; x < nx; x += side {
				encodeBlock(z, y, x)
			}
		}
	}
	return slices.Concat(table, make([]byte, -len(table)&3), payloads)
}

func TestRowsThatStartOffAMultipleOfFour(t *testing.T) {
	// The values at the array's end that no vector holds, by the number of rows and their length, both modulo 4.
	unread := map[[2]int]int{{2, 3}: 2, {3, 3}: 1}
	for _, rank := range []int{2, 3} {
		for nx := 1; nx <= 19; nx++ {
			for ny := 9; ny <= 12; ny++ {
				const nz = 5
				a, lost, err := cuszpstream.Decode(
					encodeRamp(nz, ny, nx, rank), params(codec.Float32, "plain", rank, 0.5, nz, ny, nx))
				require.NoError(t, err)
				require.Equal(t, unread[[2]int{nz * ny % 4, nx % 4}], lost, "%dx%d", ny, nx)
				for i, x := range codec.Values[float32](a) {
					if i < a.Shape.Len()-lost {
						require.Equal(t, float32(1+i), x, "rank %d, %dx%d", rank, ny, nx)
					} else {
						require.True(t, math.IsNaN(float64(x)))
					}
				}
			}
		}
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
	cube := slices.Concat(
		[]byte{0x82, 0, 0, 0, 100},
		[]byte{0, 0, 128, 0, 0, 0, 0, 0}, []byte{119, 0, 247, 0, 0, 0, 0, 0}, []byte{8, 0, 136, 0, 0, 0, 0, 0})
	f.Add(cube, uint8(2), uint8(2), uint16(4), uint8(8))
	f.Add(make([]byte, 1024), uint8(1), uint8(3), uint16(100), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, z, y uint8, x uint16, kind uint8) {
		elements := []codec.Type{codec.Float32, codec.Float64}[kind/9%2]
		mode := []string{"fixed", "plain", "outlier"}[kind%3]
		a, _, err := cuszpstream.Decode(data, params(elements, mode, 1+int(kind/3%3), 0.5, int(z), int(y), int(x)))
		if err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
		} else {
			require.NoError(t, a.Check())
		}
	})
}
