package filter_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/dev/realdata"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/filter"
	"github.com/gosz/gosz/internal/store/analysis"
)

// A chunked is a field as HDF5 would hand it to the filter.
type chunked struct {
	list           []uint32
	chunks, stored [][]byte
	size           int
}

// smallChunk halves a shape's axes in turn, as h5py does for chunks=True, until it has about 20 KB.
func smallChunk(a codec.Array) codec.Shape {
	chunk := slices.Clone(a.Shape)
	for axis := 0; chunk.Len()*a.Type.Size() > 26_000; axis = (axis + 1) % len(chunk) {
		chunk[axis] = (chunk[axis] + 1) / 2
	}
	return chunk
}

// cutUp pads the chunks that pass the array's edge with zeros.
func cutUp(a codec.Array, chunk codec.Shape) (chunks [][]byte) {
	size, count := a.Type.Size(), 1
	for axis, extent := range a.Shape {
		count *= (extent + chunk[axis] - 1) / chunk[axis]
	}
	for range count {
		chunks = append(chunks, make([]byte, chunk.Len()*size))
	}
	for index := range a.Shape.Len() {
		var number, place int
		for axis, stride := 0, a.Shape.Len(); axis < len(chunk); axis++ {
			stride /= a.Shape[axis]
			at := index / stride % a.Shape[axis]
			number = number*((a.Shape[axis]+chunk[axis]-1)/chunk[axis]) + at/chunk[axis]
			place = place*chunk[axis] + at%chunk[axis]
		}
		copy(chunks[number][place*size:], a.Data[index*size:][:size])
	}
	return chunks
}

func realChunks(b *testing.B) (fields []chunked) {
	for _, path := range realdata.Glob(b, "[rw][ei]*/*.f[36][24]") {
		a, err := arrayio.Read(path, arrayio.Hint{})
		require.NoError(b, err)
		bound := analysis.Of(a, codec.Job{Detect: true}).Resolve(gosz.Rel(1e-3))
		asked, err := filter.Settings{Codec: "lpc", Bound: codec.Abs(bound)}.Request()
		require.NoError(b, err)
		f := chunked{chunks: cutUp(a, smallChunk(a)), size: len(a.Data)}
		f.list, err = filter.Complete(asked, filter.Dataset{Type: a.Type, Chunk: smallChunk(a)})
		require.NoError(b, err)
		for _, chunk := range f.chunks {
			stored, err := filter.Encode(f.list, chunk)
			require.NoError(b, err)
			f.stored = append(f.stored, stored)
		}
		fields = append(fields, f)
	}
	return fields
}

// reportSpeed gives the geometric means of the fields' best speeds, and of their ratios.
func reportSpeed(b *testing.B, fields []chunked, call func(f *chunked, chunk int) error) {
	best := slices.Repeat([]time.Duration{time.Hour}, len(fields))
	for b.Loop() {
		for i := range fields {
			start := time.Now()
			for chunk := range fields[i].chunks {
				if err := call(&fields[i], chunk); err != nil {
					b.Fatal(err)
				}
			}
			best[i] = min(best[i], time.Since(start))
		}
	}
	var speeds, ratios float64
	for i, f := range fields {
		speeds += math.Log(float64(f.size) / best[i].Seconds() / 1e6)
		ratios += math.Log(float64(f.size) / float64(len(slices.Concat(f.stored...))))
	}
	b.ReportMetric(math.Exp(speeds/float64(len(fields))), "MB/s")
	b.ReportMetric(math.Exp(ratios/float64(len(fields))), "ratio")
}

// BenchmarkSmallChunks times the filter without HDF5, on the real fields at 1e-3 of their ranges.
func BenchmarkSmallChunks(b *testing.B) {
	fields := realChunks(b)
	b.Run("write", func(b *testing.B) {
		reportSpeed(b, fields, func(f *chunked, chunk int) error {
			_, err := filter.Encode(f.list, f.chunks[chunk])
			return err
		})
	})
	b.Run("read", func(b *testing.B) {
		room := make([]byte, 1<<15)
		reportSpeed(b, fields, func(f *chunked, chunk int) error {
			_, err := filter.Decode(f.list, f.stored[chunk], func(size int) []byte { return room[:size] })
			return err
		})
	})
}
