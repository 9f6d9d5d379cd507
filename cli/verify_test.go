package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/arrayio"
)

func TestVerifyChecksAPipesLength(t *testing.T) {
	a := setUp(t)
	succeed(t, "compress "+field+" --abs 0.01 -o a")
	pipe(t, "verify - a", a.Data)
	for cause, inputs := range map[string][][]byte{
		"is longer than the archive's 2000 values":  {slices.Repeat(a.Data, 2), append(slices.Clone(a.Data), 0)},
		"is shorter than the archive's 2000 values": {a.Data[:7999], nil},
	} {
		for _, input := range inputs {
			for _, command := range []string{"verify - a", "verify - a --endian little"} {
				var stderr strings.Builder
				status := run(t.Context(), strings.Fields(command), bytes.NewReader(input), io.Discard, &stderr)
				assert.Equal(t, 1, status)
				assert.Contains(t, stderr.String(), cause)
			}
		}
	}
	fail(t, "verify - -", "only one")
}

// TestVerifyChecksMasksAndZeros changes one value by less than the bound, so that only its meaning is at stake.
func TestVerifyChecksMasksAndZeros(t *testing.T) {
	const mask = "changes the mask"
	flags := &codec.Interval{Min: -2000, Max: 2000}
	for name, c := range map[string]struct {
		file          arrayio.File
		header        archive.Header
		before, after float32
		cause         string
	}{
		"an ordinary value":      {before: 5, after: 5.5},
		"a code is lost":         {before: -999, after: -999.5, cause: mask},
		"a code appears":         {before: -999.5, after: -999, cause: mask},
		"a fill is lost":         {file: arrayio.File{Fills: []float64{7.5}}, before: 7.5, after: 7, cause: mask},
		"a fill appears":         {file: arrayio.File{Fills: []float64{7.5}}, before: 7, after: 7.5, cause: mask},
		"a flag changes":         {file: arrayio.File{Valid: flags}, before: 2001, after: 2001.5, cause: mask},
		"a value turns invalid":  {file: arrayio.File{Valid: flags}, before: 2000, after: 2000.5, cause: mask},
		"the archive's range":    {header: archive.Header{Valid: flags}, before: 2000, after: 2000.5, cause: mask},
		"a zero need not stay":   {before: 0, after: 0.5},
		"an exact zero is lost":  {header: archive.Header{ExactZeros: true}, after: 0.5, cause: "zeros were"},
		"format 1, a height":     {header: archive.Header{Version: 1}, before: 999, after: 999.5},
		"format 1, a clear code": {header: archive.Header{Version: 1}, before: -9999999, after: -9999998, cause: mask},
		"the attributes are lost": {
			file: arrayio.File{Fills: []float64{7.5}}, header: archive.Header{Metadata: map[string]string{}},
			before: 7.5, after: 7.5, cause: "lacks the attributes",
		},
	} {
		original := make([]float32, 1500)
		for i := range original {
			original[i] = float32(i) + 0.25
		}
		decoded := slices.Clone(original)
		original[9], decoded[9] = c.before, c.after

		file, h := c.file, c.header
		file.Type, file.Shape = codec.Float32, codec.Shape{len(original)}
		file.At = bytes.NewReader(codec.ArrayOf(original, nil).Data)
		h.Type, h.Shape, h.AbsBound, h.Max = file.Type, file.Shape, 1, 1500
		if h.Version == 0 {
			h.Version = 2
		}
		if h.Metadata == nil {
			h.Metadata = map[string]string{arrayio.DescriptionKey: "{}"}
		}
		comparison, err := newComparison(&file, h)
		require.NoError(t, err)
		_, err = comparison.Write(codec.ArrayOf(decoded, nil).Data)
		require.NoError(t, err)
		cmd := verifyCommand()
		cmd.SetOut(io.Discard)
		if err := comparison.report(cmd, "a"); c.cause == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, "1 of 1500 values in a are wrong: the first, at index 9,", name)
			assert.ErrorContains(t, err, c.cause, name)
		}
	}
}

// The levels' ranges are 1,000 and 0.001, so the share itself is too tight for one and too loose for the other.
func TestVerifyGoesByEachLevelsRange(t *testing.T) {
	t.Chdir(t.TempDir())
	const name = "q_2x20x30.f32"
	values := make([]float32, 1200)
	for i := range values {
		values[i] = float32((1 + math.Sin(float64(i))) / 2 * []float64{1000, 0.001}[i/600])
	}
	values[7], values[8] = 1e20, 1e20
	require.NoError(t, os.WriteFile(name, codec.ArrayOf(values, nil).Data, 0o600))
	succeed(t, "compress "+name+" --levelrel 0.01 -o a")
	assert.Regexp(t, `\(0\.9\d* of the bound levelrel 0.01\)`, succeed(t, "verify "+name+" a"))

	values[700] += 0.0001
	require.NoError(t, os.WriteFile(name, codec.ArrayOf(values, nil).Data, 0o600))
	fail(t, "verify "+name+" a", "1 of 1200 values in a are wrong: the first, at index 700")
}

func TestAValidRange(t *testing.T) {
	t.Chdir(t.TempDir())
	values := make([]float32, 2000)
	for i := range values {
		values[i] = float32(min(max(50+60*math.Sin(float64(i)/70), 0), 100))
		if i%10 == 0 {
			values[i] = 100.5 + float32(i)/100 // 200 distinct flags, just past the limit
		}
	}
	require.NoError(t, os.WriteFile(field, codec.ArrayOf(values, nil).Data, 0o600))

	report := succeed(t, "compress "+field+" --rel 0.01 --valid-range 0,100 -o a")
	assert.Contains(t, report, "valid   0 to 100;")
	assert.Contains(t, report, "bound   1 absolute")
	assert.Contains(t, succeed(t, "verify "+field+" a"), "violations     0")
	back := codec.Values[float32](codec.Array{Type: codec.Float32, Data: []byte(succeed(t, "decompress a -o -"))})
	for i, x := range values {
		if x > 100 {
			require.Equal(t, x, back[i])
		} else {
			require.InDelta(t, x, back[i], 1)
			require.LessOrEqual(t, back[i], float32(100))
		}
	}
	succeed(t, "compress "+field+" --rel 0.01 --valid-range [0:1d2] -o b")
	assert.Equal(t, read(t, "a"), read(t, "b"))

	var info map[string]any
	succeed(t, "compress "+field+" --abs 1 --valid-range ,100 -o c")
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "info c --json")), &info))
	assert.Equal(t, []any{nil, 100.0}, []any{info["valid_min"], info["valid_max"]})

	rows := succeed(t, "bench "+field+" -c cuszp --rel 0.01 --valid-range -5,100 --csv -")
	assert.Regexp(t, `\ncuszp,cpu[^,]*,t,0.01,1,[^,]+,[^,]+,[^,]+,0,`, rows)

	for text, cause := range map[string]string{
		"5": "a minimum and a maximum", "0,5,1": "decimal mark", "9,1": "from 9 to 1",
	} {
		fail(t, "compress "+field+" --abs 1 --valid-range "+text, cause)
	}
}
