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
	r := csv.NewReader(strings.NewReader(strings.ReplaceAll(strings.Join(strings.Split(commands, "\n"), " "), "; ", " ; ")))
	r.Comma = ' '
	words, err := r.Read()
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	at := slices.Index(words, ";")
	if err != nil || at < 1 || at == len(words)-1 || (codec.Info{Name: strings.TrimSpace(name)}).Check() != nil {
		return External{}, errors.New(`write "NAME: COMMAND ; COMMAND", where the first command compresses and the second decompresses`)
	}
	e := External{strings.TrimSpace(name), words[:at], words[at+1:]}
	for _, word := range expand(words, "", codec.Array{Type: codec.Float32}, 1, 1) {
		if unknown := placeholder.FindString(word); unknown != "" {
			return External{}, fmt.Errorf("%s is not a placeholder, or is not a whole word: gosz bench --help lists them", unknown)
		}
	}
	return e, nil
}

func expand(template []string, folder string, a codec.Array, abs, rel float64) (words []string) {
	slowest := strings.Split(codec.Shape(append([]int{1}[min(len(a.Shape), 1):], a.Shape...)).String(), "x")
	fastest := slices.Clone(slowest)
	slices.Reverse(fastest)
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	replacer := strings.NewReplacer(
		"{input}", filepath.Join(folder, "input"), "{compressed}", filepath.Join(folder, "compressed"), "{output}", filepath.Join(folder, "output"),
		"{abs}", number(abs), "{rel}", number(rel), "{type}", a.Type.String(), "{t}", map[codec.Type]string{codec.Float32: "f", codec.Float64: "d"}[a.Type],
		"{rank}", strconv.Itoa(len(slowest)), "{count}", strconv.Itoa(a.Shape.Len()),
		"{shape}", strings.Join(slowest, "x"), "{shape-fastest}", strings.Join(fastest, "x"),
	)
	for _, word := range template {
		if extents, ok := map[string][]string{"{dims}": slowest, "{dims-fastest}": fastest}[word]; ok {
			words = append(words, extents...)
		} else {
			words = append(words, replacer.Replace(word))
		}
	}
	return words
}

func (s *subject) onExternal(e External, bound codec.Bound, row *Row) (size int, err error) {
	row.Device = "external program"
	if bound.Mode != codec.Absolute {
		return 0, errors.New("an outside compressor takes an absolute or a relative bound")
	}
	folder, err := os.MkdirTemp("", "gosz-bench-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	input := filepath.Join(folder, "input")
	if err := os.WriteFile(input, s.array.Data, 0o600); err != nil {
		return 0, err
	}
	rel := bound.Value / (s.found.Max - s.found.Min)
	if row.Bound.Mode == codec.Relative {
		rel = row.Bound.Value
	}
	direction := func(template []string, made string) (d Direction, data []byte, err error) {
		words, path := expand(template, folder, s.array, bound.Value, rel), filepath.Join(folder, made)
		d.Speed, err = timeCalls(row.Size, hostRuns, func() error { return errors.Join(os.RemoveAll(path), s.execute(words)) })
		if d.HostToHost = d.Median; err != nil {
			return d, nil, err
		}
		if data, err = os.ReadFile(path); errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%s did not write {%s}", words[0], made)
		}
		return d, data, err
	}
	var stored, output []byte
	if row.Compress, stored, err = direction(e.Compress, "compressed"); err != nil {
		return 0, err
	}
	// The decoder must do without the original.
	if err := os.RemoveAll(input); err != nil {
		return 0, err
	}
	if row.Decompress, output, err = direction(e.Decompress, "output"); err != nil {
		return 0, err
	}
	if len(output) != row.Size {
		return 0, fmt.Errorf("%s wrote %d bytes, but the array has %d", e.Decompress[0], len(output), row.Size)
	}
	copy(s.decoded.Data, output)
	return len(stored), nil
}

func (s *subject) execute(words []string) error {
	command := exec.CommandContext(s.ctx, words[0], words[1:]...)
	command.WaitDelay = time.Second
	messages, err := command.CombinedOutput()
	if err != nil {
		messages = bytes.TrimSpace(messages)
		return fmt.Errorf("%s: %w %s", words[0], err, messages[max(len(messages)-200, 0):])
	}
	return nil
}
