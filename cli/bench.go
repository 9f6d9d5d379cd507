package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/files/repack"
)

const benchHelp = `Compare codecs on files and folders, or on built-in fields.

--external takes "NAME: COMMAND ; COMMAND", which compress and decompress. No shell sees them.
In each word, these are replaced:
  {input} {compressed} {output}   the files
  {abs} {rel}                     the bound
  {type} {t}                      f32 or f64; f or d
  {rank} {count}                  the number of axes, and of values
  {shape} {shape-fastest}         the extents joined by x: slowest first; fastest first
  {dims} {dims-fastest}           the same as separate words`

const benchExamples = `  gosz bench fields/ --rel 1e-2,1e-3,1e-4 --html report.html
  gosz bench t.npy -c cuszp,lorenzo+rle+huffman --set mode=plain,outlier --device cpu,gpu --csv results.csv
  gosz bench t.npy --external 'zfp: zfp -{t} -{rank} {dims-fastest} -a {abs} -i {input} -z {compressed} ;
                                    zfp -{t} -{rank} {dims-fastest} -a {abs} -z {compressed} -o {output}'`

// A benchRun is the flags of one run of bench.
type benchRun struct {
	commandLine string // for the reports to show
	config      bench.Config
	input       inputFlags
	variables   []string
	devices     []gosz.Device
	baselines   []string
	reports     reportFlags
}

func benchCommand(commandLine string) *cobra.Command {
	b := benchRun{commandLine: commandLine}
	cmd := &cobra.Command{
		Use:     "bench [FILE|FOLDER...]",
		Short:   "Compare codecs on files and folders, or on built-in fields",
		Long:    benchHelp,
		Example: benchExamples,
		RunE:    b.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&b.config.Codecs, "codecs", "c", nil,
		"the `names` of codecs or chains, each with any :key=value settings, or zfp, bitcomp and bitcomp-sparse "+
			"(default all that are installed)")
	addBoundFlags(cmd, &b.config.Bounds, codec.Absolute, codec.Relative, codec.Pointwise)
	flags.Lookup("rel").Usage += "; a list for several (default 1e-3)"
	flags.Var(appended(&b.devices, "names", parseDevices), "device",
		"any of auto, cpu, gpu, gpu:N and gpu:all (default auto)")
	flags.Var(appended(&b.config.Externals, "commands", one(bench.ParseExternal)), "external",
		"also run an outside compressor; repeat for more")
	flags.StringArrayVar(&b.baselines, "baseline", nil,
		"a CSV `file` of results measured elsewhere, to show beside these")
	flags.StringVar(&b.config.GainOver, "gain-over", "",
		"the `codec` whose ratios a figure divides the others' by (default cuszp, or else the first)")
	b.reports.add(cmd)
	b.input.add(cmd)
	variables := flags.Lookup("var")
	variables.Value = appended(&b.variables, "names", func(list string) ([]string, error) {
		return strings.Split(strings.ReplaceAll(list, ", ", ","), ","), nil
	})
	variables.Usage = "the NetCDF or HDF5 variables to take, as t,group/q (default all that hold data)"
	flags.Lookup("set").Usage = "values to try for an option, as `key=a,b`, in each codec that has it"
	return cmd
}

// commaBeforeName finds the commas between devices, and not those in gpu:0,1.
var commaBeforeName = regexp.MustCompile(`,\s*([A-Za-z])`)

func parseDevices(list string) (devices []gosz.Device, err error) {
	for name := range strings.SplitSeq(commaBeforeName.ReplaceAllString(list, ";$1"), ";") {
		device, err := gosz.ParseDevice(name)
		if err != nil {
			return nil, err
		}
		devices = append(devices, device)
	}
	return devices, nil
}

func (b *benchRun) run(cmd *cobra.Command, paths []string) error {
	if err := b.prepare(cmd, paths); err != nil {
		return err
	}
	baseline, err := readBaselines(b.baselines)
	if err != nil {
		return err
	}
	bar := newProgress(cmd.ErrOrStderr())
	b.config.Progress = bar.show
	results, err := bench.Run(cmd.Context(), b.config)
	bar.close()
	if err != nil {
		return err
	}
	verdict := judge(results.Rows)
	results.Machine.Command = b.commandLine
	results.AddBaseline(baseline)
	for _, omission := range results.Omissions {
		note(cmd, "%s", omission)
	}
	return cmp.Or(b.reports.write(cmd, results), verdict)
}

// judge returns an error if any run failed or missed its bound. A peer's faults are only shown.
func judge(rows []bench.Row) error {
	var violations, failures int
	for _, row := range rows {
		if row.IsPeer {
			continue
		}
		violations += row.Violations
		if row.Failure != "" {
			failures++
		}
	}
	switch {
	case violations > 0:
		return fmt.Errorf("%d values missed their bound", violations)
	case failures > 0:
		return fmt.Errorf("%d of %d runs failed", failures, len(rows))
	}
	return nil
}

// prepare completes the configuration, and checks all that it can before a long run.
func (b *benchRun) prepare(cmd *cobra.Command, paths []string) (err error) {
	config := &b.config
	if len(config.Bounds) == 0 {
		config.Bounds = []codec.Bound{codec.Rel(1e-3)}
	}
	config.Options = b.input.options()
	if config.Settings, err = b.input.codecSettings(); err != nil {
		return err
	}
	files, err := listFiles(paths)
	if err != nil {
		return err
	}
	if err := b.reports.prepare(cmd, slices.Concat(paths, files, b.baselines)); err != nil {
		return err
	}
	if config.Devices, err = openDevices(cmd, b.devices); err != nil {
		return err
	}
	if len(config.Codecs) == 0 {
		// An outside program may well be one of the peers, under its own name.
		config.Codecs = append(gosz.Names(), slices.DeleteFunc(bench.Peers(config.Devices), func(name string) bool {
			return slices.ContainsFunc(config.Externals, func(e bench.External) bool { return e.Name == name })
		})...)
	}
	if len(files) > 0 {
		config.Fields, err = b.fileFields(cmd, files)
		return err
	}
	hasGPU := slices.ContainsFunc(config.Devices, func(device *gpu.Device) bool { return device != nil })
	config.Fields = bench.Synthetic(hasGPU)
	return nil
}

func readBaselines(paths []string) (all []bench.Row, err error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		rows, err := bench.ReadBaseline(text, labelOf(path, paths, filepath.Base))
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// labelOf returns a file's short name, or its path if another of the files has the same.
func labelOf(path string, all []string, short func(string) string) string {
	if slices.ContainsFunc(all, func(other string) bool { return other != path && short(other) == short(path) }) {
		return path
	}
	return short(path)
}

// openDevices returns nil for the CPU, as package bench takes it.
func openDevices(cmd *cobra.Command, devices []gosz.Device) (all []*gpu.Device, err error) {
	if len(devices) == 0 {
		devices = []gosz.Device{gosz.Auto()}
	}
	for _, device := range devices {
		gpus, err := device.Open()
		if err != nil {
			return nil, err
		}
		if len(gpus) == 0 {
			all = append(all, nil)
		}
		if len(gpus) == 0 && device.String() == gosz.Auto().String() && gpu.IsPresent() {
			_, cause := gosz.GPU(0).Open()
			note(cmd, "using the CPU, though a GPU is present: %v", cause)
		}
		all = append(all, gpus...)
	}
	return all, nil
}

// listFiles returns each file once. A folder stands for the files in it whose names say that they hold arrays.
func listFiles(paths []string) (files []string, err error) {
	add := func(path string) {
		if !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	for _, path := range paths {
		if path == standard {
			return nil, errors.New("bench reads each field twice, so it takes files and not standard input")
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			add(path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
			return entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || !arrayio.IsArrayName(entry.Name())
		})
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s holds no .f32, .f64, .npy, .nc or .h5 file", path)
		}
		for _, entry := range entries {
			add(filepath.Join(path, entry.Name()))
		}
	}
	return files, nil
}

// fileFields fails at once if none of the files can be opened. Otherwise such a file gets rows that say why.
func (b *benchRun) fileFields(cmd *cobra.Command, paths []string) (fields []bench.Field, err error) {
	b.input.hint.NoCoordinates = true
	var failures []error
	for _, path := range paths {
		// A field is opened twice, which a pipe would not survive.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		variables := b.variablesOf(path)
		for _, variable := range variables {
			name := labelOf(path, paths, arrayio.FieldName)
			if len(variables) > 1 {
				name += "/" + variable
			}
			field, err := b.fileField(cmd, path, variable)
			if err != nil {
				failures = append(failures, err)
				field.Load = func() (codec.Array, error) { return codec.Array{}, err }
			}
			field.Name = name
			fields = append(fields, field)
		}
	}
	if len(failures) == len(fields) {
		return nil, failures[0]
	}
	return fields, nil
}

// variablesOf returns the variables to take from a file: those that --var names, or else all of its fields.
// An empty name leaves the choice, or the complaint, to the reader of arrays.
func (b *benchRun) variablesOf(path string) []string {
	variables := b.variables
	if len(variables) == 0 {
		if file, err := repack.Open(path); err == nil {
			variables = file.Fields()
			_ = file.Close() // It was only read.
		}
	}
	if len(variables) == 0 {
		return []string{""}
	}
	return variables
}

func (b *benchRun) fileField(cmd *cobra.Command, path, variable string) (bench.Field, error) {
	input := b.input
	input.hint.Variable = variable
	file, err := input.open(cmd, path)
	if err != nil {
		return bench.Field{}, err
	}
	load := func() (codec.Array, error) { return arrayio.Read(path, input.hint) }
	return bench.Field{Load: load, Size: file.Size(), Fills: file.Fills, Valid: file.Valid}, file.Close()
}
