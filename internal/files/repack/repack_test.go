package repack

import (
	"bytes"
	"compress/zlib"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/store/analysis"
)

func TestRoundingKeepsTheBoundTheRangeAndTheMask(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bounds := []codec.Bound{
		codec.Abs(1e-320), codec.Abs(0.3), codec.Abs(0.5), codec.Abs(math.MaxFloat64),
		codec.PwRel(1e-3), codec.PwRel(9),
	}
	for _, element := range []codec.Type{codec.Float32, codec.Float64} {
		for _, scale := range []float64{1e-310, 1e-42, 1, 1001, 1e37} {
			original := codec.NewArray(element, codec.Shape{4000})
			for i := range 4000 {
				original.Set(i, scale*(2*random.Float64()-1))
			}
			for i, x := range []float64{0, 0.5, -999, -999.1, math.NaN(), math.Inf(1)} {
				original.Set(i, x)
			}
			found := analysis.Of(original, codec.Job{Fills: []float64{0.5}})
			for _, bound := range bounds {
				rounded := codec.Array{Type: element, Shape: original.Shape, Data: slices.Clone(original.Data)}
				round(rounded, bound, found)
				for i := range 4000 {
					x, y := original.At(i), rounded.At(i)
					if math.Float64bits(x) == math.Float64bits(y) {
						continue
					}
					isSpecial := x == 0.5 || y == 0.5 || x == -999 || y == -999
					if isSpecial || y < found.Min || y > found.Max || !bound.Holds(x, y) {
						t.Fatalf("%v at %v: %v became %v", element, bound, x, y)
					}
				}
			}
		}
	}
}

func TestDeflateIsAZlibStreamOfPlanes(t *testing.T) {
	for _, n := range []int{1, 600, 70000} {
		var data, low, high []byte
		random := rand.New(rand.NewPCG(1, 2))
		for i := range n {
			low, high = append(low, byte(random.IntN(9))), append(high, byte(i/100))
			data = append(data, low[i], high[i])
		}
		stream, err := deflate(data, 2)
		require.NoError(t, err)
		reader, err := zlib.NewReader(bytes.NewReader(stream))
		require.NoError(t, err)
		planes, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, append(low, high...), planes)
	}
}

func TestChunks(t *testing.T) {
	for _, c := range []struct {
		first              string // the name of the first axis
		shape, asked, want codec.Shape
	}{
		{"time", codec.Shape{120, 90, 180}, nil, codec.Shape{15, 90, 180}},
		{"time", codec.Shape{24, 721, 1440}, nil, codec.Shape{1, 721, 1440}},
		{"", codec.Shape{9, 32, 512, 512}, nil, codec.Shape{1, 32, 128, 256}},
		{"z", codec.Shape{512, 512, 512}, nil, codec.Shape{64, 128, 128}},
		{"time", codec.Shape{120, 90, 180}, codec.Shape{999, 10, 0}, codec.Shape{120, 10, 180}},
	} {
		v := variable{Dataset: &hdf5.Dataset{Storage: hdf5.Storage{Shape: c.shape, Most: c.shape, ElementSize: 4}}}
		v.Variable.Dimensions = []cdm.Dimension{{Name: c.first}}
		assert.Equal(t, c.want, v.chunkFor(c.asked))
	}
}
