package bounds_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cf"
)

func named(name string, bound codec.Bound) bounds.Var {
	return bounds.Var{Selector: cf.Selector{Name: name, Exact: bound == codec.Bound{}}, Bound: bound}
}

func TestAFileReadsAlikeHoweverItIsSaved(t *testing.T) {
	const text = "default = { rel = 1e-3 } # °C\n[variables]\nz = { abs = 2 }\n\"é*\" = \"exact\"\n" +
		"a = { pwrel = 0.01, abs = 1e-10 }\n"
	want := bounds.File{Default: codec.Rel(1e-3), Vars: []bounds.Var{
		named("z", codec.Abs(2)), named("é*", codec.Bound{}), named("a", codec.PwRel(0.01).WithFloor(1e-10)),
	}}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{
		text, wide,
		"\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		strings.NewReplacer("default", "Default", "variables", "VARIABLES", "abs", "Abs", "exact", "EXACT").
			Replace(text),
		strings.Replace(text, "a = { pwrel = 0.01, abs = 1e-10 }", "[variables.a]\nabs = 1E-10\npwrel = 0.01", 1),
	} {
		path := filepath.Join(t.TempDir(), "bounds.toml")
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		f, err := bounds.Read(path)
		require.NoError(t, err, saved)
		assert.Equal(t, want, f, saved)
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "gives no bound",
		"t = { abs = 1 }":                         `unknown key "t"`,
		"[variables]\nt = 0.01":                   `variable "t": write "exact"`,
		"[variables]\nt = { abs = 0,01 }":         "line 2",
		"[variables]\nt = { abs = \"1\" }":        "with no quotes",
		"[variables]\nt = { abs = -1 }":           "-1",
		"[variables]\nt = { abs = nan }":          "NaN",
		"[variables]\nt.2m = { abs = 1 }":         "a name with a dot needs quotes",
		"[variables]\nt = { abs = 1, rel = 0.1 }": "only pwrel and abs go together",
		"[variables]\nt = 'exact'\nt = 'default'": "line 3",
		"[variables]\ndefault = { rel = 1e-3 }":   "above [variables]",
		"[variables]\nallow_absent = true":        "above [variables]",
	} {
		_, err := bounds.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	vars := []bounds.Var{
		named("air/t.2m", codec.Abs(2.5e21)), named(`a "b"`, codec.Bound{}),
		named("降水", codec.PwRel(0.1).WithFloor(1e-9)), named("default", codec.Abs(1)),
	}
	var entries []bounds.Entry
	for _, v := range vars {
		entries = append(entries, bounds.Entry{Var: v, Comments: []string{"in K\nx = \"exact\"\xff"}})
	}
	f, err := bounds.Parse(bounds.Format("a\r\ntitle", entries))
	require.NoError(t, err)
	vars[3].Name = "/default"
	assert.Equal(t, bounds.File{Vars: vars}, f)
}
