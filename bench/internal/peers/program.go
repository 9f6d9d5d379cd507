package peers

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

// A program is a compressor that runs as commands, on files in a private folder. No shell sees them.
// Its times include starting the program, and reading and writing those files.
//
// In each word of a command, these are replaced:
//
//	{input} {compressed} {output}  the files: raw values, what the program makes of them, and raw values again
//	{abs} {rel}                    the bound, in the data's units and as a share of the range
//	{type} {t}                     f32 or f64; f or d
//	{rank} {count}                 the number of axes, and of values
//	{threads}                      the cores that it is to use
//	{shape} {shape-fastest}        the extents joined by x: slowest first; fastest first
//	{dims} {dims-fastest}          the same as words of their own, so each must be a whole word
type program struct{ compress, decompress []string }

var placeholder = regexp.MustCompile(`\{[a-z-]+\}`)

// ParseProgram reads "NAME: COMMAND ; COMMAND". Spaces separate words, and double quotes keep one together.
func ParseProgram(text string) (*Peer, error) {
	name, commands, _ := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	// A CSV reader that splits at spaces knows the quotes, and expands nothing.
	r := csv.NewReader(strings.NewReader(strings.NewReplacer("; ", " ; ", ";\n", " ; ", "\n", " ").Replace(commands)))
	r.Comma = ' '
	words, err := r.Read()
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	semicolon := slices.Index(words, ";")
	if err != nil || semicolon < 1 || semicolon == len(words)-1 || (codec.Info{Name: name}).Check() != nil {
		return nil, errors.New(
			`write "NAME: COMMAND ; COMMAND", where the first command compresses and the second decompresses`)
	}
	for _, word := range locate(expand(words, Job{Array: codec.Array{Type: codec.Float32}}), "") {
		if unknown := placeholder.FindString(word); unknown != "" {
			return nil, fmt.Errorf(
				"%s is not a placeholder, or is not a whole word: gosz bench --help lists them", unknown)
		}
	}
	p := program{compress: words[:semicolon], decompress: words[semicolon+1:]}
	return &Peer{Name: name, Kind: Program, Load: func() error { return nil }, Open: p.open}, nil
}

// expand replaces the placeholders in a command, but for those of files.
func expand(template []string, job Job) (words []string) {
	a := job.Array
	slowest := []string{"1"} // A scalar passes for a line of one value.
	if len(a.Shape) > 0 {
		slowest = strings.Split(a.Shape.String(), "x")
	}
	fastest := slices.Clone(slowest)
	slices.Reverse(fastest)
	replacer := strings.NewReplacer(
		"{abs}", fmt.Sprint(job.Abs),
		"{rel}", fmt.Sprint(job.Rel),
		"{threads}", strconv.Itoa(job.Threads),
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

// locate replaces the placeholders of files.
func locate(template []string, folder string) (words []string) {
	for _, word := range template {
		for _, file := range []string{"input", "compressed", "output"} {
			word = strings.ReplaceAll(word, "{"+file+"}", filepath.Join(folder, file))
		}
		words = append(words, word)
	}
	return words
}

// typeLetters are the flags by which zfp and SZ name the types.
var typeLetters = map[codec.Type]string{codec.Float32: "f", codec.Float64: "d"}

type programTrip struct {
	program
	job     Job
	folder  string
	decoded bool
}

func (p program) open(job Job) (Trip, error) {
	needsLetter := func(word string) bool { return strings.Contains(word, "{t}") }
	if typeLetters[job.Array.Type] == "" && slices.ContainsFunc(slices.Concat(p.compress, p.decompress), needsLetter) {
		return nil, fmt.Errorf("{t} has no letter for %v values", job.Array.Type)
	}
	folder, err := os.MkdirTemp("", "gosz-bench-")
	if err != nil {
		return nil, err
	}
	t := &programTrip{program: program{expand(p.compress, job), expand(p.decompress, job)}, job: job, folder: folder}
	if err := os.WriteFile(filepath.Join(folder, "input"), job.Array.Data, 0o600); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// execute returns the size of the file that the command should have made.
func (t *programTrip) execute(template []string, made string) (size int, err error) {
	words, path := locate(template, t.folder), filepath.Join(t.folder, made)
	if err := os.RemoveAll(path); err != nil {
		return 0, err
	}
	command := exec.CommandContext(t.job.Context, words[0], words[1:]...)
	command.WaitDelay = time.Second
	if messages, err := command.CombinedOutput(); err != nil {
		messages = bytes.TrimSpace(messages)
		return 0, fmt.Errorf("%s: %w %s", words[0], err, messages[max(len(messages)-200, 0):])
	}
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() {
		return 0, fmt.Errorf("%s did not write {%s}", words[0], made)
	}
	return int(file.Size()), nil
}

func (t *programTrip) Compress() (int, error)    { return t.execute(t.compress, "compressed") }
func (t *programTrip) Resolved() (string, error) { return strings.Join(t.compress, " "), nil }

func (t *programTrip) Decompress() error {
	// The decoder must do without the original.
	if err := os.RemoveAll(filepath.Join(t.folder, "input")); err != nil {
		return err
	}
	size, err := t.execute(t.decompress, "output")
	if wanted := len(t.job.Array.Data); err == nil && size != wanted {
		err = fmt.Errorf("%s wrote %d bytes, but the array has %d", t.decompress[0], size, wanted)
	}
	t.decoded = err == nil
	return err
}

func (t *programTrip) Close() (err error) {
	if t.decoded {
		var output []byte
		output, err = os.ReadFile(filepath.Join(t.folder, "output"))
		copy(t.job.Decoded.Data, output)
	}
	return errors.Join(err, os.RemoveAll(t.folder))
}
