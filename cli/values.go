package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
)

// A parsedValue is a flag's value whose text is checked as it is read.
type parsedValue struct {
	kind       string // what the help calls it
	set        func(text string) error
	repeatable bool
}

func (v parsedValue) Type() string          { return v.kind }
func (v parsedValue) String() string        { return "" }
func (v parsedValue) Set(text string) error { return v.set(text) }

// parsed is a flag that has one value.
func parsed[T any](target *T, kind string, parse func(string) (T, error)) parsedValue {
	return parsedValue{kind: kind, set: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

// appended is a flag that adds to a list each time that it is given.
func appended[T any](target *[]T, kind string, parse func(string) ([]T, error)) parsedValue {
	return parsedValue{kind: kind, repeatable: true, set: func(text string) error {
		values, err := parse(text)
		*target = append(*target, values...)
		return err
	}}
}

// one makes a parser of a value into a parser of a list.
func one[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		value, err := parse(text)
		return []T{value}, err
	}
}

// A singleValue refuses a second value that differs, which would silently take the place of the first.
type singleValue struct {
	pflag.Value
	first *string
}

func (v *singleValue) Set(text string) error {
	if v.first != nil && *v.first != text {
		return fmt.Errorf("it was already given as %q, and takes one value: run gosz once for each", *v.first)
	}
	v.first = &text
	return v.Value.Set(text)
}

// overridable are the flags that change no result, so that a script may set one and its caller set it again.
var overridable = []string{"device", "memory", "device-memory"}

// refuseRepeats makes a singleValue of every flag that takes one value.
func refuseRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_, isList := flag.Value.(pflag.SliceValue)
		if value, ok := flag.Value.(parsedValue); ok {
			isList = value.repeatable
		}
		if !isList && flag.Value.Type() != "bool" && !slices.Contains(overridable, flag.Name) {
			flag.Value = &singleValue{Value: flag.Value}
		}
	})
}

// numberSpellings are Fortran's exponent, as in 1d-3, and the minus sign of typeset text.
var numberSpellings = strings.NewReplacer("d", "e", "D", "e", "−", "-")

func parseNumber(text string) (float64, error) {
	x, err := strconv.ParseFloat(numberSpellings.Replace(strings.TrimSpace(text)), 64)
	if err != nil {
		return 0, errors.New("write a finite number, such as 0.001 or 1e-3")
	}
	return x, nil
}

// parseInterval reads two ends, as in "0,100", "0:100" or "[0, 100]". One that is left out is infinite.
func parseInterval(text string) (*codec.Interval, error) {
	ends := strings.Split(strings.ReplaceAll(strings.Trim(text, "[] "), ":", ","), ",")
	if len(ends) != 2 {
		return nil, errors.New("write a minimum and a maximum, such as 0,100; the decimal mark is a point")
	}
	low, errLow := parseNumber(cmp.Or(strings.TrimSpace(ends[0]), "-inf"))
	high, errHigh := parseNumber(cmp.Or(strings.TrimSpace(ends[1]), "inf"))
	if err := cmp.Or(errLow, errHigh); err != nil {
		return nil, err
	}
	return frame.DeclareValid(codec.Float64, codec.Interval{Min: low, Max: high})
}

var sizePattern = regexp.MustCompile(`^([\d.]+)\s*(?:([kmgt])(i?))?(b?)$`)

// parseSize reads bytes. K and KiB are powers of 1,024, and KB is one of 1,000; M, G and T go alike.
func parseSize(text string) (int, error) {
	errSize := errors.New("write a size, such as 512MiB or 2G")
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, errSize
	}
	number, prefix, binary, unit := match[1], match[2], match[3], match[4]
	base := 1024.0
	if binary == "" && unit != "" {
		base = 1000
	}
	size, err := strconv.ParseFloat(number, 64)
	size *= math.Pow(base, float64(slices.Index([]string{"", "k", "m", "g", "t"}, prefix)))
	if err != nil || size < 1 || size >= 1<<60 {
		return 0, errSize
	}
	return int(size), nil
}
