package gosz_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// A seriesCase is steps, and how they fall into chunks.
type seriesCase struct {
	steps   int
	step    gosz.Shape
	options []gosz.Option
	chunks  int
}

var seriesCases = map[string]seriesCase{
	"a chunk a step":        {5, gosz.Shape{32, 40}, nil, 5},
	"one step":              {1, gosz.Shape{32, 40}, nil, 1},
	"no step":               {0, gosz.Shape{32, 40}, nil, 1},
	"steps share a chunk":   {7, gosz.Shape{16, 20}, []gosz.Option{gosz.WithChunkSize(4 << 10), gosz.WithZstd()}, 3},
	"chunks share a step":   {3, gosz.Shape{40, 64}, []gosz.Option{gosz.WithChunkSize(4 << 10)}, 9},
	"no step, small chunks": {0, gosz.Shape{40, 64}, []gosz.Option{gosz.WithChunkSize(4 << 10)}, 1},
	"single values":         {20000, gosz.Shape{}, nil, 2},
}

// write returns the values, their archive, and its length after each chunk.
func (c seriesCase) write(t *testing.T) (a gosz.Array, data []byte, ends []int) {
	t.Helper()
	shape := slices.Concat(gosz.Shape{c.steps}, c.step)
	a = codec.ArrayOf(wave[float32](shape.Len()), shape)
	var out bytes.Buffer
	progress := gosz.WithProgress(func(int, int) { ends = append(ends, out.Len()) })
	series, err := gosz.NewSeries(&out, a.Type, c.step, gosz.Abs(0.01), append(c.options, progress)...)
	require.NoError(t, err)
	for piece := range slices.Chunk(a.Data, 3001) {
		_, err := series.Write(piece)
		require.NoError(t, err)
	}
	require.NoError(t, series.Close())
	info, err := gosz.Inspect(out.Bytes())
	require.NoError(t, err)
	assert.Equal(t, info, series.Info())
	return a, out.Bytes(), ends
}

func TestASeriesOpensLikeAnyArchive(t *testing.T) {
	for name, c := range seriesCases {
		t.Run(name, func(t *testing.T) {
			a, data, ends := c.write(t)
			assert.Len(t, ends, c.chunks)
			values, shape, err := gosz.Decompress[float32](nil, data)
			require.NoError(t, err)
			assert.Equal(t, a.Shape, shape)
			assert.InDeltaSlice(t, codec.Values[float32](a), values, 0.01)

			r, err := gosz.NewReader(bytes.NewReader(data))
			require.NoError(t, err)
			assert.Zero(t, r.Shape[0])
			streamed, err := io.ReadAll(r)
			require.NoError(t, errors.Join(err, r.Close()))
			assert.True(t, bytes.Equal(codec.ArrayOf(values, shape).Data, streamed))
			assert.Equal(t, a.Shape, r.Shape)

			r, err = gosz.NewReader(bytes.NewReader(data))
			require.NoError(t, err)
			info, err := r.Inspect()
			require.NoError(t, err)
			assert.Equal(t, a.Shape, info.Shape)
			assert.Equal(t, len(data), info.Size)
		})
	}
}

func TestASeriesCutAnywhereGivesItsWholeChunksOnlyOnRequest(t *testing.T) {
	for name, c := range seriesCases {
		t.Run(name, func(t *testing.T) {
			_, data, ends := c.write(t)
			whole, err := gosz.DecompressArray(data)
			require.NoError(t, err)
			for size := range len(data) + 1 {
				chunks, _ := slices.BinarySearch(ends, size+1)
				if size%97 != 0 && size < ends[len(ends)-1] && !slices.Contains(ends, size) &&
					!slices.Contains(ends, size+1) {
					continue
				}
				if size < len(data) {
					assertRefused(t, data[:size])
				}
				found, err := gosz.Recover(bytes.NewReader(data), int64(size))
				if chunks == 0 {
					require.ErrorIs(t, err, codec.ErrCorrupt)
					continue
				}
				require.NoError(t, err)
				require.Equal(t, chunks, found.Chunks)
				got, err := found.File.ReadRegion(found.Steps)
				require.NoError(t, err)
				require.Equal(t, found.Values/c.step.Len(), got.Shape[0])
				require.True(t, bytes.HasPrefix(whole.Data, got.Data))
				require.Equal(t, chunks == c.chunks, len(got.Data) == len(whole.Data))
			}
		})
	}
}

// assertRefused checks that neither a file nor a stream takes data for an archive.
func assertRefused(t *testing.T, data []byte) {
	t.Helper()
	_, err := gosz.DecompressArray(data)
	require.ErrorIs(t, err, codec.ErrCorrupt, len(data))
	r, err := gosz.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = r.WriteTo(io.Discard)
	}
	require.ErrorIs(t, err, codec.ErrCorrupt, len(data))
}

func TestAnyFlippedBitInTheEndOfASeriesShows(t *testing.T) {
	_, data, ends := seriesCases["steps share a chunk"].write(t)
	for bit := 8 * ends[len(ends)-1]; bit < 8*len(data); bit++ {
		damaged := bytes.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		assertRefused(t, damaged)
	}
}

func TestAStepIsSavedWhenItsWriteReturns(t *testing.T) {
	a := codec.ArrayOf(wave[float64](30*40), gosz.Shape{30, 40})
	var out bytes.Buffer
	series, err := gosz.NewSeries(&out, a.Type, a.Shape, gosz.PwRel(1e-3), gosz.WithCodec("auto"))
	require.NoError(t, err)
	for steps := 1; steps <= 3; steps++ {
		_, err := series.Write(a.Data)
		require.NoError(t, err)
		assert.Equal(t, steps, series.Steps())
		found, err := gosz.Recover(bytes.NewReader(out.Bytes()), int64(out.Len()))
		require.NoError(t, err)
		assert.Equal(t, gosz.Shape{steps, 30, 40}, found.File.Shape)
	}
	require.NoError(t, series.Close())
	_, err = series.Write(a.Data)
	assert.Error(t, err)
}

func TestAnUnfinishedStepLosesNoWholeOne(t *testing.T) {
	var out bytes.Buffer
	series, err := gosz.NewSeries(&out, codec.Float32, gosz.Shape{10}, gosz.Abs(0.01))
	require.NoError(t, err)
	_, err = series.Write(codec.ArrayOf(wave[float32](35), gosz.Shape{35}).Data)
	require.NoError(t, err)
	assert.ErrorContains(t, series.Close(), "its 3 whole step(s) can be recovered")
	assertRefused(t, out.Bytes())
	found, err := gosz.Recover(bytes.NewReader(out.Bytes()), int64(out.Len()))
	require.NoError(t, err)
	assert.Equal(t, gosz.Shape{3, 10}, found.Steps.Shape())
}

func TestRecoveryOfAnArchiveStopsAtItsFirstDamage(t *testing.T) {
	a, small := chunked()
	data, err := gosz.CompressArray(nil, a, gosz.Rel(1e-3), small)
	require.NoError(t, err)
	whole, err := gosz.DecompressArray(data)
	require.NoError(t, err)
	// A crash can leave a file at its full length, with zeros in place of what the disk never got.
	clear(data[len(data)*11/40:])
	found, err := gosz.Recover(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	assert.Equal(t, 5, found.Chunks)
	assert.Equal(t, gosz.Shape{2, 20, 300}, found.Steps.Shape())
	assert.Equal(t, (2*20+16)*300, found.Values)
	rest, err := found.File.ReadRegion(gosz.Region{{Start: 2, End: 3}, {End: 16}, {End: 300}})
	require.NoError(t, err)
	assert.Equal(t, whole.Data[4*2*20*300:4*found.Values], rest.Data)
	_, err = found.File.WriteTo(io.Discard)
	assert.ErrorContains(t, err, "chunk 6 is lost")
}

func TestASeriesRefusesWhatItCannotDo(t *testing.T) {
	_, err := gosz.NewSeries(io.Discard, codec.Float32, gosz.Shape{5}, gosz.Rel(1e-3))
	assert.ErrorIs(t, err, gosz.ErrNeedsRange)
	for _, step := range []gosz.Shape{{5, 0}, {1, 1, 1, 1, 1, 1, 1, 1}} {
		_, err = gosz.NewSeries(io.Discard, codec.Float32, step, gosz.Abs(1))
		assert.ErrorContains(t, err, "a step must hold values and have at most 7 axes")
	}
	_, err = gosz.NewSeries(io.Discard, 200, gosz.Shape{5}, gosz.Abs(1))
	assert.Error(t, err)
}

func TestAStoppedSeriesStillSavesItsWholeSteps(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var out bytes.Buffer
	series, err := gosz.NewSeries(&out, codec.Float32, gosz.Shape{10}, gosz.Abs(0.01), gosz.WithContext(ctx))
	require.NoError(t, err)
	_, err = series.Write(make([]byte, 3*40))
	require.NoError(t, err)
	stop()
	_, err = series.Write(make([]byte, 40))
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, series.Close())
	_, shape, err := gosz.Decompress([]float32(nil), out.Bytes())
	require.NoError(t, err)
	assert.Equal(t, gosz.Shape{3, 10}, shape)
}
