package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/store/chunks"
)

// workFlags say where the work runs, and with how much memory.
type workFlags struct {
	device               gosz.Device
	memory, deviceMemory int
}

func (f *workFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parsed(&f.device, "name", gosz.ParseDevice), "device",
		"auto, cpu, gpu, gpu:N, gpu:0,1 or gpu:all (default auto)")
	flags.Var(parsed(&f.memory, "size", parseSize), "memory", "the most host memory to use (default 1GiB)")
	flags.Var(parsed(&f.deviceMemory, "size", parseSize), "device-memory",
		"the most memory to use on each GPU (default 4GiB)")
}

func (f *workFlags) hostMemory() int { return cmp.Or(f.memory, gosz.DefaultMemory) }

// start returns the options for a call, and a function to call when that has ended.
func (f *workFlags) start(cmd *cobra.Command) (options []gosz.Option, stop func()) {
	bar := newProgress(cmd.ErrOrStderr())
	// The collector would otherwise let the heap grow to twice what is live.
	previousLimit := debug.SetMemoryLimit(int64(chunks.HeapFor(f.hostMemory())))
	options = []gosz.Option{
		gosz.WithContext(cmd.Context()),
		gosz.WithProgress(func(done, total int) { bar.show(done, total, cmd.Name()) }),
		gosz.WithDevice(f.device),
		gosz.WithNotice(func(text string) { note(cmd, "%s", text) }),
		gosz.WithMemory(f.hostMemory()),
		gosz.WithDeviceMemory(cmp.Or(f.deviceMemory, gosz.DefaultDeviceMemory)),
	}
	return options, func() {
		bar.close()
		debug.SetMemoryLimit(previousLimit)
	}
}

func addEndianFlag(cmd *cobra.Command, order *arrayio.ByteOrder) {
	cmd.Flags().Var(parsed(order, "order", arrayio.ParseByteOrder), "endian",
		"the raw file's byte order: little or big (default little)")
}

func addLayoutFlags(cmd *cobra.Command, shape *codec.Shape, t *codec.Type, defaults string) {
	cmd.Flags().Var(parsed(shape, "extents", codec.ParseShape), "shape",
		"slowest axis first, as in 100x500x500"+defaults)
	cmd.Flags().Var(parsed(t, "type", codec.ParseType), "type",
		"f32, f64, f16, bf16, c64, c128, i8, u8, i16, u16, i32 or u32"+defaults)
}

func addVariableFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "var", "", "the NetCDF or HDF5 variable's `name`, as t or group/t")
}

// inputFlags describe a file and how to compress it.
type inputFlags struct {
	hint                 arrayio.Hint
	fills                []float64
	valid                *codec.Interval
	noDetect, exactZeros bool
	keepMean, keepSigns  bool
	settings             []string
}

const keepSignsHelp = "keep each value positive, zero or negative"

func (f *inputFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	addVariableFlag(cmd, &f.hint.Variable)
	addLayoutFlags(cmd, &f.hint.Shape, &f.hint.Type, " (default: from the file or its name)")
	addEndianFlag(cmd, &f.hint.Order)
	flags.Var(appended(&f.fills, "value", one(parseNumber)), "fill",
		"a value that marks missing data and must come back exactly; repeat for more")
	flags.Var(parsed(&f.valid, "min,max", parseInterval), "valid-range",
		"values outside it mark missing data and come back exactly; either limit may be left out")
	flags.BoolVar(&f.noDetect, "no-detect-fill", false, "do not look for fill values that are not declared")
	flags.BoolVar(&f.keepMean, "keep-mean", false, "keep the mean to 0.02% of the mean magnitude, as auto always does")
	flags.BoolVar(&f.keepSigns, "keep-signs", false, keepSignsHelp)
	flags.BoolVar(&f.exactZeros, "exact-zeros", false, "make every zero decode to zero")
	flags.StringSliceVar(&f.settings, "set", nil, "a codec's option, as `key=value`; gosz codecs lists them")
}

func (f *inputFlags) options() []gosz.Option {
	options := []gosz.Option{gosz.WithFill(f.fills...)}
	if f.valid != nil {
		options = append(options, gosz.WithValidRange(f.valid.Min, f.valid.Max))
	}
	if f.noDetect {
		options = append(options, gosz.WithoutFillDetection())
	}
	if f.keepMean {
		options = append(options, gosz.WithKeptMean())
	}
	if f.keepSigns {
		options = append(options, gosz.WithKeptSigns())
	}
	if f.exactZeros {
		options = append(options, gosz.WithExactZeros())
	}
	return options
}

// open opens a file, and narrows its own valid range to that of the flag. A value is missing if either says so.
func (f *inputFlags) open(cmd *cobra.Command, path string) (*arrayio.File, error) {
	file, err := openArray(cmd, path, f.hint)
	if err != nil || f.valid == nil {
		return file, err
	}
	own := file.Valid
	file.Valid = intersect(own, f.valid)
	if file.Valid.Min > file.Valid.Max {
		err := fmt.Errorf("%s is valid from %v to %v, and --valid-range lies outside that", file.Name, own.Min, own.Max)
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// intersect takes nil for no limit.
func intersect(a, b *codec.Interval) *codec.Interval {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &codec.Interval{Min: max(a.Min, b.Min), Max: min(a.Max, b.Max)}
}

// codecSettings returns the values that --set gives to each option. In "key=a,b", the b belongs to the key.
func (f *inputFlags) codecSettings() (map[string][]string, error) {
	values, key := map[string][]string{}, ""
	for _, setting := range f.settings {
		if name, value, hasName := strings.Cut(setting, "="); hasName {
			key, setting = spelling.Key(name), value
		} else if key == "" {
			return nil, fmt.Errorf("option %q has no value: write --set key=value", setting)
		}
		values[key] = append(values[key], setting)
	}
	return values, nil
}

var boundHelp = map[codec.Mode]string{
	codec.Absolute: "the largest error, in the data's units",
	codec.Relative: "the largest error, as a fraction of the values' range",
	codec.Pointwise: "the largest error, as a fraction of each value; zeros and signs are exact. " +
		"With --abs, the looser of the two",
	codec.LevelRelative: "the largest error, as a fraction of the range of each level",
	codec.PeakSNR:       "the least peak signal-to-noise ratio, in dB",
}

// addBoundFlags adds a flag for each mode. Each may be repeated, or be given a list.
func addBoundFlags(cmd *cobra.Command, bounds *[]codec.Bound, modes ...codec.Mode) {
	for _, mode := range modes {
		parse := func(list string) ([]codec.Bound, error) { return parseBounds(mode, list) }
		cmd.Flags().Var(appended(bounds, "E", parse), mode.String(), boundHelp[mode])
	}
}

func parseBounds(mode codec.Mode, list string) (bounds []codec.Bound, err error) {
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
}

// addBudgetFlags adds the flags that stand for whichever bound fits a size.
func addBudgetFlags(cmd *cobra.Command, bounds *[]codec.Bound) {
	parseRatio := func(text string) (codec.Bound, error) {
		ratio, err := parseNumber(strings.TrimSuffix(strings.TrimRight(text, "xX"), ":1"))
		return gosz.Ratio(ratio), cmp.Or(err, gosz.Ratio(ratio).Check())
	}
	parseBytes := func(text string) (codec.Bound, error) {
		size, err := parseSize(text)
		return gosz.Size(size), err
	}
	cmd.Flags().Var(appended(bounds, "R", one(parseRatio)), "ratio",
		"find the tightest absolute bound that compresses at least this many times")
	cmd.Flags().Var(appended(bounds, "S", one(parseBytes)), "size",
		"find the tightest absolute bound whose archive fits this size, such as 20MB")
}
