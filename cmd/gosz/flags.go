package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

// parsed is a flag whose text is checked as it is read.
type parsed[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
}

func (p parsed[T]) Type() string { return p.kind }
func (parsed[T]) String() string { return "" }

func (p parsed[T]) Set(text string) (err error) {
	*p.target, err = p.parse(text)
	return err
}

// parseNumber also takes Fortran's exponent, as in 1d-3.
func parseNumber(text string) (float64, error) {
	x, err := strconv.ParseFloat(strings.NewReplacer("d", "e", "D", "e", "−", "-").Replace(strings.TrimSpace(text)), 64)
	if err != nil {
		return 0, errors.New("write a finite number, such as 0.001 or 1e-3")
	}
	return x, nil
}

func addDeviceFlag(cmd *cobra.Command, device *gosz.Device) {
	cmd.Flags().Var(parsed[gosz.Device]{device, "name", gosz.ParseDevice}, "device", "auto, cpu, gpu or gpu:N (default auto)")
}

func addEndianFlag(cmd *cobra.Command, order *arrayio.ByteOrder) {
	cmd.Flags().Var(parsed[arrayio.ByteOrder]{order, "order", arrayio.ParseByteOrder}, "endian", "the raw file's byte order: little or big (default little)")
}

// inputFlags describe a raw file and how to compress it.
type inputFlags struct {
	hint     arrayio.Hint
	fills    []float64
	noDetect bool
	settings []string
}

func (f *inputFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parsed[codec.Shape]{&f.hint.Shape, "extents", codec.ParseShape}, "shape",
		"slowest axis first, as in 100x500x500 (default: from the file's name)")
	flags.Var(parsed[codec.Type]{&f.hint.Type, "type", codec.ParseType}, "type", "f32 or f64 (default: from the file's name)")
	addEndianFlag(cmd, &f.hint.Order)
	flags.Var(parsed[[]float64]{&f.fills, "value", func(text string) ([]float64, error) {
		fill, err := parseNumber(text)
		return append(f.fills, fill), err
	}}, "fill", "a value that marks missing data and must come back exactly; repeat for more")
	flags.BoolVar(&f.noDetect, "no-detect-fill", false, "treat a minimum or maximum far from all other values as data")
	flags.StringSliceVar(&f.settings, "set", nil, "a codec's option, as `key=value`; gosz codecs lists them")
}

func (f *inputFlags) options() ([]gosz.Option, error) {
	options := []gosz.Option{gosz.WithFill(f.fills...)}
	if f.noDetect {
		options = append(options, gosz.WithoutFillDetection())
	}
	for _, setting := range f.settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("option %q has no value: write --set key=value", setting)
		}
		options = append(options, gosz.WithOption(name, value))
	}
	return options, nil
}

// boundFlags collects --abs and --rel, each of which may be repeated or be a list.
type boundFlags []codec.Bound

func (b *boundFlags) add(cmd *cobra.Command) {
	flag := func(mode codec.Mode, usage string) {
		cmd.Flags().Var(parsed[boundFlags]{b, "E", func(list string) (boundFlags, error) {
			bounds := *b
			for text := range strings.SplitSeq(list, ",") {
				value, err := parseNumber(text)
				bound := codec.Bound{Mode: mode, Value: value}
				if err := cmp.Or(err, bound.Check()); err != nil {
					if strings.Contains(list, ",") {
						err = fmt.Errorf("%w (a comma separates bounds; the decimal mark is a point)", err)
					}
					return nil, err
				}
				bounds = append(bounds, bound)
			}
			return bounds, nil
		}}, mode.String(), usage)
	}
	flag(codec.Absolute, "the largest error, in the data's units")
	flag(codec.Relative, "the largest error, as a fraction of the values' range")
}

// only returns the zero Bound if none was given.
func (b boundFlags) only() (codec.Bound, error) {
	switch len(b) {
	case 0:
		return codec.Bound{}, nil
	case 1:
		return b[0], nil
	}
	return codec.Bound{}, fmt.Errorf("give one error bound with --abs or --rel, not %d: %v", len(b), []codec.Bound(b))
}
