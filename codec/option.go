package codec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/spelling"
)

// An OptionType says what values an option takes.
type OptionType string

// The types of option.
const (
	Choice OptionType = "choice"
	Int    OptionType = "int"
	Number OptionType = "number"
	Bool   OptionType = "bool"
)

// Auto is the value of a tuned option that leaves it to the data.
const Auto = "auto"

// An Option describes one setting of a codec. Flags, listings and checks all come from it.
type Option struct {
	Name    string     `json:"name"`
	Type    OptionType `json:"type"`
	Default string     `json:"default"`
	Help    string     `json:"help"`
	Choices []string   `json:"choices,omitempty"` // for a Choice
	Min     float64    `json:"min,omitempty"`     // for an Int or a Number, unless it equals Max
	Max     float64    `json:"max,omitempty"`

	// Frozen is for an option that a codec gains after it has written frames: the value that gives what the codec
	// did before. A frame that lacks the option has this value, whatever the default becomes, so it must never change.
	Frozen string `json:"frozen,omitempty"`

	// Tuned says that a call on host memory may replace [Auto] with a value that suits the array, and record that.
	// Where none does, as in a plan, Auto means the frozen value, or for a folding what suits the shape.
	Tuned bool `json:"tuned,omitempty"`
}

// Options holds settings by name.
type Options map[string]string

// Int returns the value of an Int option.
func (o Options) Int(name string) int { return int(o.Number(name)) }

// Number returns the value of a Number option.
func (o Options) Number(name string) float64 {
	x, _ := strconv.ParseFloat(o[name], 64) // Resolve has checked it.
	return x
}

// Bool returns the value of a Bool option.
func (o Options) Bool(name string) bool { return o[name] == "true" }

// Set stores a setting that is written "key=value". It replaces one whose key differs only in spelling.
func (o Options) Set(setting string) error { return spelling.Set(o, setting) }

// Resolve checks given against the codec's options. It returns all of them, defaults included, spelled canonically.
func (i Info) Resolve(given Options) (Options, error) {
	resolved := Options{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		at := slices.IndexFunc(i.Options, func(o Option) bool { return spelling.Key(o.Name) == spelling.Key(key) })
		if at < 0 {
			return nil, fmt.Errorf("unknown option %q: %s has %s", key, i.Name, i.optionNames())
		}
		resolved[i.Options[at].Name] = given[key]
	}
	for _, option := range i.Options {
		text, ok := resolved[option.Name]
		if !ok {
			text = option.Default
		}
		value, err := option.canonical(text)
		if err != nil {
			return nil, fmt.Errorf("option %s of %s cannot be %q: %w", option.Name, i.Name, text, err)
		}
		resolved[option.Name] = value
	}
	return resolved, nil
}

// withFrozen returns a frame's options, with the frozen value of each that it lacks.
func (i Info) withFrozen(stored Options) Options {
	options := Options{}
	for _, option := range i.Options {
		if option.Frozen != "" {
			options[option.Name] = option.Frozen
		}
	}
	maps.Copy(options, stored)
	return options
}

// withoutFrozen leaves out each option that has its frozen value. The header is then the same as it was before the
// codec had that option, so one plan decodes old frames and new.
func (i Info) withoutFrozen(resolved Options) Options {
	options := maps.Clone(resolved)
	for _, option := range i.Options {
		if option.Frozen == "" {
			continue
		}
		frozen, err := option.canonical(option.Frozen)
		isFrozen := err == nil && options[option.Name] == frozen
		isUntuned := option.Tuned && options[option.Name] == Auto
		if isFrozen || isUntuned {
			delete(options, option.Name)
		}
	}
	return options
}

func (i Info) optionNames() string {
	if len(i.Options) == 0 {
		return "none"
	}
	names := make([]string, len(i.Options))
	for at, option := range i.Options {
		names[at] = option.Name
	}
	return strings.Join(names, ", ")
}

var word = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$`)

// Check returns an error if a name could not be written in a spec, or if a default is not valid.
func (i Info) Check() error {
	words := []string{i.Name}
	for _, option := range i.Options {
		words = append(append(words, option.Name), option.Choices...)
	}
	for _, w := range words {
		if !word.MatchString(w) {
			return fmt.Errorf("%q is not a valid name: use up to 64 letters, digits and any of \"-_.+\"", w)
		}
	}
	_, errDefaults := i.Resolve(nil)
	_, errFrozen := i.Resolve(i.withFrozen(nil))
	return cmp.Or(errDefaults, errFrozen)
}

func (o Option) canonical(text string) (string, error) {
	// Most values are canonical already, and this shows in the time of a small array.
	if o.Type == Choice && slices.Contains(o.Choices, text) {
		return text, nil
	}
	switch o.Type {
	case Choice:
		for _, choice := range o.Choices {
			if spelling.Key(choice) == spelling.Key(text) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("use one of %s", strings.Join(o.Choices, ", "))
	case Bool:
		switch spelling.Key(text) {
		case "true", "on", "yes", "1":
			return "true", nil
		case "false", "off", "no", "0":
			return "false", nil
		}
		return "", errors.New("use true or false")
	case Int, Number:
		return o.canonicalNumber(text)
	case folding.OptionType:
		return o.canonicalAxes(text)
	}
	return "", fmt.Errorf("the option's type %q is unknown", o.Type)
}

func (o Option) canonicalNumber(text string) (string, error) {
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
		return "", errors.New("use a number")
	case o.Min != o.Max && (x < o.Min || x > o.Max):
		return "", fmt.Errorf("use a value from %v to %v", o.Min, o.Max)
	case o.Type == Number:
		return strconv.FormatFloat(x, 'g', -1, 64), nil
	case x != math.Trunc(x) || math.Abs(x) > 1<<53:
		return "", errors.New("use a whole number")
	}
	return strconv.Itoa(int(x)), nil
}

// FoldOption is for a codec that predicts along the fastest so many axes of what it is given. The option names the
// axes that it should have there. The array is then folded before the codec sees it, and unfolded after decoding.
func FoldOption(axes int) Option {
	return Option{
		Name: "fold", Type: folding.OptionType, Default: Auto, Frozen: folding.Letters[:axes], Tuned: true,
		Help: "the axes to predict along, from x for the fastest through y, z, t and u; auto picks them from a sample",
	}
}

func (o Option) canonicalAxes(text string) (string, error) {
	if text == Auto || text == o.Frozen {
		return text, nil
	}
	letters := []byte(strings.ReplaceAll(spelling.Key(text), ",", ""))
	if string(letters) == Auto {
		return Auto, nil
	}
	set := folding.Parse(string(letters))
	areAxes := len(letters) > 0 && len(set.String()) == len(letters)
	if !areAxes || len(letters) > len(o.Frozen) {
		return "", errors.New("use auto, or some of the letters x, y, z, t and u, and no more than in " + o.Frozen)
	}
	return set.String(), nil
}
