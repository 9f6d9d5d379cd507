package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"runtime/debug"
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

var sizeText = regexp.MustCompile(`(?i)^\s*([\d.]+)\s*(?:([kmgt])(i?))?(b?)\s*$`)

// parseSize reads bytes, with K, M, G or T as powers of 1,024. KB, MB, GB and TB are powers of 1,000.
func parseSize(text string) (int, error) {
	if match := sizeText.FindStringSubmatch(text); match != nil {
		size, err := strconv.ParseFloat(match[1], 64)
		base := map[bool]float64{false: 1024, true: 1000}[match[3] == "" && match[4] != ""]
		if size *= math.Pow(base, float64(strings.Index(" kmgt", strings.ToLower(match[2])))); err == nil && size >= 1 && size < 1<<60 {
			return int(size), nil
		}
	}
	return 0, errors.New("write a size, such as 512MiB or 2G")
}

// workFlags say where the work runs, and with how much memory.
type workFlags struct {
	device               gosz.Device
	memory, deviceMemory int
}

func (f *workFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parsed[gosz.Device]{&f.device, "name", gosz.ParseDevice}, "device", "auto, cpu, gpu, gpu:N, gpu:0,1 or gpu:all (default auto)")
	flags.Var(parsed[int]{&f.memory, "size", parseSize}, "memory", "the most host memory to use (default 1GiB)")
	flags.Var(parsed[int]{&f.deviceMemory, "size", parseSize}, "device-memory", "the most memory to use on each GPU (default 4GiB)")
}

// start returns the options for a call, and a function that ends its progress bar.
func (f *workFlags) start(cmd *cobra.Command) (options []gosz.Option, stop func()) {
	bar, memory := newProgress(cmd.ErrOrStderr()), cmp.Or(f.memory, gosz.DefaultMemory)
	// The collector would otherwise let the heap grow to twice what is live.
	previous := debug.SetMemoryLimit(int64(gosz.HeapFor(memory)))
	options = []gosz.Option{
		gosz.WithContext(cmd.Context()), gosz.WithProgress(func(done, total int) { bar.show(done, total, cmd.Name()) }),
		gosz.WithDevice(f.device), gosz.WithMemory(memory), gosz.WithDeviceMemory(cmp.Or(f.deviceMemory, gosz.DefaultDeviceMemory)),
	}
	return options, func() {
		bar.close()
		debug.SetMemoryLimit(previous)
	}
}

func addEndianFlag(cmd *cobra.Command, order *arrayio.ByteOrder) {
	cmd.Flags().Var(parsed[arrayio.ByteOrder]{order, "order", arrayio.ParseByteOrder}, "endian", "the raw file's byte order: little or big (default little)")
}

func addLayoutFlags(cmd *cobra.Command, shape *codec.Shape, t *codec.Type, suffix string) {
	cmd.Flags().Var(parsed[codec.Shape]{shape, "extents", codec.ParseShape}, "shape", "slowest axis first, as in 100x500x500"+suffix)
	cmd.Flags().Var(parsed[codec.Type]{t, "type", codec.ParseType}, "type", "f32 or f64"+suffix)
}

func addVariableFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "var", "", "the NetCDF or HDF5 variable's `name`, as t or group/t")
}

// inputFlags describe a file and how to compress it.
type inputFlags struct {
	hint                 arrayio.Hint
	fills                []float64
	noDetect, exactZeros bool
	settings             []string
}

func (f *inputFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	addVariableFlag(cmd, &f.hint.Variable)
	addLayoutFlags(cmd, &f.hint.Shape, &f.hint.Type, " (default: from the file or its name)")
	addEndianFlag(cmd, &f.hint.Order)
	flags.Var(parsed[[]float64]{&f.fills, "value", func(text string) ([]float64, error) {
		fill, err := parseNumber(text)
		return append(f.fills, fill), err
	}}, "fill", "a value that marks missing data and must come back exactly; repeat for more")
	flags.BoolVar(&f.noDetect, "no-detect-fill", false, "treat a minimum or maximum far from all other values as data")
	flags.BoolVar(&f.exactZeros, "exact-zeros", false, "make every zero decode to zero")
	flags.StringSliceVar(&f.settings, "set", nil, "a codec's option, as `key=value`; gosz codecs lists them")
}

func (f *inputFlags) options() []gosz.Option {
	options := []gosz.Option{gosz.WithFill(f.fills...)}
	if f.noDetect {
		options = append(options, gosz.WithoutFillDetection())
	}
	if f.exactZeros {
		options = append(options, gosz.WithExactZeros())
	}
	return options
}

// values returns those given to each option. In "key=a,b", the b belongs to the key.
func (f *inputFlags) values() (map[string][]string, error) {
	values, key := map[string][]string{}, ""
	for _, setting := range f.settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok && key == "" {
			return nil, fmt.Errorf("option %q has no value: write --set key=value", setting)
		} else if ok {
			key, setting = codec.Key(name), value
		}
		values[key] = append(values[key], setting)
	}
	return values, nil
}

// openInput opens a file, or standard input.
func openInput(cmd *cobra.Command, path string, hint arrayio.Hint) (*arrayio.File, error) {
	if path == standard {
		return arrayio.OpenReader(arrayio.StandardInput, cmd.InOrStdin(), hint)
	}
	return arrayio.Open(path, hint)
}

// boundFlags collects the bounds, each of which may be repeated or be a list.
type boundFlags []codec.Bound

var boundHelp = map[codec.Mode]string{
	codec.Absolute:  "the largest error, in the data's units",
	codec.Relative:  "the largest error, as a fraction of the values' range",
	codec.Pointwise: "the largest error, as a fraction of each value; zeros and signs are exact",
	codec.PeakSNR:   "the least peak signal-to-noise ratio, in dB",
}

func (b *boundFlags) add(cmd *cobra.Command, modes ...codec.Mode) {
	for _, mode := range modes {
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
		}}, mode.String(), boundHelp[mode])
	}
}

// only returns the zero Bound if none was given.
func (b boundFlags) only() (codec.Bound, error) {
	switch len(b) {
	case 0:
		return codec.Bound{}, nil
	case 1:
		return b[0], nil
	}
	return codec.Bound{}, fmt.Errorf("give one error bound, not %d: %v", len(b), []codec.Bound(b))
}
