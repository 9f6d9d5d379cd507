package gosz_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/container"
)

// grown is a codec of a later release, which has gained an option whose default is not what it used to do.
type grown struct {
	codec.Codec
	t *testing.T
}

func (g grown) Info() codec.Info {
	info := g.Codec.Info()
	info.Options = append(slices.Clip(info.Options), codec.Option{
		Name: "later", Type: codec.Bool, Default: "true", Frozen: "false", Help: "an option that format 1 lacks",
	})
	return info
}

func (g grown) Decode(dst codec.Array, payload []byte, p codec.Params) error {
	assert.Equal(g.t, 1, p.Version)
	assert.False(g.t, p.Options.Bool("later"))
	return g.Codec.Decode(dst, payload, p)
}

func (g grown) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	return g.Codec.(codec.Accelerated).NewKernels(device, job)
}

// eachOldFrame calls f with the first frame of each archive of format 1, opened by a later release, and its values.
func eachOldFrame(t *testing.T, f func(path string, parsed frame.Frame, want gosz.Array)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/format1/*.gosz")
	require.NoError(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		file, err := container.OpenBytes(data)
		require.NoError(t, err)
		stored, err := file.Load(0, nil)
		require.NoError(t, err)
		bare, _, err := stored.Open()
		require.NoError(t, err)
		want, err := gosz.DecompressArray(bare)
		require.NoError(t, err, path)
		parsed, err := frame.Open(bare, func(name string) (codec.Codec, error) {
			c, err := gosz.Lookup(name)
			return grown{c, t}, err
		})
		require.NoError(t, err, path)
		f(path, parsed, want)
	}
}

func TestOldFramesDecodeAfterAnOptionIsAdded(t *testing.T) {
	eachOldFrame(t, func(path string, f frame.Frame, want gosz.Array) {
		got := codec.NewArray(want.Type, want.Shape)
		require.NoError(t, f.Decode(got, frame.Extras{}), path)
		assert.True(t, bytes.Equal(want.Data, got.Data), path)
	})
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		eachOldFrame(t, func(path string, f frame.Frame, want gosz.Array) {
			if !hasKernels(path) {
				return
			}
			src, result := gputest.Upload(t, device, f.Data), gputest.Alloc(t, device, codec.ResultSize)
			// A plan that follows the header decodes in its kernels, as a call that only queues work shows.
			plan, err := frame.NewPlan(device, f.Job)
			require.NoError(t, err, path)
			dst := gputest.Alloc(t, device, len(want.Data))
			require.NoError(t, plan.DecompressAsync(dst, src, result, gpu.Stream{}), path)
			status, err := plan.ReadResult(result, gpu.Stream{})
			require.NoError(t, err)
			require.NoError(t, status.Err(), path)
			assert.True(t, bytes.Equal(want.Data, gputest.Download(t, device, dst)), path)
			require.NoError(t, plan.Close())

			// So does a program that makes its plan as it always has, and gets the new default.
			delete(f.Job.Options, "later")
			plan, err = frame.NewPlan(device, f.Job)
			require.NoError(t, err, path)
			if !strings.Contains(f.Header.Codec, "+") {
				dst = gputest.Alloc(t, device, len(want.Data))
				require.NoError(t, plan.Decompress(dst, src, gpu.Stream{}), path)
				assert.True(t, bytes.Equal(want.Data, gputest.Download(t, device, dst)), path)
			}
			require.NoError(t, plan.Close())
		})
	})
}

func TestANewerFormatHasItsOwnError(t *testing.T) {
	const versionAt = 4
	a := lineOf(wave[float32](3000))
	data, err := gosz.CompressArray(nil, a, gosz.Abs(0.1))
	require.NoError(t, err)
	job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(0.1))
	require.NoError(t, err)
	encoded, err := frame.Encode(nil, job, a, frame.Extras{})
	require.NoError(t, err)
	for _, stored := range [][]byte{data, encoded} {
		stored[versionAt]++
		_, err = gosz.DecompressArray(stored)
		assert.ErrorIs(t, err, codec.ErrNewerFormat)
		assert.NotErrorIs(t, err, codec.ErrCorrupt)
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		plan := newPlan(t, device, a.Shape, gosz.Abs(1))
		err := plan.Decompress(gputest.Alloc(t, device, len(a.Data)), gputest.Upload(t, device, encoded), gpu.Stream{})
		assert.ErrorIs(t, err, codec.ErrNewerFormat)
	})
}

func TestEveryFlippedBitOfAFrameIsFound(t *testing.T) {
	a := lineOf(wave[float32](700))
	job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(0.1))
	require.NoError(t, err)
	data, err := frame.Encode(nil, job, a, frame.Extras{})
	require.NoError(t, err)
	for bit := range 8 * len(data) {
		damaged := bytes.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, err := gosz.DecompressArray(damaged)
		require.Error(t, err, "bit %d", bit)
	}
}

func TestAPlanCanGoWithoutTheChecksum(t *testing.T) {
	a := lineOf(wave[float32](30000))
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		for _, name := range []string{"cuszp", "cuszi"} {
			plan := newPlan(t, device, a.Shape, gosz.Abs(0.1), gosz.WithCodec(name), gosz.WithoutChecksum())
			array, buffer := gputest.Upload(t, device, a.Data), gputest.Alloc(t, device, plan.MaxFrameSize())
			size, err := plan.Compress(buffer, array, gpu.Stream{})
			require.NoError(t, err)
			f, err := frame.Parse(gputest.Download(t, device, buffer.Slice(0, size)))
			require.NoError(t, err)
			assert.False(t, f.Trailer.HasChecksum)
			assert.NoError(t, plan.Decompress(array, buffer, gpu.Stream{}))
		}
	})
}

// onlyFirst stores an array's first value alone, which is a sound codec for constant arrays only.
type onlyFirst struct {
	name      string
	unchecked bool
}

func (c onlyFirst) Info() codec.Info { return codec.Info{Name: c.name, Unchecked: c.unchecked} }

func (onlyFirst) Encode(dst []byte, src codec.Array, _ codec.Params) ([]byte, error) {
	return append(dst, src.Data[:src.Type.Size()]...), nil
}

func (onlyFirst) Decode(dst codec.Array, payload []byte, _ codec.Params) error {
	copy(dst.Data, bytes.Repeat(payload, dst.Shape.Len()))
	return nil
}

func TestAUsersCodecIsCheckedAsItCompresses(t *testing.T) {
	encode := func(c codec.Codec, values []float32) error {
		_, err := frame.EncodeBy(nil, c, lineOf(values), codec.Params{Bound: 0.27})
		return err
	}
	assert.NoError(t, encode(onlyFirst{name: "first"}, []float32{3, 3.25, 2.75}))
	assert.EqualError(t, encode(onlyFirst{name: "first"}, []float32{3, 100}),
		"codec first is faulty: value 1 decodes from 100 to 3, an error of 97 at the bound abs 0.27")
	assert.ErrorContains(t, encode(onlyFirst{name: "first"}, []float32{-999.1, -999}), "must keep their bits")
	assert.NoError(t, encode(onlyFirst{name: "first", unchecked: true}, []float32{3, 100}))
}

func TestAChecksumVouchesForAVeryHighRatio(t *testing.T) {
	a := lineOf(make([]float32, 17<<20))
	job := codec.Job{Codec: onlyFirst{"first", true}, Bound: codec.Abs(1)}
	for _, job.NoChecksum = range []bool{false, true} {
		data, err := frame.Encode(nil, job, a, frame.Extras{})
		require.NoError(t, err)
		_, err = container.OpenBytes(data)
		assert.Equal(t, job.NoChecksum, err != nil, err)
	}
}
