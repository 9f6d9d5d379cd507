package cli

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/files/arrayio"
)

// writeWaves saves a smooth field of any type, under a name that gives its shape and type.
func writeWaves(t *testing.T, kind codec.Type) (string, codec.Array) {
	t.Helper()
	a := codec.NewArray(kind, codec.Shape{60, 70})
	parts := a
	if kind.IsComplex() {
		parts = a.Widened()
	}
	count := parts.Shape.Len() / a.Shape.Len()
	for i := range parts.Shape.Len() {
		parts.Set(i, 60+50*math.Sin(float64(i/count%70)/9+float64(i%count))*math.Cos(float64(i/count/70)/7))
	}
	name := fmt.Sprintf("w_%v.%v", a.Shape, kind)
	require.NoError(t, os.WriteFile(name, a.Data, 0o600))
	return name, a
}

func TestEveryTypeMakesTheTrip(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, kind := range codec.Types() {
		name, a := writeWaves(t, kind)
		restore := func(out string) codec.Array {
			succeed(t, "decompress a.gosz -f -o "+out)
			decoded, err := arrayio.Read(out, arrayio.Hint{Type: kind, Shape: a.Shape})
			require.NoError(t, err)
			return decoded
		}
		for _, flags := range []string{"--rel 0.02 -c cuszi", "--psnr 35 -c cusz", "--ratio 2 -c cusz", "-c zstd"} {
			succeed(t, fmt.Sprintf("compress %s -f -o a.gosz %s", name, flags))
			assert.Contains(t, succeed(t, "verify "+name+" a.gosz"), "violations     0")
		}
		require.Equal(t, a, restore("exact.npy"))

		succeed(t, "compress "+name+" --abs 2 -f -o a.gosz --chunk-size 4096")
		assert.Contains(t, succeed(t, "info a.gosz"), "60x70 "+kind.String())
		decoded := restore("out.raw")
		require.NotEqual(t, a.Data, decoded.Data)
		require.NoError(t, codectest.CheckValues(a, decoded, 2, nil))

		if kind.IsInteger() {
			succeed(t, "compress "+name+" -f -o a.gosz")
			require.Equal(t, a, restore("out.raw"))
			fail(t, "compress "+name+" --pwrel 0.01", "a point-wise bound is for floats")
			fail(t, "compress "+name+" --fill 0.5", "fill value 0.5 is not a value of "+kind.String())
		} else {
			fail(t, "compress "+name, "the error bound is missing")
			succeed(t, "compress "+name+" --pwrel 0.02 -f -o a.gosz")
			require.NoError(t, codectest.CheckPointwise(a, restore("out.raw"), 0.02, nil))
		}
	}
}

func TestVerifyTakesTheModulusOfAComplexError(t *testing.T) {
	t.Chdir(t.TempDir())
	name, _ := writeWaves(t, codec.Complex64)
	succeed(t, "compress "+name+" --abs 1 -o a.gosz")
	succeed(t, "decompress a.gosz -f -o "+name)
	a, err := arrayio.Read(name, arrayio.Hint{})
	require.NoError(t, err)
	// Each part is within the bound, and the two together are not.
	codec.Values[complex64](a)[5] += complex(0.8, 0.8)
	require.NoError(t, os.WriteFile(name, a.Data, 0o600))
	fail(t, "verify "+name+" a.gosz", "1 of 4200 values in a.gosz are wrong: the first, at index 5,")
	fail(t, "decompress a.gosz -o z.nc", "NetCDF has no type for c64 values")
}

func TestTheByteOrderOfEveryTypeIsChecked(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, kind := range codec.Types() {
		if kind.Size() == 1 {
			continue
		}
		name, a := writeWaves(t, kind)
		swapped := slices.Clone(a.Data)
		arrayio.Swap(swapped, kind)
		require.NoError(t, os.WriteFile(name, swapped, 0o600))
		fail(t, "compress "+name+" --abs 1", "looks big-endian")
		succeed(t, "compress "+name+" --endian big -c s2 -f -o a.gosz")
		require.Equal(t, a.Data, pipe(t, "decompress a.gosz -o -", nil))
	}
}

func TestBenchTakesEveryType(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, kind := range []codec.Type{codec.BFloat16, codec.Complex128, codec.Uint8} {
		name, _ := writeWaves(t, kind)
		table := succeed(t, "bench "+name+" --rel 0.02 -c cuszp --device cpu")
		assert.Regexp(t, `cuszp .*\d`, table)
		assert.NotContains(t, table, "fail")
	}
}
