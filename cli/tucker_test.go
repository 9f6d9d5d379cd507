package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/tucker"
)

// writeTensor moves to an empty folder, and writes there a tensor whose values are i × j + k.
func writeTensor(t *testing.T) {
	t.Chdir(t.TempDir())
	var text strings.Builder
	for cell := range 6 * 7 * 8 {
		i, j, k := cell/56+1, cell/8%7+1, cell%8+1
		fmt.Fprintln(&text, i, j, k, i*j+k)
	}
	require.NoError(t, os.WriteFile("t.tns", []byte(text.String()), 0o600))
}

func TestTuckerWritesTheModel(t *testing.T) {
	writeTensor(t)
	report := succeed(t, "tucker -i t.tns -o 3 -r 2,3,2 -g 0 -c 2 -H 0.5 -a -O out --hold_out 0.1")
	assert.Regexp(t, `^iteration  1  fit 0\.\d+ .* held-out fit`, report)
	assert.Contains(t, report, "out: a core of 2x3x2 for a tensor of 6x7x8, on cpu")

	var m tucker.Model
	for _, name := range []string{"core", "factor1", "factor2", "factor3"} {
		a, err := arrayio.Read(filepath.Join("out", name+".npy"), arrayio.Hint{})
		require.NoError(t, err)
		if name == "core" {
			m.Ranks, m.Core = a.Shape, raw.View[float64](a.Data)
		} else {
			m.Shape, m.Factors = append(m.Shape, a.Shape[0]), append(m.Factors, raw.View[float64](a.Data))
		}
	}
	values, err := m.At([][]int{{5, 1}, {6, 2}, {7, 0}})
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{6*7 + 8, 2*3 + 1}, values, 0.1)

	fail(t, "tucker -i t.tns -O out", "core.npy exists: give --force")
	pipe(t, "tucker -i - -O out -f -g 0", []byte("1 1 2\n2 2 3"))
	files, err := filepath.Glob("out/*")
	require.NoError(t, err)
	assert.Len(t, files, 3)
}

func TestTuckerRefuses(t *testing.T) {
	writeTensor(t)
	for arguments, cause := range map[string]string{
		"-i t.tns":                          "a folder for the results",
		"-i absent.tns -O out":              "absent.tns",
		"-i t.tns -O t.tns":                 "cannot write t.tns",
		"-i t.tns -O out -o 2":              "line 1: found 4 fields, but order 2 needs 3",
		"-i t.tns -O out -o 9":              "the order must be from 2 to 8",
		"-i t.tns -O out -r 0":              "a rank must be from 1 to 50",
		"-i t.tns -O out -r ten":            "one whole number",
		"-i t.tns -O out -g 999":            "no usable GPU",
		"-i t.tns -O out -g 1 --device cpu": "[device gpus]",
	} {
		fail(t, "tucker "+arguments, cause)
	}
}
