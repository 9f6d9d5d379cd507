package codectest

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/store/analysis"
)

type device struct {
	Suite
	gpu *gpu.Device
}

func (d device) job(a codec.Array, bound codec.Bound, fills []float64) codec.Job {
	return codec.Job{Codec: d.Codec, Options: d.Options, Type: a.Type, Shape: a.Shape, Bound: bound, Fills: fills}
}

// call runs f on device copies of two buffers, and copies the first back. Each copy lies between margins that must
// not change. Their width depends on the buffers, so that some calls meet aligned addresses and others do not.
func (d device) call(job codec.Job, dst, src []byte, f func(p *frame.Plan, dst, src gpu.Buffer) error) (err error) {
	plan, err := frame.NewPlan(d.gpu, job)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plan.Close()) }()
	width := 16
	if (job.Shape.Len()/4+len(job.Fills))%3 == 1 {
		width += max(job.Type.Size(), 4) // A frame starts at a multiple of four.
	}
	margin := bytes.Repeat([]byte{dirt}, width)
	// The source ends with its allocation, so that the simulator and the sanitizer see a read past it.
	images := [2][]byte{slices.Concat(margin, dst, margin), slices.Concat(margin, src)}
	var buffers [2]gpu.Buffer
	for i, image := range images {
		if buffers[i], err = d.gpu.AllocWith(image, len(image)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, d.gpu.Free(buffers[i])) }()
	}
	errCall := f(plan, buffers[0].Slice(width, width+len(dst)), buffers[1].Slice(width, width+len(src)))
	for i, image := range images {
		if err := d.gpu.Download(image, buffers[i], gpu.Stream{}); err != nil {
			return err
		}
	}
	copy(dst, images[0][width:])
	if !bytes.Equal(images[0], slices.Concat(margin, dst, margin)) ||
		!bytes.Equal(images[1], slices.Concat(margin, src)) {
		return errors.New("the call wrote outside its output")
	}
	return errCall
}

func (d device) compress(job codec.Job, src codec.Array, capacity int) (data []byte, size int, err error) {
	data = bytes.Repeat([]byte{dirt}, capacity)
	err = d.call(job, data, src.Data, func(p *frame.Plan, dst, src gpu.Buffer) (err error) {
		size, err = p.Compress(dst, src, gpu.Stream{})
		return err
	})
	return data[:min(size, capacity)], size, err
}

func (d device) encode(src codec.Array, p codec.Params) ([]byte, error) {
	frame, _, err := d.compress(d.job(src, codec.Abs(p.Bound), p.Fills), src, codec.MaxFrameSize(src.Type, src.Shape))
	return frame, err
}

func (d device) decode(dst codec.Array, data []byte) error {
	return d.call(d.job(dst, codec.Abs(1), nil), dst.Data, data, func(p *frame.Plan, dst, src gpu.Buffer) error {
		return p.Decompress(dst, src, gpu.Stream{})
	})
}

// checkRelative leaves the range and the fill values to the device to find.
func (d device) checkRelative(t *testing.T) {
	for i, in := range append(specialValues(), randomInputs(6)...) {
		t.Run(in.name, func(t *testing.T) {
			bound := codec.Rel(1e-3)
			job := d.job(in.array, bound, in.fills[:len(in.fills)/2])
			job.Detect = i%4 != 0
			tally := analysis.NewTally(job)
			tally.Add(in.array)
			found := tally.Report()
			want, err := host{d.Suite}.encode(in.array, codec.Params{Bound: found.Resolve(bound), Fills: found.Fills})
			require.NoError(t, err)
			got, _, err := d.compress(job, in.array, len(want))
			require.NoError(t, err)
			requireSameBytes(t, want, got, "the device's frame is not the CPU's")
		})
	}
}

func (d device) checkShortBuffer(t *testing.T) {
	in := damageInputs()[2]
	want, err := host{d.Suite}.encode(in.array, in.params())
	require.NoError(t, err)
	for _, capacity := range []int{0, 20, 100, len(want) / 2, len(want) - 1} {
		_, size, err := d.compress(d.job(in.array, codec.Abs(in.bound), nil), in.array, capacity)
		require.ErrorIs(t, err, codec.ErrShortBuffer, "with %d bytes", capacity)
		require.Equal(t, len(want), size, "with %d bytes", capacity)
	}
}

// checkReuse queues calls on one plan, with arrays that differ and on two streams, and waits only at the end.
func (d device) checkReuse(t *testing.T) {
	shape := codec.Shape{12, 40, 70}
	sources := []source{
		smooth(shape, 0.01), anyBits, constant(3), sprinkled(constant(0), 0.01, noise), smooth(shape, 0),
	}
	plan, err := frame.NewPlan(d.gpu, d.job(codec.Array{Type: codec.Float32, Shape: shape}, codec.Abs(1e-3), nil))
	require.NoError(t, err)
	defer func() { require.NoError(t, plan.Close()) }()
	other, err := d.gpu.NewStream()
	require.NoError(t, err)
	defer func() { require.NoError(t, d.gpu.DestroyStream(other)) }()

	type trip struct {
		array                    codec.Array
		src, frame, dst, results gpu.Buffer
		stream                   gpu.Stream
	}
	trips := make([]trip, len(sources))
	for i, value := range sources {
		a := generate(codec.Float32, shape, 1, value)
		trips[i] = trip{
			a, gputest.Upload(t, d.gpu, a.Data), gputest.Alloc(t, d.gpu, plan.MaxFrameSize()),
			gputest.Alloc(t, d.gpu, len(a.Data)), gputest.Alloc(t, d.gpu, 2*codec.ResultSize),
			[]gpu.Stream{{}, other}[i%2],
		}
	}
	held := d.gpu.Allocated()
	for _, x := range trips {
		require.NoError(t, plan.CompressAsync(x.frame, x.src, x.results, x.stream))
		require.NoError(t, plan.DecompressAsync(x.dst, x.frame, x.results.Slice(codec.ResultSize, x.results.Size),
			x.stream))
	}
	require.Equal(t, held, d.gpu.Allocated(), "a call allocated device memory")
	for _, x := range trips {
		want, decoded := d.roundTrip(t, host{d.Suite}, input{array: x.array, bound: 1e-3})
		compressed, err := plan.ReadResult(x.results, x.stream)
		require.NoError(t, err)
		require.Equal(t, codec.Result{Size: uint64(len(want))}, compressed)
		decompressed, err := plan.ReadResult(x.results.Slice(codec.ResultSize, x.results.Size), x.stream)
		require.NoError(t, err)
		require.NoError(t, decompressed.Err())
		requireSameBytes(t, want, gputest.Download(t, d.gpu, x.frame.Slice(0, len(want))),
			"the device's frame is not the CPU's")
		requireSameBytes(t, decoded.Data, gputest.Download(t, d.gpu, x.dst), "the device's values are not the CPU's")
	}
}

// checkHuge compresses more than 2^32 values into more than 2^32 bytes. The array repeats a slab of noise.
func (d device) checkHuge(t *testing.T) {
	const slabs, bound = 260, 1e-3
	slabShape := codec.Shape{4, 2052, 2044}
	shape := codec.Shape{slabs * slabShape[0], slabShape[1], slabShape[2]}
	if testing.Short() || d.gpu.Info().Memory < 64<<30 {
		t.Skip("it needs a GPU with 64 GiB, and is not short")
	}
	require.Greater(t, shape.Len(), math.MaxUint32)
	slab := generate(codec.Float32, slabShape, 1, noise)
	size := len(slab.Data)
	plan, err := frame.NewPlan(d.gpu, d.job(codec.Array{Type: slab.Type, Shape: shape}, codec.Abs(bound), nil))
	require.NoError(t, err)
	defer func() { require.NoError(t, plan.Close()) }()
	array, data := gputest.Alloc(t, d.gpu, plan.ArraySize()), gputest.Alloc(t, d.gpu, plan.MaxFrameSize())
	// Each slab starts with its own number.
	for i := range slabs {
		codec.Values[float32](slab)[0] = float32(i)
		require.NoError(t, d.gpu.Upload(array.Slice(i*size, array.Size), slab.Data, gpu.Stream{}))
	}
	frameSize, err := plan.Compress(data, array, gpu.Stream{})
	require.NoError(t, err)
	require.NoError(t, d.gpu.Fill(array, dirt, gpu.Stream{}))
	require.NoError(t, plan.Decompress(array, data.Slice(0, frameSize), gpu.Stream{}))
	for _, i := range []int{0, slabs / 2, slabs - 4, slabs - 1} {
		codec.Values[float32](slab)[0] = float32(i)
		decoded := codec.Array{
			Type: slab.Type, Shape: slabShape, Data: gputest.Download(t, d.gpu, array.Slice(i*size, (i+1)*size)),
		}
		require.NoError(t, CheckValues(slab, decoded, bound, nil), "slab %d", i)
	}
}
