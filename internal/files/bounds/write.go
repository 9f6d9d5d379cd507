package bounds

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
)

// An Entry is a variable's bound, and lines about it for the file's reader.
type Entry struct {
	Var
	Comments []string
}

const guide = `# Edit it, and give it to gosz repack --bounds, or to bounds= in gosz.xarray and gosz.dask.
# A key is a name or a pattern, such as "q*". Its value is "exact", or one of these, in the variable's own units:
#   { abs = 0.01 }   { rel = 1e-3 }   { levelrel = 1e-3 }   { psnr = 60 }   { pwrel = 0.01, abs = 1e-10 }
# What is not listed stays exact, unless the fields get a default:
# default = { rel = 1e-3 }
# A key that matches nothing is an error, unless the file says:
# allow_absent = true
`

// Format returns the text of a file of bounds, which [Parse] reads.
func Format(title string, entries []Entry) string {
	lines := []string{comment(title), guide, "[variables]"}
	for _, e := range entries {
		lines = append(lines, "")
		for _, text := range e.Comments {
			lines = append(lines, comment(text))
		}
		if isFileKey(e.Name) {
			e.Name = "/" + e.Name
		}
		// TOML holds only UTF-8, so a name with other bytes becomes a pattern.
		lines = append(lines, fmt.Sprintf("%v = %s", toml.Key{strings.ToValidUTF8(e.Name, "*")}, e.value()))
	}
	return strings.Join(lines, "\n") + "\n"
}

// comment keeps a text from a data file on its own line.
func comment(text string) string { return "# " + printable.String(strings.ToValidUTF8(text, "?")) }

func (v Var) value() string {
	switch b := v.Bound; {
	case v.Exact:
		return `"exact"`
	case b == codec.Bound{}:
		return `"default"`
	case b.Floor > 0:
		return fmt.Sprintf("{ %v = %v, %v = %v }", b.Mode, b.Value, codec.Absolute, b.Floor)
	default:
		return fmt.Sprintf("{ %v = %v }", b.Mode, b.Value)
	}
}
