package gosz_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// byLevel stores values exactly, from coarse to fine.
type byLevel struct{ previews *atomic.Int64 }

var levelled = byLevel{new(atomic.Int64)}

func init() { gosz.Register(levelled) }

func (byLevel) Info() codec.Info {
	return codec.Info{Name: "by-level", Summary: "for tests", Options: []codec.Option{codec.FoldOption(4)}}
}

// gridOf returns the indices of every step-th value along each axis.
func gridOf(shape codec.Shape, step int) (indices []int) {
	region := codec.Whole(shape)
	for axis := range region {
		region[axis].Step = step
	}
	for first, n := range region.Runs(shape) {
		for i := range n {
			indices = append(indices, first+i)
		}
	}
	return indices
}

// order returns the indices from coarse to fine.
func (byLevel) order(shape codec.Shape) (order []int) {
	isListed := make([]bool, shape.Len())
	for step := 8; step > 0; step /= 2 {
		for _, i := range gridOf(shape, step) {
			if !isListed[i] {
				order, isListed[i] = append(order, i), true
			}
		}
	}
	return order
}

func (c byLevel) Encode(dst []byte, src codec.Array, _ codec.Params) ([]byte, error) {
	size := src.Type.Size()
	for _, i := range c.order(src.Shape) {
		dst = append(dst, src.Data[i*size:][:size]...)
	}
	return dst, nil
}

func (c byLevel) Decode(dst codec.Array, payload []byte, _ codec.Params) error {
	return c.place(dst, dst.Shape, 1, payload)
}

func (byLevel) Spacing(shape codec.Shape, step int, _ codec.Params) []int {
	return slices.Repeat([]int{step}, len(shape))
}

func (byLevel) PreviewSize(t codec.Type, shape codec.Shape, step int, _ []byte, _ codec.Params) int {
	return len(gridOf(shape, step)) * t.Size()
}

func (c byLevel) Preview(dst codec.Array, shape codec.Shape, step int, payload []byte, _ codec.Params) error {
	c.previews.Add(1)
	return c.place(dst, shape, step, payload)
}

func (c byLevel) place(dst codec.Array, shape codec.Shape, step int, payload []byte) error {
	grid, size := gridOf(shape, step), dst.Type.Size()
	for k, i := range c.order(shape)[:len(grid)] {
		at, _ := slices.BinarySearch(grid, i)
		copy(dst.Data[at*size:][:size], payload[k*size:])
	}
	return nil
}

// previewed is an archive, and all of its values.
type previewed struct {
	*gosz.File
	source *countingReader
	data   []byte
	whole  gosz.Array
}

func newPreviewed(t *testing.T, a gosz.Array, bound gosz.Bound, opts ...gosz.Option) (p previewed) {
	t.Helper()
	var err error
	p.data, err = gosz.CompressArray(nil, a, bound, append(opts, gosz.WithDevice(gosz.CPU()))...)
	require.NoError(t, err)
	p.whole, err = gosz.DecompressArray(p.data, gosz.WithDevice(gosz.CPU()))
	require.NoError(t, err)
	p.source = &countingReader{Reader: bytes.NewReader(p.data)}
	p.File, err = gosz.Open(p.source, int64(len(p.data)))
	require.NoError(t, err)
	return p
}

// check holds a region to the values of a full read, and returns the share of the archive that it read.
func (p previewed) check(t *testing.T, text string) float64 {
	t.Helper()
	region, err := codec.ParseRegion(text, p.Shape)
	require.NoError(t, err)
	var want []byte
	for i := range p.Shape.Len() {
		isWanted, rest := true, i
		for axis, r := range slices.Backward(region) {
			k := rest % p.Shape[axis]
			isWanted = isWanted && r.Start <= k && k < r.End && (k-r.Start)%max(r.Step, 1) == 0
			rest /= p.Shape[axis]
		}
		if isWanted {
			want = append(want, p.whole.Data[i*p.Type.Size():][:p.Type.Size()]...)
		}
	}
	p.source.read.Store(0)
	got, err := p.ReadRegion(region)
	require.NoError(t, err, text)
	require.True(t, bytes.Equal(want, got.Data), text)
	return float64(p.source.read.Load()) / float64(len(p.data))
}

// noisy returns a field that compresses badly, so that its frames get guides, with special values among it.
func noisy(t codec.Type, shape gosz.Shape) gosz.Array {
	a, r := codec.NewArray(t, shape), rand.New(rand.NewPCG(3, 4))
	parts := a
	if t.IsComplex() {
		parts = codec.Array{Type: t.Wide(), Shape: gosz.Shape{2 * shape.Len()}, Data: a.Data}
	}
	for i := range parts.Shape.Len() {
		x := math.Round(16*(60+40*math.Sin(float64(i)/50)+8*r.NormFloat64())) / 16
		if r.IntN(200) == 0 {
			x = []float64{-999, 0, math.NaN()}[r.IntN(3)]
		}
		if t == codec.Int32 {
			x = float64(int32(r.IntN(4000)))
		}
		parts.Set(i, x)
	}
	return a
}

var previewers = []string{"by-level", "lpi"}

func TestPreviewsGiveTheValuesOfAFullRead(t *testing.T) {
	shape, regions := gosz.Shape{32, 40, 72}, []string{
		"::2,::2,::2", "::4,::4,::4", "::8,::8,::8", "8:30:16,4::12,8:64:4", "16,::4,2::2", "::4,::4,1::4", ":,::4,::4",
		"::4,::4,:", "24,32,8", "::3,::6,::2",
	}
	for _, name := range previewers {
		for _, c := range []struct {
			codec.Type
			gosz.Bound
			options []gosz.Option
		}{
			{codec.Float32, gosz.Abs(0.01), nil},
			{codec.Float64, gosz.Rel(1e-4), []gosz.Option{gosz.WithChunkSize(400 << 10)}},
			{codec.Float32, gosz.PwRel(1e-4), nil},
			{codec.Float32, gosz.Abs(0.01), []gosz.Option{gosz.WithValidRange(30, 90)}},
			{codec.Float32, gosz.Abs(0.01), []gosz.Option{gosz.WithZstd()}},
			{codec.Float32, gosz.Abs(0.01), []gosz.Option{gosz.WithOption("fold", "xz")}},
			{codec.Float32, gosz.Abs(0.01), []gosz.Option{gosz.WithOption("fold", "yz")}},
			{codec.Float32, gosz.Abs(0.01), []gosz.Option{gosz.WithOption("fold", "y")}},
			{codec.Int32, gosz.Abs(1), nil},
			{codec.Float16, gosz.Abs(0.1), nil},
			{codec.Complex64, gosz.Abs(0.01), nil},
		} {
			t.Run(fmt.Sprint(name, c.Type, c.Bound), func(t *testing.T) {
				options := append([]gosz.Option{gosz.WithCodec(name)}, c.options...)
				odd := newPreviewed(t, noisy(c.Type, gosz.Shape{13, 1, 21, 35}), c.Bound, options...)
				odd.check(t, "::4,:,::4,::4")
				odd.check(t, "::2,:,::8,2::2")
				even := newPreviewed(t, noisy(c.Type, shape), c.Bound, options...)
				for _, region := range regions {
					even.check(t, region)
				}
			})
		}
	}
}

func TestAPreviewReadsOnlyItsLevels(t *testing.T) {
	for _, name := range previewers {
		for _, bound := range []gosz.Bound{gosz.Abs(0.01), gosz.PwRel(1e-4)} {
			p := newPreviewed(t, noisy(codec.Float32, gosz.Shape{48, 64, 96}), bound,
				gosz.WithCodec(name+":fold=xyz"), gosz.WithChunkSize(600<<10))
			require.Equal(t, 2, p.Chunks())
			assert.Less(t, p.check(t, "::2,::2,::2"), 0.25, name)
			assert.Less(t, p.check(t, "::4,::4,::4"), 0.08, name)
			assert.Greater(t, p.check(t, "::4,::4,1::4"), 0.99, name)
		}
	}
	// A frame that is too small for a guide is read whole, but still not decoded whole.
	before := levelled.previews.Load()
	small := newPreviewed(t, noisy(codec.Float32, gosz.Shape{20, 30}), gosz.Abs(0.01), gosz.WithCodec("by-level"))
	small.check(t, "::4,::4")
	assert.Equal(t, before+1, levelled.previews.Load())
}

func TestAPreviewIsUnderChecksums(t *testing.T) {
	p := newPreviewed(t, noisy(codec.Float32, gosz.Shape{160, 160}), gosz.Abs(0.01),
		gosz.WithCodec("by-level:fold=xy"), gosz.WithFill(-5))
	region := gosz.Region{{End: 160, Step: 8}, {End: 160, Step: 8}}
	want, err := p.ReadRegion(region)
	require.NoError(t, err)
	var failures, passes int
	for at := range p.data {
		if at >= 300 && at < len(p.data)-100 && at%997 != 0 {
			continue
		}
		damaged := bytes.Clone(p.data)
		damaged[at] ^= 0x10
		_, err := gosz.DecompressArray(damaged)
		require.Error(t, err, at)
		f, err := gosz.Open(bytes.NewReader(damaged), int64(len(damaged)))
		if err != nil {
			continue
		}
		if got, err := f.ReadRegion(region); err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt, at)
			failures++
		} else {
			require.Equal(t, want, got, at)
			passes++
		}
	}
	assert.Greater(t, failures, 250)
	assert.Greater(t, passes, 90, "the finer levels are not read")
}
