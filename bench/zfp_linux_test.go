package bench_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/analysis"
)

// A trip is a way in and a way out, between buffers that stay.
type trip [2]func()

// libzfp makes trips through the system's zfp library, so that neither files nor a program's start count against it.
func libzfp(b *testing.B) func(a, decoded codec.Array, bound float64) trip {
	library, err := purego.Dlopen("libzfp.so.1", purego.RTLD_NOW)
	if err != nil {
		b.Skip(err)
	}
	call := func(name string, args ...uintptr) uintptr {
		function, err := purego.Dlsym(library, name)
		require.NoError(b, err)
		result, _, _ := purego.SyscallN(function, args...)
		return result
	}
	var setAccuracy func(stream uintptr, tolerance float64) float64
	purego.RegisterLibFunc(&setAccuracy, library, "zfp_stream_set_accuracy")
	return func(a, decoded codec.Array, bound float64) trip {
		var pinner runtime.Pinner
		b.Cleanup(pinner.Unpin)
		address := func(data []byte) uintptr {
			pinner.Pin(&data[0])
			return uintptr(unsafe.Pointer(&data[0]))
		}
		buffer := make([]byte, 2*len(a.Data))
		stream := call("zfp_stream_open", call("stream_open", address(buffer), uintptr(len(buffer))))
		setAccuracy(stream, bound)
		direction := func(name string, a codec.Array) func() {
			args := []uintptr{address(a.Data), uintptr(2 + a.Type.Size()/4)}
			for _, extent := range slices.Backward(a.Shape) {
				args = append(args, uintptr(extent))
			}
			field := call(fmt.Sprintf("zfp_field_%dd", len(a.Shape)), args...)
			return func() {
				call("zfp_stream_rewind", stream)
				require.NotZero(b, call(name, stream, field))
			}
		}
		return trip{direction("zfp_compress", a), direction("zfp_decompress", decoded)}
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
	for _, name := range []string{"cuszp", "fzgpu", "cusz", "cuszplus", "cuszi", "sz"} {
		b.Run(name+"/one", func(b *testing.B) { report(b, 1, fields, ours(b, name)) })
		b.Run(name+"/two", func(b *testing.B) { report(b, 2, fields, ours(b, name)) })
		b.Run(name+"/tenfold", func(b *testing.B) { report(b, 1, tenfold(), ours(b, name)) })
	}
}
