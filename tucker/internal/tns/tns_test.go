package tns

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func readAll(text string, order, memory int) (all Entries, err error) {
	err = Read(iotest.DataErrReader(strings.NewReader(text)), order, memory, func(e *Entries) error {
		all.Order, all.Coordinates = e.Order, append(all.Coordinates, e.Coordinates...)
		all.Values, all.Lines = append(all.Values, e.Values...), append(all.Lines, e.Lines...)
		return nil
	})
	return all, err
}

func zipped(t testing.TB, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

const clean = "1\t2\t3\t1.5\n4\t5\t60\t-0.25\n"

func TestFilesAsPeopleHaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":            clean,
		"spaces":           "  1 2   3 \t1.5  \n4 5 60 -0.25\t\n",
		"CRLF":             "1 2 3 1.5\r\n4 5 60 -0.25\r\n",
		"CR":               "1 2 3 1.5\r4 5 60 -0.25\r",
		"no last newline":  "1 2 3 1.5\n4 5 60 -0.25",
		"comments":         "# a b\n% c\n\n1 2 3 1.5 # d\n \n4 5 60 -0.25#\n#",
		"byte order mark":  "\ufeff" + clean,
		"UTF-16":           wide,
		"gzip":             zipped(t, clean),
		"two gzip members": zipped(t, clean[:5]) + zipped(t, clean[5:]),
		"savetxt":          "1.000000000000000000e+00 2.0 3. 1.500000000000000000e+00\n4e0 +5 6.0e+01 -.25\n",
		"Fortran":          "001 2 3 0.15D+01\n4 5 60 -2.5d-1\n",
	} {
		e, err := readAll(text, 0, 0)
		require.NoError(t, err, name)
		assert.Equal(t, []uint32{0, 1, 2, 3, 4, 59}, e.Coordinates, name)
		assert.Equal(t, []float64{1.5, -0.25}, e.Values, name)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for last, want := range map[string]string{
		"1 2 3":                     "found 3 fields, but order 3 needs 4",
		"1 2 3 4 5":                 "found 5 fields, but order 3 needs 4",
		"1,2,3,4":                   `"1,2,3,4" is the only field`,
		"1 0 3 4":                   `the index "0" is less than 1`,
		"1 -2 3 4":                  `the index "-2" is less than 1`,
		"1 2.5 3 4":                 `the index "2.5" is not a whole number`,
		"i j k value":               `the index "i" is not a whole number`,
		"1 4294967296 3 4":          `the index "4294967296" is too large`,
		"1 2 3 NaN":                 `the value "NaN" is not finite`,
		"1 2 3 -inf":                `the value "-inf" is not finite`,
		"1 2 3 1e999":               `the value "1e999" is not finite`,
		"1 2 3 1.#INF":              `the value "1.#INF" is not a number`,
		"1 2 3 -1.#IND00e+000 # c":  `the value "-1.#IND00e+000" is not a number`,
		"1 2 3 1.#J":                `the value "1.#J" is not a number`,
		"1 1.#QNAN 3 4":             `the index "1.#QNAN" is not a whole number`,
		"1 2 3 1,5":                 `the value "1,5" is not a number`,
		"1 2 3 -":                   `the value "-" is not a number`,
		strings.Repeat("\x00", 2e6): "it is longer than",
	} {
		_, err := readAll("# comment\r\n\n"+clean+last, 0, 0)
		assert.ErrorContains(t, err, "line 5: "+want)
	}
	_, err := readAll(clean, 2, 0)
	assert.ErrorContains(t, err, "line 1: found 4 fields, but order 2 needs 3")
	for text, want := range map[string]string{
		"#\n1 2 3\n" + clean:    "order 2 needs 3: the indices and a value, as on line 2",
		"1 2\n":                 "line 1: found 2 fields",
		"1 1 1 1 1 1 1 1 1 2\n": "line 1: found 10 fields",
		"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n": "Matrix Market",
		zipped(t, clean)[:len(zipped(t, clean))-9]:                      "cut short",
	} {
		_, err := readAll(text, 0, 0)
		assert.ErrorContains(t, err, want)
	}
}

func TestBlocksKeepOrderAndLineNumbers(t *testing.T) {
	const count = 40_000
	// The padding moves the blocks' ends over every byte of a line.
	for padding := range 12 {
		var text strings.Builder
		text.WriteString(strings.Repeat("#\n", 40_000) + strings.Repeat(" ", padding))
		for i := range count {
			fmt.Fprintf(&text, "%5d 1 2\r\n", i+1)
		}
		e, err := readAll(text.String()+"0 1 2", 0, padding<<18)
		require.ErrorContains(t, err, "line 80001: ")
		require.Len(t, e.Values, count)
		for i, line := range e.Lines {
			if line != 40_001+i || e.Coordinates[2*i] != uint32(i) {
				t.Fatalf("entry %d has line %d and index %d", i, line, e.Coordinates[2*i])
			}
		}
	}
}

func TestNumbersRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(12)), 'f', random.IntN(16), 64)
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := number([]byte(text)); !ok || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s is read as %v", text, got)
		}
	}
}

// FuzzRead checks that whatever is accepted is valid, and is read again from its clean form.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, zipped(f, clean), "\ufeff# c\r\n1 1 1e3", "1 2 3 4 5 6 7 8 -.5d1 % c\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := readAll(text, 0, 0)
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		require.Len(t, e.Coordinates, e.Order*len(e.Values))
		var tidy strings.Builder
		for i, value := range e.Values {
			require.False(t, math.IsNaN(value) || math.IsInf(value, 0))
			for _, index := range e.Coordinates[i*e.Order:][:e.Order] {
				fmt.Fprint(&tidy, int(index)+1, " ")
			}
			fmt.Fprintln(&tidy, value)
		}
		again, err := readAll(tidy.String(), e.Order, 0)
		require.NoError(t, err)
		require.Equal(t, e.Coordinates, again.Coordinates)
		require.Equal(t, e.Values, again.Values)
	})
}
