package huffman_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/strips"
)

var plain = huffman.Model{Radius: symbols.Zero}

func tablesFor(t testing.TB, device *gpu.Device, m huffman.Model) *huffman.Tables {
	t.Helper()
	tables, err := m.OnDevice(device, 1)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tables.Close()) })
	return tables
}

// fitted counts only the first half of the values, so that some symbols have no code.
func fitted(m huffman.Model) stagetest.Stage {
	return func(t testing.TB, device *gpu.Device, values []uint32) (strips.Coder, *strips.DeviceCoder) {
		sample := values[:len(values)/2]
		var counts histogram.Counts
		require.NoError(t, counts.Add(sample))
		coder := huffman.NewCoder(new(m.Fit(&counts)))
		if device == nil {
			return coder, nil
		}
		var s gpu.Stream
		tables := tablesFor(t, device, m)
		require.NoError(t, histogram.AddOnDevice(device, tables.Counts(),
			gputest.Upload(t, device, raw.View[byte](sample)), s))
		require.NoError(t, errors.Join(tables.Fit(s), tables.LoadOwn(s)))
		kernels, err := tables.Kernels(len(values))
		require.NoError(t, err)
		return coder, kernels
	}
}

func TestAlone(t *testing.T) {
	t.Run("symbols", func(t *testing.T) { stagetest.Test(t, fitted(plain)) })
	t.Run("runs", func(t *testing.T) { stagetest.Test(t, fitted(huffman.Model{Radius: 20, Route: huffman.Runs})) })
}

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, fitted(plain)) }

func randomCounts(r *rand.Rand) (counts histogram.Counts) {
	share, spread := math.Pow(r.Float64(), 3), 21*r.Float64()
	for symbol := range counts {
		if r.Float64() < 2*share {
			counts[symbol] = uint32(math.Exp2(spread * r.Float64()))
		}
	}
	counts[1]++
	counts[2]++
	return counts
}

func fibonacciCounts() histogram.Counts {
	counts := histogram.Counts{500: 1, 501: 1}
	for symbol := 502; symbol < 545; symbol++ {
		counts[symbol] = counts[symbol-1] + counts[symbol-2]
	}
	return counts
}

// unlimited returns the bits of Huffman's own algorithm, and the depth of its tree.
func unlimited(counts *histogram.Counts) (bits uint64, depth int) {
	var nodes [][2]uint64 // weight and depth
	for _, n := range counts {
		if n > 0 {
			nodes = append(nodes, [2]uint64{uint64(n), 0})
		}
	}
	for len(nodes) > 1 {
		slices.SortFunc(nodes, func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) })
		nodes = append(nodes[2:], [2]uint64{nodes[0][0] + nodes[1][0], max(nodes[0][1], nodes[1][1]) + 1})
		bits += nodes[len(nodes)-1][0]
	}
	return bits, int(nodes[0][1])
}

func TestBooksAreCompleteAndOptimal(t *testing.T) {
	r, shallow := rand.New(rand.NewPCG(1, 2)), 0
	for trial := range 60 {
		counts := randomCounts(r)
		if trial == 0 {
			counts = fibonacciCounts()
		}
		book := huffman.NewBook(&counts)
		read, ok := huffman.ReadBook(book.Append(nil))
		require.True(t, ok)
		require.Equal(t, book, read)
		if bits, depth := unlimited(&counts); depth <= huffman.MaxLength {
			shallow++
			require.Equal(t, bits, book.Bits(&counts))
		} else {
			require.GreaterOrEqual(t, book.Bits(&counts), bits)
		}
	}
	assert.Greater(t, shallow, 10)
}

func TestDeviceBuildsTheSameBook(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		r := rand.New(rand.NewPCG(3, 4))
		all := []histogram.Counts{{}, {symbols.Zero: math.MaxUint32}, fibonacciCounts()}
		for range 21 {
			all = append(all, randomCounts(r))
		}
		for i, counts := range all {
			m := huffman.Model{Radius: []int{512, 512, 100, 1}[i%4], Route: huffman.Route(i % 3)}
			tables := tablesFor(t, device, m)
			require.NoError(t, device.Upload(tables.Counts(), raw.View[byte](counts[:]), gpu.Stream{}))
			require.NoError(t, tables.Fit(gpu.Stream{}))
			book, err := tables.Book(gpu.Stream{})
			require.NoError(t, err)
			require.Equal(t, m.Fit(&counts), book, "counts %d", i)
		}
	})
}

func TestDamagedBooks(t *testing.T) {
	good := &huffman.Book{511: 2, 512: 1, symbols.Outlier: 2}
	stored := good.Append(nil)
	damaged := map[string][]uint32{
		"empty": {}, "no codes": new(huffman.Book).Append(nil), "cut": stored[:len(stored)-1],
		"long":           append(good.Append(nil), 1),
		"too many codes": (&huffman.Book{1, 1, 1}).Append(nil), "too few codes": (&huffman.Book{1, 2}).Append(nil),
		"a long code": (&huffman.Book{1, 1, 13}).Append(nil),
	}
	for name, words := range damaged {
		_, ok := huffman.ReadBook(words)
		assert.False(t, ok, name)
	}
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		tables := tablesFor(t, device, plain)
		kernels, err := tables.Kernels(4)
		require.NoError(t, err)
		defer func() { require.NoError(t, kernels.Close()) }()
		stream := gputest.Upload(t, device, strips.Encode(nil, make([]uint32, 4), huffman.NewCoder(good)))
		decode := func(words []uint32) error {
			book := gputest.Upload(t, device, raw.View[byte](append([]uint32{uint32(len(words))}, words...)))
			require.NoError(t, tables.Load(book.Slice(4, book.Size), book.Ptr, gpu.Stream{}))
			return kernels.Decode(gputest.Alloc(t, device, 16), stream, gpu.Stream{})
		}
		for name, words := range damaged {
			require.NoError(t, decode(stored))
			assert.ErrorIs(t, decode(words), codec.ErrCorrupt, name)
		}
	})
}

func BenchmarkFit(b *testing.B) {
	var counts histogram.Counts
	require.NoError(b, counts.Add(stagetest.Typical(stagetest.HostLen)))
	stagetest.Time(b, "cpu", 0, func() error {
		plain.Fit(&counts)
		return nil
	})
	var s gpu.Stream
	device := gputest.Real(b)
	tables, sample := tablesFor(b, device, plain), gputest.Upload(b, device, raw.View[byte](stagetest.Typical(8192)))
	stagetest.Time(b, "gpu", 0, func() error {
		return errors.Join(histogram.AddOnDevice(device, tables.Counts(), sample, s), tables.Fit(s),
			device.Synchronize(s))
	})
}
