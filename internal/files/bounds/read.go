package bounds

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cf"
)

// A File is what a file of bounds says. docs/repack.md describes it.
type File struct {
	Default     codec.Bound `json:"default"`      // of the fields that no Var covers; zero leaves them exact
	Vars        []Var       `json:"variables"`    // in the file's order
	AllowAbsent bool        `json:"allow_absent"` // whether a name or a pattern may match nothing
}

// mostBytes holds a line for each of 100,000 variables, and keeps a data file that is given by mistake out of memory.
const mostBytes = 16 << 20

// Read reads a file of bounds.
func Read(name string) (File, error) {
	file, err := os.Open(name)
	if err != nil {
		return File{}, err
	}
	// Windows PowerShell redirects the output of gosz advise as UTF-16.
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, mostBytes+1))
	if err := cmp.Or(err, file.Close()); err != nil {
		return File{}, err
	}
	if len(text) > mostBytes {
		return File{}, fmt.Errorf("%s has over %d MiB, which is too much for a file of bounds", name, mostBytes>>20)
	}
	f, err := Parse(string(text))
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// Parse reads the text of a file of bounds. It refuses all that it does not know, since a key that were passed over
// could cost a variable its exactness.
func Parse(text string) (f File, err error) {
	var top map[string]any
	meta, err := toml.Decode(text, &top)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return f, fmt.Errorf("line %d is not TOML: %s", syntax.Position.Line, syntax.Message)
	} else if err != nil {
		return f, err
	}
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		word, isRightType := strings.ToLower(key), true
		if seen[word] {
			return f, fmt.Errorf("%s is given twice", word)
		}
		switch seen[word] = true; word {
		case "default":
			if f.Default, _, err = parseBound(top[key]); err != nil {
				err = fmt.Errorf("%s: %w", key, err)
			}
		case "variables":
			var table map[string]any
			if table, isRightType = top[key].(map[string]any); isRightType {
				f.Vars, err = parseVariables(table, namesInOrder(meta, key))
			}
		case "allow_absent":
			f.AllowAbsent, isRightType = top[key].(bool)
		default:
			err = fmt.Errorf("unknown key %q: the file has default, allow_absent and the table [variables]", key)
		}
		if !isRightType {
			err = errors.New("allow_absent is true or false, and [variables] is one table")
		}
		if err != nil {
			return f, err
		}
	}
	if f.Default == (codec.Bound{}) && len(f.Vars) == 0 {
		return f, errors.New("it gives no bound: write default = { rel = 1e-3 }, or list some under [variables]")
	}
	return f, nil
}

// namesInOrder returns a table's keys as the file has them, since of two patterns the later may count.
func namesInOrder(meta toml.MetaData, table string) (names []string) {
	seen := map[string]bool{}
	for _, key := range meta.Keys() {
		if len(key) > 1 && key[0] == table && !seen[key[1]] {
			names, seen[key[1]] = append(names, key[1]), true
		}
	}
	return names
}

func parseVariables(table map[string]any, names []string) (vars []Var, _ error) {
	for _, name := range names {
		if isFileKey(name) {
			return nil, fmt.Errorf(`%s goes above [variables]; a variable of that name is "/%s"`, name, name)
		}
		bound, isExact, err := parseBound(table[name])
		if err != nil {
			return nil, fmt.Errorf("variable %q: %w", name, err)
		}
		vars = append(vars, Var{cf.Selector{Name: name, Exact: isExact}, bound})
	}
	return vars, nil
}

// isFileKey reports whether a name is that of a key for the whole file. TOML puts one that is added at the file's end
// into the table of variables.
func isFileKey(name string) bool {
	return strings.EqualFold(name, "default") || strings.EqualFold(name, "allow_absent")
}

var errForm = errors.New(`write "exact", "default", or a bound such as { abs = 0.01 }`)

// parseBound reads a word, or a table of modes and their numbers.
func parseBound(value any) (_ codec.Bound, isExact bool, _ error) {
	if word, ok := value.(string); ok && (strings.EqualFold(word, "exact") || strings.EqualFold(word, "default")) {
		return codec.Bound{}, strings.EqualFold(word, "exact"), nil
	}
	table, _ := value.(map[string]any)
	if len(table) == 0 {
		return codec.Bound{}, false, errForm
	}
	var parts []codec.Bound
	for _, key := range slices.Sorted(maps.Keys(table)) {
		part, err := parsePart(key, table[key])
		if err != nil {
			return codec.Bound{}, false, err
		}
		parts = append(parts, part)
	}
	bound, err := Join(parts)
	return bound, false, err
}

func parsePart(key string, value any) (codec.Bound, error) {
	mode, isKnown := ModeNamed(key)
	if !isKnown {
		return codec.Bound{}, fmt.Errorf("unknown key %q: a bound has abs, rel, pwrel, levelrel or psnr, "+
			`and NAME = "exact" has none; a name with a dot needs quotes`, key)
	}
	bound := codec.Bound{Mode: mode}
	switch number := value.(type) {
	case float64:
		bound.Value = number
	case int64:
		bound.Value = float64(number)
	default:
		return bound, fmt.Errorf("%s must be a number, with no quotes, and not %#v", key, value)
	}
	return bound, bound.Check()
}
