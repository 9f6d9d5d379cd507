package gosz_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
)

func wave[T gosz.Float](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(20 + 10*math.Sin(float64(i%300)/40)*math.Cos(float64(i/300)/25))
	}
	return values
}

func TestCallsAppend(t *testing.T) {
	values, shape := wave[float64](30000), gosz.Shape{100, 300}
	data, err := gosz.Compress([]byte("before"), values, shape, gosz.Abs(0.01))
	require.NoError(t, err)
	require.Equal(t, "before", string(data[:6]))

	decoded, decodedShape, err := gosz.Decompress([]float64{7}, data[6:])
	require.NoError(t, err)
	assert.Equal(t, shape, decodedShape)
	assert.Equal(t, 7.0, decoded[0])
	assert.NoError(t, codectest.CheckValues(codec.ArrayOf(values, shape), codec.ArrayOf(decoded[1:], shape), 0.01, nil))

	kept, _, err := gosz.Decompress([]float32{7}, data[6:])
	assert.ErrorIs(t, err, codec.ErrMismatch)
	assert.Equal(t, []float32{7}, kept)
}

func TestScalarAndEmpty(t *testing.T) {
	for _, shape := range []gosz.Shape{{}, {0}, {4, 0}} {
		values := wave[float32](shape.Len())
		data, err := gosz.Compress(nil, values, shape, gosz.Rel(1e-3))
		require.NoError(t, err)
		decoded, decodedShape, err := gosz.Decompress([]float32{}, data)
		require.NoError(t, err)
		assert.Equal(t, shape, decodedShape)
		assert.Equal(t, values, decoded, "a range of zero means exact")
	}
}

func TestFillValues(t *testing.T) {
	values := wave[float32](30000)
	low, high := slices.Min(values), slices.Max(values)
	for i := 5000; i < 5100; i++ {
		values[i] = -999
	}
	inspect := func(bound gosz.Bound, opts ...gosz.Option) gosz.Info {
		data, err := gosz.Compress(nil, values, gosz.Shape{100, 300}, bound, opts...)
		require.NoError(t, err)
		info, err := gosz.Inspect(data)
		require.NoError(t, err)
		decoded, err := gosz.DecompressArray(data)
		require.NoError(t, err)
		require.NoError(t, codectest.CheckValues(codec.ArrayOf(values, info.Shape), decoded, info.AbsBound, info.Fills))
		return info
	}
	found := inspect(gosz.Rel(1e-3))
	assert.Equal(t, []float64{-999}, found.Fills)
	assert.InEpsilon(t, 1e-3*float64(high-low), found.AbsBound, 1e-6)
	assert.Equal(t, []float64{-999}, inspect(gosz.Abs(0.7)).Fills)
	assert.Equal(t, found.AbsBound, inspect(gosz.Rel(1e-3), gosz.WithoutFillDetection(), gosz.WithFill(-999)).AbsBound)

	ignored := inspect(gosz.Rel(1e-3), gosz.WithoutFillDetection())
	assert.Empty(t, ignored.Fills)
	assert.InEpsilon(t, 1e-3*float64(high+999), ignored.AbsBound, 1e-6)
}

func TestBadArguments(t *testing.T) {
	values, shape, bound := wave[float32](600), gosz.Shape{2, 300}, gosz.Abs(0.1)
	for cause, call := range map[string]struct {
		shape  gosz.Shape
		bound  gosz.Bound
		option gosz.Option
	}{
		"holds 600 f32 values, but shape 2x301 needs 602": {gosz.Shape{2, 301}, bound, gosz.WithFill()},
		"from 4 KiB to 64 MiB":                            {shape, bound, gosz.WithChunkSize(100)},
		"negative extent":                                 {gosz.Shape{-2, -300}, bound, gosz.WithFill()},
		"9 axes": {
			gosz.Shape{1, 1, 1, 1, 1, 1, 1, 2, 300}, bound, gosz.WithFill(),
		},
		"past the limit":          {gosz.Shape{1 << 32, 1 << 32}, bound, gosz.WithFill()},
		"bound is missing":        {shape, gosz.Bound{}, gosz.WithFill()},
		"finite, not 0":           {shape, gosz.Abs(0), gosz.WithFill()},
		"finite, not -1":          {shape, gosz.Rel(-1), gosz.WithFill()},
		"finite, not NaN":         {shape, gosz.Abs(math.NaN()), gosz.WithFill()},
		"finite, not +Inf":        {shape, gosz.Rel(math.Inf(1)), gosz.WithFill()},
		`unknown codec "zfp"`:     {shape, bound, gosz.WithCodec("zfp")},
		`unknown option "speed"`:  {shape, bound, gosz.WithOption("speed", 3)},
		"use one of fixed, plain": {shape, bound, gosz.WithCodec("cuszp:mode=best")},
		"too large for f32":       {shape, bound, gosz.WithFill(1e300)},
		"at most 16 fill values": {
			shape, bound, gosz.WithFill(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17),
		},
		gpu.ErrUnavailable.Error(): {shape, bound, gosz.WithDevice(gosz.GPU(99))},
	} {
		out, err := gosz.Compress([]byte("kept"), values, call.shape, call.bound, call.option)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, "kept", string(out))
	}
}

func TestDevicesWriteTheSameArchive(t *testing.T) {
	values, shape := wave[float32](30000), gosz.Shape{100, 300}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		on, held := gosz.WithDevice(gosz.On(device)), device.Allocated()
		for _, name := range append(onGPU, "auto") {
			want, err := gosz.Compress(nil, values, shape, gosz.Rel(1e-3), gosz.WithCodec(name),
				gosz.WithDevice(gosz.CPU()))
			require.NoError(t, err)
			got, err := gosz.Compress(nil, values, shape, gosz.Rel(1e-3), gosz.WithCodec(name), on)
			require.NoError(t, err)
			require.Equal(t, want, got, name)

			wantArray, err := gosz.DecompressArray(want, gosz.WithDevice(gosz.CPU()))
			require.NoError(t, err)
			gotArray, err := gosz.DecompressArray(want, on)
			require.NoError(t, err)
			require.Equal(t, wantArray, gotArray, name)
		}
		assert.Equal(t, held, device.Allocated())
	})
}

func TestSeveralChunks(t *testing.T) {
	shape := gosz.Shape{9, 1000, 1200}
	values := slices.Repeat(wave[float64](1000*1200), shape[0])
	values[len(values)-1] = 25
	data, err := gosz.Compress(nil, values, shape, gosz.Abs(0.01), gosz.WithDevice(gosz.CPU()))
	require.NoError(t, err)
	info, err := gosz.Inspect(data)
	require.NoError(t, err)
	assert.Equal(t, 2, info.Chunks())
	decoded, err := gosz.DecompressArray(data)
	require.NoError(t, err)
	require.NoError(t, codectest.CheckValues(codec.ArrayOf(values, shape), decoded, 0.01, nil))

	t.Run("gpu", func(t *testing.T) {
		on := gosz.WithDevice(gosz.On(gputest.Real(t)))
		twin, err := gosz.Compress(nil, values, shape, gosz.Abs(0.01), on)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, twin))
		twinDecoded, err := gosz.DecompressArray(data, on)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(decoded.Data, twinDecoded.Data))
	})
}

func TestTheArchiveNamesWhatAutoChose(t *testing.T) {
	data, err := gosz.Compress(nil, wave[float32](30000), gosz.Shape{100, 300}, gosz.Rel(1e-3), gosz.WithCodec("auto"))
	require.NoError(t, err)
	info, err := gosz.Inspect(data)
	require.NoError(t, err)
	require.Len(t, info.Codecs, 1)
	again, err := gosz.Compress(nil, wave[float32](30000), gosz.Shape{100, 300}, gosz.Rel(1e-3),
		gosz.WithCodec(info.Codecs[0]))
	require.NoError(t, err)
	assert.NotContains(t, info.Codecs[0], "auto")
	assert.Equal(t, data, again)
}

func TestLosslessCodecsNeedNoBound(t *testing.T) {
	values := wave[float64](3000)
	for _, bound := range []gosz.Bound{{}, gosz.Rel(0.1)} {
		data, err := gosz.Compress(nil, values, gosz.Shape{3000}, bound, gosz.WithCodec("s2"))
		require.NoError(t, err)
		decoded, _, err := gosz.Decompress[float64](nil, data)
		require.NoError(t, err)
		assert.Equal(t, values, decoded)
	}
}

func TestZstdPassStaysOnlyWhereItGains(t *testing.T) {
	both := func(values []float32) (plain, passed []byte) {
		plain, err := gosz.Compress(nil, values, gosz.Shape{len(values)}, gosz.Abs(1e-3), gosz.WithCodec("cuszplus"))
		require.NoError(t, err)
		passed, err = gosz.Compress(nil, values, gosz.Shape{len(values)}, gosz.Abs(1e-3), gosz.WithCodec("cuszplus"),
			gosz.WithZstd())
		require.NoError(t, err)
		return plain, passed
	}
	plain, passed := both(slices.Repeat(wave[float32](8192), 20))
	assert.Less(t, len(passed), len(plain)/10)
	info, err := gosz.Inspect(passed)
	require.NoError(t, err)
	assert.Equal(t, []string{"zstd"}, info.Choices["pass"])
	assert.Len(t, info.Choices["route"], 1)
	want, err := gosz.DecompressArray(plain)
	require.NoError(t, err)
	got, err := gosz.DecompressArray(passed)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	noise := make([]float32, 20000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(codec.ArrayOf(noise, nil).Data)
	plain, passed = both(noise)
	assert.LessOrEqual(t, len(passed), len(plain))
}

func TestOutOfDeviceMemory(t *testing.T) {
	device := gputest.SmallSimulator(t)
	_, err := gosz.Compress(nil, wave[float32](200000), gosz.Shape{200000}, gosz.Abs(0.1),
		gosz.WithDevice(gosz.On(device)))
	assert.ErrorIs(t, err, gpu.ErrOutOfMemory)
	assert.Zero(t, device.Allocated())
}

func TestParseDevice(t *testing.T) {
	for text, want := range map[string]gosz.Device{
		"auto": gosz.Auto(), " CPU": gosz.CPU(), "Gpu": gosz.GPU(0), "gpu:3": gosz.GPU(3), "GPU1": gosz.GPU(1),
		"cuda:2":   gosz.GPU(2),
		"gpu:0, 1": gosz.GPU(0, 1), "GPU:All": gosz.AllGPUs(),
	} {
		got, err := gosz.ParseDevice(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "tpu", "gpu:", "gpu:-1", "gpu:x"} {
		_, err := gosz.ParseDevice(text)
		assert.ErrorContains(t, err, "use auto, cpu, gpu, gpu:N", text)
	}
}
