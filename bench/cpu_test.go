package bench_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/bench/internal/peers"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/store/analysis"
)

// A trip is a way in and a way out, between buffers that stay.
type trip [2]func()

// libzfp makes trips through the system's zfp library, so that neither files nor a program's start count against it.
func libzfp(b *testing.B) func(a, decoded codec.Array, bound float64) trip {
	zfp := peers.Known[slices.IndexFunc(peers.Known, func(p *peers.Peer) bool { return p.Name == "zfp" })]
	if err := zfp.Load(); err != nil {
		b.Skip(err)
	}
	return func(a, decoded codec.Array, bound float64) trip {
		z, err := zfp.Open(peers.Job{Context: context.Background(), Array: a, Decoded: decoded, Abs: bound, Threads: 1})
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, z.Close()) })
		return trip{func() {
			_, err := z.Compress()
			require.NoError(b, err)
		}, func() { require.NoError(b, z.Decompress()) }}
	}
}

func ours(b *testing.B, name string) func(a, decoded codec.Array, bound float64) trip {
	return func(a, decoded codec.Array, bound float64) trip {
		var stored []byte
		options := []gosz.Option{gosz.WithCodec(name), gosz.WithDevice(gosz.CPU())}
		return trip{func() {
			var err error
			stored, err = gosz.CompressArray(stored[:0], a, gosz.Abs(bound), options...)
			require.NoError(b, err)
		}, func() { require.NoError(b, gosz.DecompressInto(decoded.Data, stored, options...)) }}
	}
}

// cpuFields are the raw files in the folder GOSZ_BENCH_FIELDS, or else the built-in fields.
func cpuFields(b *testing.B) (fields []codec.Array) {
	paths, err := filepath.Glob(filepath.Join(os.Getenv("GOSZ_BENCH_FIELDS"), "*.f[36][24]"))
	require.NoError(b, err)
	for _, path := range paths {
		a, err := arrayio.Read(path, arrayio.Hint{})
		require.NoError(b, err)
		fields = append(fields, a)
	}
	for i := 0; len(paths) == 0 && i < 2; i++ {
		a, err := bench.Synthetic(false)[i].Load()
		require.NoError(b, err)
		fields = append(fields, a)
	}
	return fields
}

// report gives the geometric means of the fields' median speeds, at a bound of 1e-3 of the range.
func report(b *testing.B, cores int, fields []codec.Array, prepare func(a, decoded codec.Array, bound float64) trip) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	var trips []trip
	for _, a := range fields {
		bound := analysis.Of(a, codec.Job{Detect: true}).Resolve(gosz.Rel(1e-3))
		trips = append(trips, prepare(a, codec.NewArray(a.Type, a.Shape), bound))
	}
	times := make([][2][]time.Duration, len(fields))
	for b.Loop() {
		for i, both := range trips {
			for way, call := range both {
				start := time.Now()
				call()
				times[i][way] = append(times[i][way], time.Since(start))
			}
		}
	}
	for way, unit := range []string{"compress-MB/s", "decompress-MB/s"} {
		sum := 0.0
		for i, a := range fields {
			slices.Sort(times[i][way])
			sum += math.Log(float64(len(a.Data)) / times[i][way][len(times[i][way])/2].Seconds() / 1e6)
		}
		b.ReportMetric(math.Exp(sum/float64(len(fields))), unit)
	}
}

// BenchmarkCPU times whole archives beside zfp: on one core, on two, and on one with ten times the data.
func BenchmarkCPU(b *testing.B) {
	fields := cpuFields(b)
	tenfold := func() (all []codec.Array) {
		for _, a := range fields {
			shape := append(codec.Shape{10 * a.Shape[0]}, a.Shape[1:]...)
			all = append(all, codec.Array{Type: a.Type, Shape: shape, Data: slices.Repeat(a.Data, 10)})
		}
		return all
	}
	b.Run("zfp", func(b *testing.B) { report(b, 1, fields, libzfp(b)) })
	for _, name := range []string{"cuszp", "fzgpu", "cusz", "cuszplus", "cuszi", "sz", "lpc", "lpi"} {
		b.Run(name+"/one", func(b *testing.B) { report(b, 1, fields, ours(b, name)) })
		b.Run(name+"/two", func(b *testing.B) { report(b, 2, fields, ours(b, name)) })
		b.Run(name+"/tenfold", func(b *testing.B) { report(b, 1, tenfold(), ours(b, name)) })
	}
}
