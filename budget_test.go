package gosz_test

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// rough is a smooth field under noise, with some of it missing.
func rough() gosz.Array {
	shape, random := gosz.Shape{12, 64, 96}, rand.New(rand.NewPCG(1, 2))
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(20*math.Sin(float64(i%96)/9)*math.Cos(float64(i/96%64)/7) + random.NormFloat64()/10)
	}
	values[5000], values[5001] = -999, -999
	return codec.ArrayOf(values, shape)
}

func TestABudgetIsMetAndItsBoundHolds(t *testing.T) {
	a := rough()
	for _, name := range []string{"cuszp", "cusz", "cuszi", "auto"} {
		for bound, limit := range map[gosz.Bound]int{gosz.Ratio(4): len(a.Data) / 4, gosz.Size(30000): 30000} {
			data, err := gosz.CompressArray([]byte("kept"), a, bound, gosz.WithCodec(name))
			require.NoError(t, err)
			data, isKept := bytes.CutPrefix(data, []byte("kept"))
			assert.True(t, isKept)
			assert.InDelta(t, 0.975, float64(len(data))/float64(limit), 0.025, "%s %v", name, bound)

			info, err := gosz.Inspect(data)
			require.NoError(t, err)
			assert.Equal(t, bound, info.Bound)
			restored, _, err := gosz.Decompress[float32](nil, data)
			require.NoError(t, err)
			worst := 0.0
			for i, x := range codec.Values[float32](a) {
				worst = max(worst, math.Abs(float64(x)-float64(restored[i])))
			}
			assert.InDelta(t, 0.95, worst/info.AbsBound, 0.05, "%s %v", name, bound)
			assert.Equal(t, float32(-999), restored[5000])
		}
	}
}

func TestABudgetCountsEveryByteAndDoesNotDependOnMemory(t *testing.T) {
	a := rough()
	var history strings.Builder
	for i := range 1000 {
		history.WriteString(strconv.Itoa(i * i * 7919 % 100003))
	}
	options := []gosz.Option{
		gosz.WithCodec("auto"), gosz.WithChunkSize(32 << 10), gosz.WithZstd(),
		gosz.WithMetadata(map[string]string{"history": history.String()}),
	}
	want, err := gosz.CompressArray(nil, a, gosz.Size(40000), options...)
	require.NoError(t, err)
	assert.InDelta(t, 39000, len(want), 1000)

	var got bytes.Buffer
	info, err := gosz.CompressAt(&got, bytes.NewReader(a.Data), a.Type, a.Shape, gosz.Size(40000),
		append(options, gosz.WithMemory(128<<10))...)
	require.NoError(t, err)
	assert.Equal(t, want, got.Bytes())
	assert.Equal(t, len(want), info.Size)
}

func TestABudgetOutOfReachNamesOneThatFits(t *testing.T) {
	a := rough()
	for _, name := range []string{"cuszp", "cusz", "auto", "zstd"} {
		var out bytes.Buffer
		_, err := gosz.CompressAt(&out, bytes.NewReader(a.Data), a.Type, a.Shape, gosz.Size(50), gosz.WithCodec(name))
		var best *gosz.BudgetError
		require.ErrorAs(t, err, &best)
		assert.ErrorContains(t, err, "a size of 50 bytes is out of reach: the best is "+strconv.Itoa(best.Size))
		assert.Zero(t, out.Len())
		data, err := gosz.CompressArray(nil, a, gosz.Size(best.Size), gosz.WithCodec(name))
		require.NoError(t, err, name)
		assert.LessOrEqual(t, len(data), best.Size)
	}
}

func TestAnAmpleBudgetIsExact(t *testing.T) {
	constant, empty := codec.NewArray(codec.Float64, gosz.Shape{100}), codec.NewArray(codec.Float32, gosz.Shape{0})
	for _, a := range []gosz.Array{rough(), constant, empty} {
		data, err := gosz.CompressArray(nil, a, gosz.Size(1<<30))
		require.NoError(t, err)
		info, err := gosz.Inspect(data)
		require.NoError(t, err)
		assert.Zero(t, info.AbsBound)
		restored, err := gosz.DecompressArray(data)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(a.Data, restored.Data))
	}
}

func TestABudgetNeedsAWholeArchive(t *testing.T) {
	a := rough()
	_, err := gosz.NewWriter(io.Discard, a.Type, a.Shape, gosz.Ratio(10))
	assert.ErrorIs(t, err, gosz.ErrNeedsRange)
	_, err = gosz.NewPlan[float32](nil, a.Shape, gosz.Ratio(10))
	assert.ErrorContains(t, err, "is a budget")
	_, err = gosz.Trace(a, gosz.Ratio(10))
	assert.ErrorContains(t, err, "not the budget")
	for _, bound := range []gosz.Bound{gosz.Ratio(0.1), gosz.Ratio(math.NaN()), gosz.Size(-1)} {
		_, err = gosz.CompressArray(nil, a, bound)
		assert.ErrorContains(t, err, "at least 1")
	}
}
