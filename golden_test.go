package gosz_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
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
)

// The files in these folders were written by a release, and are never changed or removed.
// Each name ends with the start of the SHA-256 of the values that it decodes to.
var goldenFolders = []string{"testdata/format1", "testdata/format2"}

var (
	addGolden = flag.Bool("add-golden", false, "rewrite the table of what the encoders write")
	newFolder = flag.String("write-golden", "",
		"write a golden archive of each case into this `folder`, for a release")
	writtenSum = filepath.Join("testdata", "written.sha256")
)

// goldenField is made with integers alone, so it is the same on every processor.
func goldenField[T gosz.Float](shape gosz.Shape) gosz.Array {
	r, values := rand.New(rand.NewPCG(1, 2)), make([]T, shape.Len())
	arch := func(i, period int) int { return i % period * (period - i%period) * (i/period%2*2 - 1) }
	nx, ny := shape[len(shape)-1], append(gosz.Shape{1}, shape...)[len(shape)-1]
	for i := range values {
		x, y, z := i%nx, i/nx%ny, i/nx/ny
		values[i] = T(4*arch(x, 47)+arch(y+z, 31)*(5+x%64/16)+r.IntN(8)) / 1024
		if i/29%41 == 40 {
			values[i] = []T{T(math.Float32frombits(0x7fc00000)), -999, 0}[i/29/41%3]
		}
	}
	values[3], values[len(values)/2], values[len(values)-2] = T(math.Inf(1)), 40, 1e-40
	return codec.ArrayOf(values, shape)
}

// goldenCases makes an archive of every codec, mode and type, and of every option, chain and layout.
func goldenCases() map[string]func(on gosz.Option) ([]byte, error) {
	cases := map[string]func(gosz.Option) ([]byte, error){}
	add := func(label, spec string, wide bool, shape gosz.Shape, bound gosz.Bound, options ...gosz.Option) {
		a := goldenField[float32](shape)
		if wide {
			a = goldenField[float64](shape)
		}
		name := fmt.Sprintf("%s%s_%v_%v_%v", strings.NewReplacer(":", "-", "=", "-").Replace(spec), label, bound.Mode,
			a.Type, shape)
		cases[name] = func(on gosz.Option) ([]byte, error) {
			return gosz.CompressArray(nil, a, bound, append(options, on, gosz.WithCodec(spec), gosz.WithFill(-999))...)
		}
	}
	shapes, turn := []gosz.Shape{{2500}, {45, 70}, {9, 17, 21}}, 0
	for _, name := range strings.Fields("cuszp fzgpu cusz cuszplus cuszi sz auto zstd s2 lpc lpi") {
		for _, bound := range []gosz.Bound{gosz.Abs(0.01), gosz.Rel(1e-3), gosz.PwRel(0.05), gosz.PSNR(60)} {
			for _, wide := range []bool{false, true} {
				add("", name, wide, shapes[turn%3], bound)
				turn++
			}
		}
	}
	for _, spec := range []string{
		"cuszp:mode=fixed", "cuszp:mode=plain", "cuszp:mode=outlier", "fzgpu:axes=all", "cusz:radius=3",
		"cuszplus:route=rle", "cuszi:zero-runs=false",
		"sz:predictor=lorenzo", "sz:predictor=regression", "sz:predictor=spline:lossless=deflate",
		"none+bitpack", "lorenzo+bitpack:second-order=true", "lorenzo+huffman", "lorenzo+rle+huffman",
		"lorenzo+bitshuffle+zeros", "spline+rle+huffman",
		"lorenzo+rle+deflate", "lorenzo+radius+zstd", "lorenzo+bitshuffle+s2", "lorenzo+zeros+zstd",
		"cuszp:fold=y", "lpc:coder=ans", "lpi:coder=ans", "cuszi:coder=bitpack", "lpi:axes=planes",
		"lorenzo+ans", "spline+ans", "causal+bitpack", "multilevel+huffman",
	} {
		for i, shape := range shapes {
			add("", spec, i == 1, shape, gosz.Abs(0.01))
		}
	}
	for i, name := range []string{"cuszp", "cuszplus", "cuszi"} {
		for _, shape := range []gosz.Shape{{20000}, {70, 260}, {2, 17, 35, 70}} {
			add("-tiles", name, i%2 == 1, shape, gosz.Abs(0.2))
		}
		add("-far", name, true, shapes[0], gosz.Abs(1e-11))
	}
	add("-chunks", "cuszp", false, gosz.Shape{2, 3, 1500}, gosz.Rel(1e-2), gosz.WithChunkSize(4096), gosz.WithZstd(),
		gosz.WithFortranOrder(),
		gosz.WithExactZeros(), gosz.WithMetadata(map[string]string{"units": "K"}))
	for _, name := range []string{"lpc:coder=ans", "lpi:coder=ans"} {
		add("-far", name, true, shapes[1], gosz.Abs(1e-11))
		add("-tiles", name, false, gosz.Shape{5, 6, 17, 35}, gosz.Abs(0.2))
	}
	for _, shape := range []gosz.Shape{{9000, 3}, {9, 17, 36, 3}} {
		add("", "cuszp:fold=yzt:components=3", false, shape, gosz.Abs(0.2))
	}
	add("-valid", "cuszp", false, shapes[1], gosz.Abs(0.01), gosz.WithValidRange(-2, 2))
	add("-split", "cuszp", false, shapes[2], gosz.Abs(0.01), gosz.WithChunkSize(4096))
	add("-budget", "cuszp", false, shapes[1], gosz.Ratio(5))
	for i, name := range []string{"cuszp", "lpc", "lpi"} {
		add("-mean", name, i == 1, shapes[1], gosz.Abs(0.7), gosz.WithKeptMean())
		add("-signs", name, i == 0, shapes[2], gosz.Abs(0.7), gosz.WithKeptMean(), gosz.WithKeptSigns())
		add("-floor", name, i == 2, shapes[1], gosz.PwRel(0.05).WithFloor(0.01))
		add("-levels", name, false, shapes[2], gosz.Rel(1e-2).ByLevel(2))
	}
	for _, name := range []string{"lpc", "lpi"} {
		add("-streams", name, false, gosz.Shape{129, 128, 128}, gosz.Abs(0.5))
	}
	add("-shift", "lpi", false, gosz.Shape{520, 510}, gosz.Abs(0.7), gosz.WithKeptMean())
	addGoldenTypes(cases)
	cases["palette_f32_45x70"] = func(on gosz.Option) ([]byte, error) {
		a := goldenField[float32](shapes[1])
		for i := range a.Shape.Len() {
			if x := a.At(i); math.Abs(x) < 6 {
				a.Set(i, math.Round(10*x)/10)
			}
		}
		return gosz.CompressArray(nil, a, gosz.Bound{}, on, gosz.WithCodec("palette"))
	}
	cases["cuszp-series_abs_f32_45x70"] = func(on gosz.Option) ([]byte, error) {
		var out bytes.Buffer
		series, err := gosz.NewSeries(&out, codec.Float32, gosz.Shape{70}, gosz.Abs(0.01), on, gosz.WithChunkSize(4096))
		if err != nil {
			return nil, err
		}
		_, err = series.Write(goldenField[float32](shapes[1]).Data)
		err = errors.Join(err, series.Close())
		return out.Bytes(), err
	}
	return cases
}

// addGoldenTypes adds each type that goes to a codec as floats.
func addGoldenTypes(cases map[string]func(gosz.Option) ([]byte, error)) {
	shape, floats := gosz.Shape{45, 70}, goldenField[float32](gosz.Shape{90, 70})
	for _, t := range codec.Types() {
		a, bounds := codec.NewArray(t, shape), []gosz.Bound{gosz.Abs(0.05), gosz.PwRel(0.05)}
		switch {
		case t == t.Wide():
			continue
		case t.IsComplex():
			parts := codec.Array{Type: t.Wide(), Shape: floats.Shape, Data: a.Data}
			for i := range floats.Shape.Len() {
				parts.Set(i, floats.At(i))
			}
		case t.IsInteger():
			bounds = []gosz.Bound{{}, gosz.Rel(0.02)}
			for i := range shape.Len() {
				if x := floats.At(i); math.Abs(x) < 6 {
					a.Set(i, math.Floor(8*x)+64)
				}
			}
		default:
			for i := range shape.Len() {
				a.Set(i, floats.At(i))
			}
		}
		for i, bound := range bounds {
			for _, name := range []string{"cuszp", "cuszi"} {
				cases[fmt.Sprintf("%s-type%d_%v_%v", name, i, t, shape)] = func(on gosz.Option) ([]byte, error) {
					return gosz.CompressArray(nil, a, bound, on, gosz.WithCodec(name))
				}
			}
		}
	}
}

func digestOf(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

func TestGoldenArchivesDecodeToTheSameBits(t *testing.T) {
	var paths []string
	for _, folder := range goldenFolders {
		found, err := filepath.Glob(filepath.Join(folder, "*.gosz"))
		require.NoError(t, err)
		require.NotEmpty(t, found, folder)
		paths = append(paths, found...)
	}
	decode := func(t *testing.T, on gosz.Device, all bool) {
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			if all || hasKernels(path) {
				a, err := gosz.DecompressArray(data, gosz.WithDevice(on))
				require.NoError(t, err, path)
				assert.Contains(t, path, "."+digestOf(a.Data)+".")
			}
		}
	}
	decode(t, gosz.CPU(), true)
	gputest.Each(t, func(t *testing.T, device *gpu.Device) { decode(t, gosz.On(device), false) })
}

func hasKernels(path string) bool {
	return !slices.ContainsFunc([]string{"sz", "zstd", "s2", "palette"}, func(name string) bool {
		return strings.HasPrefix(filepath.Base(path), name)
	})
}

// One table pins what the encoders write, on every processor. An encoder may change, and -add-golden then rewrites the
// table. S2 is left out: its library finds other matches in assembly than in plain Go.
func TestGoldenInputsGiveTheSameBytesEverywhere(t *testing.T) {
	cases, table := goldenCases(), ""
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		if strings.Contains(name, "s2_") {
			continue
		}
		data, err := cases[name](gosz.WithDevice(gosz.CPU()))
		require.NoError(t, err, name)
		table += digestOf(data) + " " + name + "\n"
	}
	if *addGolden {
		require.NoError(t, os.WriteFile(writtenSum, []byte(table), 0o666))
	}
	want, err := os.ReadFile(writtenSum)
	require.NoError(t, err)
	assert.Equal(t, string(want), table)
}

func TestWriteGoldenArchives(t *testing.T) {
	if *newFolder == "" {
		t.Skip("it is for the release of a new format: give -write-golden")
	}
	require.NoError(t, os.Mkdir(*newFolder, 0o777))
	for name, write := range goldenCases() {
		data, err := write(gosz.WithDevice(gosz.CPU()))
		require.NoError(t, err, name)
		a, err := gosz.DecompressArray(data)
		require.NoError(t, err, name)
		require.NoError(t, os.WriteFile(filepath.Join(*newFolder, name+"."+digestOf(a.Data)+".gosz"), data, 0o666))
	}
}
