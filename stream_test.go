package gosz_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/store/container"
)

// chunked has 20 chunks of 16 KiB or less, two to a plane.
func chunked() (gosz.Array, gosz.Option) {
	return codec.ArrayOf(wave[float32](10*20*300), gosz.Shape{10, 20, 300}), gosz.WithChunkSize(20 << 10)
}

func TestAFileGivesTheArchiveOfASlice(t *testing.T) {
	a, small := chunked()
	codec.Values[float32](a)[50000], codec.Values[float32](a)[50001] = -999, -999
	for _, bound := range []gosz.Bound{gosz.Rel(1e-3), gosz.Abs(0.01), gosz.PwRel(1e-3), gosz.PSNR(70)} {
		want, err := gosz.CompressArray(nil, a, bound, small, gosz.WithCodec("auto"))
		require.NoError(t, err)
		var got bytes.Buffer
		var last [2]int
		info, err := gosz.CompressAt(&got, bytes.NewReader(a.Data), a.Type, a.Shape, bound, small,
			gosz.WithCodec("auto"), gosz.WithMemory(64<<10),
			gosz.WithProgress(func(done, total int) { last = [2]int{done, total} }))
		require.NoError(t, err)
		assert.Equal(t, want, got.Bytes(), bound)
		assert.Equal(t, [2]int{2 * len(a.Data), 2 * len(a.Data)}, last)
		inspected, err := gosz.Inspect(want)
		require.NoError(t, err)
		assert.Equal(t, inspected, info)
		assert.Equal(t, []float64{-999}, info.Fills)
	}
	_, err := gosz.CompressAt(io.Discard, bytes.NewReader(a.Data[:1000]), a.Type, a.Shape, gosz.Abs(1), small)
	assert.ErrorContains(t, err, "the input ends after 1000 bytes")
	_, err = gosz.CompressArray(nil, a, gosz.Abs(1), gosz.WithMemory(1000))
	assert.ErrorContains(t, err, "past the limit")
}

func TestWriterAndReader(t *testing.T) {
	a, small := chunked()
	write := func(data []byte) ([]byte, error) {
		var out bytes.Buffer
		w, err := gosz.NewWriter(&out, a.Type, a.Shape, gosz.Abs(0.01), small,
			gosz.WithMetadata(map[string]string{"units": "K"}))
		require.NoError(t, err)
		_, errCopy := io.CopyBuffer(w, iotest.HalfReader(bytes.NewReader(data)), make([]byte, 1001))
		err = errors.Join(errCopy, w.Close())
		return out.Bytes(), err
	}
	data, err := write(a.Data)
	require.NoError(t, err)
	r, err := gosz.NewReader(iotest.OneByteReader(bytes.NewReader(data)))
	require.NoError(t, err)
	assert.Equal(t, "K", r.Metadata["units"])
	decoded, err := io.ReadAll(r)
	require.NoError(t, errors.Join(err, r.Close()))
	require.NoError(t, codectest.CheckValues(a, codec.Array{Type: r.Type, Data: decoded}, 0.01, nil))

	r, err = gosz.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	_, err = r.Read(make([]byte, 10))
	require.NoError(t, errors.Join(err, r.Close()), "a reader can be left early")

	for cause, values := range map[string][]byte{
		"ends after 239996 bytes": a.Data[4:], "has more than the 240000 bytes": append(a.Data, 0),
	} {
		data, err := write(values)
		assert.ErrorContains(t, err, cause)
		_, err = gosz.Inspect(data)
		assert.ErrorIs(t, err, codec.ErrCorrupt)
	}
	_, err = gosz.NewWriter(io.Discard, a.Type, a.Shape, gosz.Rel(0.01))
	assert.ErrorIs(t, err, gosz.ErrNeedsRange)
}

type countingReader struct {
	*bytes.Reader
	read atomic.Int64
}

func (c *countingReader) ReadAt(data []byte, offset int64) (int, error) {
	c.read.Add(int64(len(data)))
	return c.Reader.ReadAt(data, offset)
}

func TestRegions(t *testing.T) {
	a, small := chunked()
	data, err := gosz.CompressArray(nil, a, gosz.Abs(0.01), small)
	require.NoError(t, err)
	whole, _, err := gosz.Decompress[float32](nil, data)
	require.NoError(t, err)
	source := &countingReader{Reader: bytes.NewReader(data)}
	f, err := gosz.Open(source, int64(len(data)))
	require.NoError(t, err)
	r := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		region := codec.Whole(a.Shape)
		for axis, extent := range a.Shape {
			if start := r.IntN(extent); r.IntN(3) > 0 {
				end := start + r.IntN(extent-start+1)
				region[axis] = codec.Range{Start: start, End: end, Step: r.IntN(2) * r.IntN(9)}
			}
		}
		var want []float32
		for i, x := range whole {
			inside := func(axis, k int) bool {
				r := region[axis]
				return r.Start <= k && k < r.End && (k-r.Start)%max(r.Step, 1) == 0
			}
			if inside(0, i/6000) && inside(1, i/300%20) && inside(2, i%300) {
				want = append(want, x)
			}
		}
		got, err := f.ReadRegion(region)
		require.NoError(t, err)
		require.Equal(t, want, codec.Values[float32](got), region)
	}
	region, err := codec.ParseRegion("[-3, 2:5]", a.Shape)
	require.NoError(t, err)
	assert.Equal(t, gosz.Region{{Start: 7, End: 8}, {Start: 2, End: 5}, {Start: 0, End: 300}}, region)
	source.read.Store(0)
	_, err = f.ReadRegion(region)
	require.NoError(t, err)
	assert.Less(t, int(source.read.Load()), len(data)/10, "one chunk of twenty")
	region, err = codec.ParseRegion("1::8, :-1:1, 10 : 20 : 3", a.Shape)
	require.NoError(t, err)
	assert.Equal(t, gosz.Region{{Start: 1, End: 10, Step: 8}, {End: 19}, {Start: 10, End: 20, Step: 3}}, region)
	source.read.Store(0)
	_, err = f.ReadRegion(region)
	require.NoError(t, err)
	assert.Less(t, int(source.read.Load()), len(data)/4, "four chunks of twenty")
	for text, cause := range map[string]string{
		"0:11": "does not lie within axis 0", "::-2": "must be positive", "a": "not a region", ":,:,:,:": "4 axes",
		"5:2": "5:2", "::0": "must be positive", "1:2:3:4": "not a region",
	} {
		_, err := codec.ParseRegion(text, a.Shape)
		assert.ErrorContains(t, err, cause)
	}
}

func TestTheBytesDoNotDependOnTheDevices(t *testing.T) {
	one, two := gputest.Simulator(t), gputest.SecondSimulator(t)
	a, small := chunked()
	// A sample misses the lone fill value, so the GPU's first try is wrong.
	withFill := codec.Array{Type: a.Type, Shape: a.Shape, Data: bytes.Clone(a.Data)}
	codec.Values[float32](withFill)[a.Shape.Len()-1] = 1e30
	for i, bound := range []gosz.Bound{gosz.Abs(0.01), gosz.Abs(0.01), gosz.PwRel(1e-3), gosz.PSNR(60)} {
		a := []gosz.Array{a, withFill}[i%2]
		want, err := gosz.CompressArray(nil, a, bound, small, gosz.WithDevice(gosz.CPU()))
		require.NoError(t, err)
		wantArray, err := gosz.DecompressArray(want, gosz.WithDevice(gosz.CPU()))
		require.NoError(t, err)
		for _, device := range []gosz.Device{gosz.On(one), gosz.On(one, two)} {
			var peak int
			watch := gosz.WithProgress(func(int, int) { peak = max(peak, two.Allocated()) })
			got, err := gosz.CompressArray(nil, a, bound, small, gosz.WithDevice(device),
				gosz.WithDeviceMemory(100<<10), watch)
			require.NoError(t, err)
			require.Equal(t, want, got, bound)
			gotArray, err := gosz.DecompressArray(want, gosz.WithDevice(device))
			require.NoError(t, err)
			require.Equal(t, wantArray, gotArray, bound)
			assert.Equal(t, device.String() == "gpu:0,2", peak > 0)
			assert.Less(t, peak, 100<<10)
		}
	}
	assert.Zero(t, two.Allocated())
}

func TestAnyShareOfAnArrayMayWaitOnTheDevice(t *testing.T) {
	a, small := chunked()
	a.Data = bytes.Clone(a.Data)
	codec.Values[float32](a)[5], codec.Values[float32](a)[a.Shape.Len()-1] = -1e30, 1e30
	const workers = 4 * 7.2 * 19200 // what the chunks in flight may take
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		held := device.Allocated()
		for _, bound := range []gosz.Bound{gosz.Rel(1e-3), gosz.Abs(0.01), gosz.PSNR(60), gosz.Ratio(4)} {
			want, err := gosz.CompressArray(nil, a, bound, small, gosz.WithDevice(gosz.CPU()))
			require.NoError(t, err)
			for _, room := range []int{0, len(a.Data) / 2, 2 * len(a.Data)} {
				limit, peak := int(math.Round(workers))+room, 0
				watch := gosz.WithProgress(func(int, int) { peak = max(peak, device.Allocated()-held) })
				got, err := gosz.CompressArray(nil, a, bound, small, gosz.WithDevice(gosz.On(device)),
					gosz.WithDeviceMemory(limit), watch)
				require.NoError(t, err)
				require.Equal(t, want, got, bound)
				assert.LessOrEqual(t, peak, limit)
				assert.Greater(t, peak, room/2)
			}
		}
		assert.Equal(t, held, device.Allocated())
	})
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(data []byte) (int, error) {
	if d.room -= len(data); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func TestFailuresStopTheWork(t *testing.T) {
	a, small := chunked()
	device := gputest.Simulator(t)
	on, held := gosz.WithDevice(gosz.On(device)), device.Allocated()
	_, err := gosz.CompressAt(&fullDisk{5000}, bytes.NewReader(a.Data), a.Type, a.Shape, gosz.Abs(0.01), small, on)
	assert.ErrorIs(t, err, io.ErrShortWrite)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	chunks := 0
	out, err := gosz.CompressArray([]byte("kept"), a, gosz.Abs(0.01), small, on, gosz.WithContext(ctx),
		gosz.WithProgress(func(int, int) {
			chunks++
			cancel()
		}))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []any{"kept", 1, held}, []any{string(out), chunks, device.Allocated()})
}

func TestAHugeClaimIsRefusedAtOnce(t *testing.T) {
	// Its checksums hold, and each frame is only a header.
	claim := func(shape gosz.Shape) []byte {
		var out bytes.Buffer
		h := archive.Header{Type: codec.Float32, Shape: shape}.InChunks(wire.MaxChunkSize)
		w, err := container.NewWriter(&out, h)
		require.NoError(t, err)
		chunk, _, err := container.NewChunk(nil, container.NoPass, codec.Header{
			Codec: "cusz", Type: h.Type, Shape: gosz.Shape{h.Split.Step}, Size: 36,
		}.Append)
		require.NoError(t, err)
		for range h.Chunks() {
			require.NoError(t, w.Add(bytes.Clone(chunk)))
		}
		require.NoError(t, w.Close())
		return out.Bytes()
	}
	_, err := gosz.DecompressArray(claim(gosz.Shape{1 << 40}))
	assert.ErrorContains(t, err, "the array takes 4398046511104 bytes, but the limit in memory is")

	data := claim(gosz.Shape{1 << 30})
	_, err = gosz.DecompressArray(data, gosz.WithDecodedLimit(1<<20))
	assert.ErrorContains(t, err, "the limit in memory is 1048576")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = gosz.DecompressArray(data, gosz.WithDecodedLimit(1<<40), gosz.WithDevice(gosz.CPU()))
	runtime.ReadMemStats(&after)
	assert.ErrorIs(t, err, codec.ErrCorrupt)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3*wire.MaxChunkSize))
}

// Compress analyses a large array while it encodes it, on a guess of the fill values. A lone one spoils the guess.
func TestAnalysisingOnTheWayChangesNothing(t *testing.T) {
	shape := gosz.Shape{9, 70, 130}
	for _, lone := range []float32{0.5, 7, -1e30} {
		values := wave[float32](shape.Len())
		values[len(values)-3] = lone
		for _, name := range []string{"cuszp", "cusz", "cuszp:mode=plain", "lorenzo+bitpack+s2"} {
			a, options := codec.ArrayOf(values, shape), []gosz.Option{
				gosz.WithCodec(name), gosz.WithChunkSize(300 << 10),
			}
			var want bytes.Buffer
			_, err := gosz.CompressAt(&want, bytes.NewReader(a.Data), a.Type, shape, gosz.Abs(1e-3), options...)
			require.NoError(t, err)
			got, err := gosz.CompressArray(nil, a, gosz.Abs(1e-3), options...)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(want.Bytes(), got), "%s with %v", name, lone)
		}
	}
}

func TestChunksEndWhereInterpolationDoes(t *testing.T) {
	shape := gosz.Shape{256, 64, 64}
	values := make([]float32, shape.Len())
	for i := range values {
		x, y, z := float64(i%64), float64(i/64%64), float64(i/64/64)
		values[i] = float32(math.Sin(x/3+y/5) * math.Cos(z/3+y/4))
	}
	size := func(name string, chunk int) (int, archive.Split) {
		data, err := gosz.Compress(nil, values, shape, gosz.Abs(1e-4), gosz.WithCodec(name), gosz.WithChunkSize(chunk))
		require.NoError(t, err)
		info, err := gosz.Inspect(data)
		require.NoError(t, err)
		return len(data), info.Split
	}
	whole, _ := size("cuszi", wire.MaxChunkSize)
	cut, split := size("cuszi", 1<<20)
	assert.Equal(t, 61, split.Step)
	assert.InEpsilon(t, whole, cut, 0.02)
	_, split = size("cuszp", 1<<20)
	assert.Equal(t, 64, split.Step)
}
