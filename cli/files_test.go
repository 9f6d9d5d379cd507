package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/dev/realdata"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/netcdf"
)

func open(t *testing.T, path, variable string) (*arrayio.File, codec.Array) {
	t.Helper()
	f, err := arrayio.Open(path, arrayio.Hint{Variable: variable})
	if errors.Is(err, netcdf.ErrNoLibrary) {
		t.Skip(err)
	}
	require.NoError(t, err)
	a, err := f.ReadAll()
	require.NoError(t, errors.Join(err, f.Close()))
	return f, a
}

func TestPipes(t *testing.T) {
	a := setUp(t)
	numpy := append(arrayio.NumPyHeader(a.Type, a.Shape, false), a.Data...)
	data := pipe(t, "compress - --shape 40,50 --type f32 --abs 0.01 --chunk-size 4KiB", a.Data)
	assert.Equal(t, data, pipe(t, "compress - --abs 0.01 --chunk-size 4k -o -", numpy))
	back := codec.Array{Type: a.Type, Data: pipe(t, "decompress -", data)}
	assert.NoError(t, codectest.CheckValues(a, back, 0.01, nil))
	assert.Contains(t, string(pipe(t, "info -", data)), "in 3 chunk(s)")
	assert.Contains(t, string(pipe(t, "verify "+field+" -", data)), "violations     0")

	for command, c := range map[string]struct {
		input []byte
		cause string
	}{
		"compress - --rel 0.01 -o x":                   {numpy, "is a pipe, and rel 0.01: the bound depends on"},
		"compress - --abs 1 -o x":                      {a.Data, "give --shape and --type"},
		"compress - --abs 2 -o x":                      {numpy[:1000], "the input ends after 872 bytes"},
		"compress - --abs 1 --shape 9 --type f32 -o x": {a.Data, "more than the 36 bytes"},
		"decompress - -o x":                            {data[:len(data)-1], "truncated"},
		"decompress - --region 1 -o x":                 {data, "needs the archive's index"},
	} {
		var stderr strings.Builder
		assert.Equal(t, 1, run(t.Context(), strings.Fields(command), bytes.NewReader(c.input), io.Discard, &stderr))
		assert.Contains(t, stderr.String(), c.cause)
		assert.NoFileExists(t, "x")
	}
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	setUp(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, interrupted, run(ctx, []string{"compress", field, "--abs", "1"}, nil, io.Discard, io.Discard))
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{field}, files)
}

func TestOrdersAndRegions(t *testing.T) {
	t.Chdir(t.TempDir())
	values := make([]float64, 20*30*4*5)
	for i := range values {
		values[i] = float64(i)
	}
	a := codec.ArrayOf(values, codec.Shape{20, 30, 4, 5})
	fortran := codec.NewArray(a.Type, axes.Reversed(a.Shape))
	axes.Transpose(fortran.Data, a.Data, a.Shape, a.Type.Size())
	require.Equal(t, []float64{0, 600, 20, 1},
		[]float64{fortran.At(0), fortran.At(1), fortran.At(20), fortran.At(2400)})
	for name, stored := range map[string]codec.Array{"c": a, "f": fortran} {
		header := arrayio.NumPyHeader(a.Type, stored.Shape, name == "f")
		require.NoError(t, os.WriteFile(name+".dat", append(header, stored.Data...), 0o600))
		report := succeed(t, "compress "+name+".dat --abs 0.5 -c cuszp --chunk-size 8KiB -o "+name)
		assert.Contains(t, report, "20x30x4x5 f64")
		succeed(t, "decompress "+name+" -o "+name+".NPY")
		assert.Equal(t, read(t, name+".dat"), read(t, name+".NPY"))
		succeed(t, "decompress "+name+" --memory 100KiB -o "+name+".f64")
		assert.Equal(t, a.Data, read(t, name+".f64"), "raw values are in C order")
		part := succeed(t, "decompress "+name+" --region 2:4,5,:2,-1 -o -")
		assert.Equal(t, codec.ArrayOf([]float64{1304, 1309, 1904, 1909}, nil).Data, []byte(part))
		fail(t, "decompress "+name+" --region 2:4", "name its file with -o")
		fail(t, "decompress "+name+" --region 2:40 -o x", "does not lie within axis 0")
		fail(t, "decompress "+name+" -o x.f32", "stands for f32")
	}
	fail(t, "verify c.dat f", "Fortran order")
	fail(t, "compress c.dat --abs 1 --shape 600x20", "contradicts")
}

func TestMoreBounds(t *testing.T) {
	setUp(t)
	for flags, fact := range map[string]string{
		"--pwrel 0.01": "0.01 of each value",
		"--psnr 60":    "a PSNR of 60 dB or more",
		"--abs 0.1 --exact-zeros -c lorenzo+rle+huffman": "with exact zeros",
	} {
		assert.Contains(t, succeed(t, "compress "+field+" -f "+flags), fact)
		assert.Contains(t, succeed(t, "verify "+field+" "+field+".gosz"), "violations     0")
	}
}

func TestAReversedShapeIsPointedOut(t *testing.T) {
	t.Chdir(t.TempDir())
	values := make([]float32, 12*50*90)
	for i := range values {
		values[i] = float32(math.Sin(float64(i%90)/5+float64(i/4500)/9) * math.Cos(float64(i/90%50)/7))
	}
	require.NoError(t, os.WriteFile("t.f32", codec.ArrayOf(values, nil).Data, 0o600))
	assert.Contains(t, notes(t, "compress t.f32 --rel 1e-3 --shape 90x50x12"), "the reversed shape, 12x50x90,")
	assert.Empty(t, notes(t, "compress t.f32 --rel 1e-3 --shape 12x50x90 -f"))
}

func TestNetCDFFromAnArrayWithNoNames(t *testing.T) {
	a := setUp(t)
	succeed(t, "compress "+field+" -c zstd -o a")
	var stderr strings.Builder
	run(t.Context(), strings.Fields("decompress a -o a.nc"), nil, io.Discard, &stderr)
	if strings.Contains(stderr.String(), "need libnetcdf") {
		t.Skip(stderr.String())
	}
	f, back := open(t, "a.nc", "data")
	assert.Equal(t, a, back)
	assert.Equal(t, "dim_0, dim_1", f.Metadata["dimensions"])
	assert.Contains(t, notes(t, "compress a.nc --abs 0.01 --chunk-size 4KiB"), "took only variable data")
	succeed(t, "verify a.nc a.nc.gosz")
	fail(t, "compress a.nc --abs 1 --var t -o x", `has no variable "t": it has data (40x50 f`)
	fail(t, "compress https://example.invalid/a.nc --abs 1 -o x", "no such file")
}

// TestSampleFiles reads one array as NumPy, h5py and netCDF4 save it, from the folder "formats" below GOSZ_TEST_DATA.
func TestSampleFiles(t *testing.T) {
	folder := realdata.Glob(t, "formats")[0]
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink(folder, "in"))
	_, expected := open(t, "in/expected_6x31x45.f32", "")
	assert.Contains(t, succeed(t, "compress in/int16.npy -o int16.gosz"), " i16")
	for _, name := range []string{"scalar.npy", "empty.npy"} {
		succeed(t, "compress in/"+name+" --rel 0.1 -o "+name+".gosz")
		succeed(t, "decompress "+name+".gosz")
		_, want := open(t, "in/"+name, "")
		_, got := open(t, name, "")
		assert.Equal(t, want, got)
	}
	for _, name := range []string{
		"c-order.npy", "fortran-order.npy", "big-endian.npy", "version2.npy", "f64.npy",
		"offset64.nc", "classic-fill.nc", "nc4-fill.nc", "nc4-packed.nc",
		"contiguous.h5", "chunked-gzip.h5", "nested-latest.h5",
	} {
		variable, output := "", "out.nc"
		if name == "nested-latest.h5" {
			fail(t, "compress in/"+name+" --abs 1 -o x", "fields/air/t64 (6x31x45 float64)")
			variable = "fields/air/t"
		}
		original, _ := open(t, "in/"+name, variable)
		if original.Format == arrayio.NumPy {
			output = "out.bin"
		}
		succeed(t, "compress in/"+name+" --abs 0.05 --chunk-size 4KiB -f -o a --var="+variable)
		succeed(t, "verify in/"+name+" a")
		succeed(t, "decompress a -f -o "+output)
		decoded, masked := codec.Array{Type: original.Type, Data: read(t, output)}, 0
		if output == "out.nc" {
			var restored *arrayio.File
			restored, decoded = open(t, output, variable)
			assert.Equal(t, original.Metadata["dimensions"], restored.Metadata["dimensions"], name)
		}
		for i := range expected.Shape.Len() {
			if x := decoded.At(i); x != x || x == -9999 {
				masked++
			} else {
				require.InDelta(t, expected.At(i), x, 0.0551, "%s, value %d", name, i)
			}
		}
		want := map[string]int{"classic-fill.nc": 1080, "nc4-fill.nc": 1080, "nc4-packed.nc": 1080}
		assert.Equal(t, want[name], masked, name)
	}
	for _, name := range []string{"classic-fill.nc", "offset64.nc", "nc4-fill.nc", "c-order.npy"} {
		whole := read(t, "in/"+name)
		require.NoError(t, os.WriteFile("cut", whole[:len(whole)-8], 0o600))
		fail(t, "compress cut --abs 1", "cut ")
	}
}
