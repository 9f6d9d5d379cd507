package arrayio

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/dev/realdata"
)

// sniff reads bytes as a file and as a pipe, and checks that both name the cause, or that both give the bytes.
func sniff(t *testing.T, name string, data []byte, elements codec.Type, cause string) {
	t.Helper()
	hint := Hint{Type: elements, Shape: codec.Shape{len(data) / elements.Size()}}
	path := filepath.Join(t.TempDir(), "values")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	fromFile, errFile := Read(path, hint)

	pipe, err := OpenReader("standard input", iotest.HalfReader(bytes.NewReader(data)), hint)
	require.NoError(t, err)
	fromPipe, errPipe := io.ReadAll(pipe.Reader())

	if cause != "" {
		assert.ErrorContains(t, errFile, cause, "%s, %v", name, elements)
		assert.ErrorContains(t, errPipe, cause, "%s, %v, through a pipe", name, elements)
	} else if assert.NoError(t, cmp.Or(errFile, errPipe), "%s, %v", name, elements) {
		assert.True(t, bytes.Equal(data, fromFile.Data) && bytes.Equal(data, fromPipe), name)
	}
}

func swapped(data []byte, elements codec.Type) []byte {
	data = slices.Clone(data)
	Swap(data, elements)
	return data
}

func floats(elements codec.Type, n int, value func(i float64) float64) (data []byte) {
	for i := range n {
		if x := value(float64(i)); elements == codec.Float32 {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x)))
		} else {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
		}
	}
	return data
}

func TestByteOrderOfFloats(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, field := range []struct {
		name  string
		value func(i float64) float64
	}{
		{"noise", func(float64) float64 { return r.NormFloat64() }},
		{"tiny noise", func(float64) float64 { return 1e-37 * r.NormFloat64() }},
		{"subnormal noise", func(float64) float64 { return 1e-41 * r.NormFloat64() }},
		{"positive subnormals", func(float64) float64 { return 1e-39 * r.Float64() }},
		{"huge noise", func(float64) float64 { return 1e36 * r.Float64() }},
		{"many magnitudes", func(float64) float64 { return math.Pow(10, -20*r.Float64()) }},
		{"decimals", func(float64) float64 { return math.Round(150+50*r.NormFloat64()) / 10 }},
		{"whole numbers", func(float64) float64 { return float64(r.IntN(5000)) }},
		{"mask", func(float64) float64 { return float64(r.IntN(2)) }},
		{"ramp", func(i float64) float64 { return i }},
		{"pulse", func(i float64) float64 { return math.Exp(-(i - 2000) * (i - 2000) / 3e4) }},
		{"unpacked GRIB", func(i float64) float64 { return 260.0131 + math.Round(2e3+2e3*math.Sin(i/50))/128 }},
	} {
		for _, elements := range []codec.Type{codec.Float32, codec.Float64} {
			data := floats(elements, 4000, field.value)
			sniff(t, field.name, data, elements, "")
			sniff(t, field.name, swapped(data, elements), elements, "looks big-endian")
		}
	}
}

func TestValuesAfterALongBlankStart(t *testing.T) {
	for _, blank := range []float64{0, -999, 9.96921e36, math.NaN()} {
		data := floats(codec.Float32, 700_000, func(i float64) float64 {
			if i < 690_001 || i > 690_030 {
				return blank
			}
			return math.Sin(i)
		})
		sniff(t, "blank", data, codec.Float32, "")
		sniff(t, "blank", swapped(data, codec.Float32), codec.Float32, "looks big-endian")
	}
}

func TestConstantsAreNotRefused(t *testing.T) {
	for _, x := range []float64{
		0, math.Copysign(0, -1), 1, 2, -0.5, 0.1, math.Pi, 273.15, 1e-30, 1e-38, 1e-40, 1e20, math.MaxFloat32,
		math.Inf(-1), math.NaN(),
	} {
		for _, elements := range []codec.Type{codec.Float32, codec.Float64} {
			sniff(t, "constant", floats(elements, 9, func(float64) float64 { return x }), elements, "")
		}
	}
}

func TestIntegersAreRefusedUnlessTheUserGivesTheType(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for name, value := range map[string]func(i int) int{
		"counts": func(int) int { return r.IntN(5000) },
		"signed": func(int) int { return r.IntN(4000) - 1024 },
		"mask":   func(i int) int { return i % 2 },
		"ramp":   func(i int) int { return i },
	} {
		var narrow, wide []byte
		for i := range 3000 {
			narrow = binary.LittleEndian.AppendUint32(narrow, uint32(value(i)))
			wide = binary.LittleEndian.AppendUint64(wide, uint64(value(i)))
		}
		for file, data := range map[string][]byte{"x.f32": narrow, "x.f64": wide} {
			path := filepath.Join(t.TempDir(), file)
			require.NoError(t, os.WriteFile(path, data, 0o600))
			_, err := Read(path, Hint{})
			assert.ErrorContains(t, err, "looks like int"+file[3:], name)
			sniff(t, name, data, TypeInName(file), "")
			sniff(t, name, swapped(data, TypeInName(file)), TypeInName(file), "looks big-endian")
		}

		path := filepath.Join(t.TempDir(), "ct_30x100.raw")
		require.NoError(t, os.WriteFile(path, swapped(narrow, codec.Float32), 0o600))
		_, err := Read(path, Hint{Order: Big})
		assert.ErrorContains(t, err, "looks like big-endian int32")
		_, err = Read(path, Hint{Order: Big, Type: codec.Float32})
		assert.NoError(t, err, "the user has the last word")
	}
}

// TestByteOrderOfRealFields reads the raw files in the folders below GOSZ_TEST_DATA, both ways round.
func TestByteOrderOfRealFields(t *testing.T) {
	paths := realdata.Glob(t, "*/*.f[36][24]")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		elements := TypeInName(path)
		if FieldName(path) == "big-endian" {
			Swap(data, elements)
		}
		sniff(t, path, data, elements, "")
		sniff(t, path, swapped(data, elements), elements, "looks big-endian")
	}
}
