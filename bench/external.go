package bench

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gosz/gosz/codec"
)

// An External is a compressor that runs as a program, on files in a private folder. No shell sees its commands.
// Its times include starting the program, and reading and writing those files.
//
// In each word of a command, these are replaced:
//
//	{input} {compressed} {output}  the files: raw values, what the program makes of them, and raw values again
//	{abs} {rel}                    the bound, in the data's units and as a share of the range
//	{type} {t}                     f32 or f64; f or d
//	{rank} {count}                 the number of axes, and of values
//	{shape} {shape-fastest}        the extents joined by x: slowest first; fastest first
//	{dims} {dims-fastest}          the same as words of their own, so each must be a whole word
type External struct {
	Name                 string
	Compress, Decompress []string
}

var placeholder = regexp.MustCompile(`\{[a-z-]+\}`)

// ParseExternal reads "NAME: COMMAND ; COMMAND". Spaces separate words, and double quotes keep one together.
func ParseExternal(text string) (External, error) {
	name, commands, _ := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	// A CSV reader that splits at spaces knows the quotes, and expands nothing.
	r := csv.NewReader(strings.NewReader(strings.NewReplacer("; ", " ; ", ";\n", " ; ", "\n", " ").Replace(commands)))
	r.Comma = ' '
	words, err := r.Read()
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	semicolon := slices.Index(words, ";")
	if err != nil || semicolon < 1 || semicolon == len(words)-1 || (codec.Info{Name: name}).Check() != nil {
		return External{}, errors.New(
			`write "NAME: COMMAND ; COMMAND", where the first command compresses and the second decompresses`)
	}
	for _, word := range expand(words, "", codec.Array{Type: codec.Float32}, 1, 1) {
		if unknown := placeholder.FindString(word); unknown != "" {
			return External{}, fmt.Errorf(
				"%s is not a placeholder, or is not a whole word: gosz bench --help lists them", unknown)
		}
	}
	return External{Name: name, Compress: words[:semicolon], Decompress: words[semicolon+1:]}, nil
}

// expand replaces the placeholders in a command.
func expand(template []string, folder string, a codec.Array, abs, rel float64) (words []string) {
	slowest := []string{"1"} // A scalar passes for a line of one value.
	if len(a.Shape) > 0 {
		slowest = strings.Split(a.Shape.String(), "x")
	}
	fastest := slices.Clone(slowest)
	slices.Reverse(fastest)
	replacer := strings.NewReplacer(
		"{input}", filepath.Join(folder, "input"),
		"{compressed}", filepath.Join(folder, "compressed"),
		"{output}", filepath.Join(folder, "output"),
		"{abs}", fmt.Sprint(abs),
		"{rel}", fmt.Sprint(rel),
		"{type}", a.Type.String(),
		"{t}", typeLetters[a.Type],
		"{rank}", strconv.Itoa(len(slowest)),
		"{count}", strconv.Itoa(a.Shape.Len()),
		"{shape}", strings.Join(slowest, "x"),
		"{shape-fastest}", strings.Join(fastest, "x"),
	)
	for _, word := range template {
		switch word {
		case "{dims}":
			words = append(words, slowest...)
		case "{dims-fastest}":
			words = append(words, fastest...)
		default:
			words = append(words, replacer.Replace(word))
		}
	}
	return words
}

// typeLetters are the flags by which zfp and SZ name the types.
var typeLetters = map[codec.Type]string{codec.Float32: "f", codec.Float64: "d"}

// runExternal is [loadedField.runCodec] for an outside program.
func (f *loadedField) runExternal(e External, bound codec.Bound, row *Row) (size int, err error) {
	row.Device = "external program"
	if bound.Mode != codec.Absolute {
		return 0, errors.New("an outside compressor takes an absolute or a relative bound")
	}
	needsLetter := func(word string) bool { return strings.Contains(word, "{t}") }
	if typeLetters[f.array.Type] == "" && slices.ContainsFunc(slices.Concat(e.Compress, e.Decompress), needsLetter) {
		return 0, fmt.Errorf("{t} has no letter for %v values", f.array.Type)
	}
	folder, err := os.MkdirTemp("", "gosz-bench-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	input := filepath.Join(folder, "input")
	if err := os.WriteFile(input, f.array.Data, 0o600); err != nil {
		return 0, err
	}
	rel := bound.Value / (f.reference.Max - f.reference.Min)
	if row.Bound.Mode == codec.Relative {
		rel = row.Bound.Value
	}
	// timeCommand returns the contents of the file that the command should have made.
	timeCommand := func(template []string, made string) (d Direction, data []byte, err error) {
		words, path := expand(template, folder, f.array, bound.Value, rel), filepath.Join(folder, made)
		d.Speed, err = timeCalls(row.Size, hostRuns, func() error {
			return errors.Join(os.RemoveAll(path), f.execute(words))
		})
		if err != nil {
			return d, nil, err
		}
		d.HostToHost = d.Median
		data, err = os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%s did not write {%s}", words[0], made)
		}
		return d, data, err
	}
	var stored, output []byte
	if row.Compress, stored, err = timeCommand(e.Compress, "compressed"); err != nil {
		return 0, err
	}
	// The decoder must do without the original.
	if err := os.RemoveAll(input); err != nil {
		return 0, err
	}
	if row.Decompress, output, err = timeCommand(e.Decompress, "output"); err != nil {
		return 0, err
	}
	if len(output) != row.Size {
		return 0, fmt.Errorf("%s wrote %d bytes, but the array has %d", e.Decompress[0], len(output), row.Size)
	}
	copy(f.decoded.Data, output)
	return len(stored), nil
}

func (f *loadedField) execute(words []string) error {
	command := exec.CommandContext(f.ctx, words[0], words[1:]...)
	command.WaitDelay = time.Second
	messages, err := command.CombinedOutput()
	if err != nil {
		messages = bytes.TrimSpace(messages)
		return fmt.Errorf("%s: %w %s", words[0], err, messages[max(len(messages)-200, 0):])
	}
	return nil
}
