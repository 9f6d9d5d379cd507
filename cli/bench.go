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
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/repack"
)

const benchHelp = `Compare codecs on files and folders, or on built-in fields.

--filter takes "NAME: ID,WORD,WORD": an HDF5 filter's number and parameters. These stand for the bound:
  {abs-low} {abs-high}            the halves of a double
  {abs-f32}                       a float
Plug-ins, with those of sz3 and sperr, come from HDF5_PLUGIN_PATH or the active environment's hdf5plugin.

--external takes "NAME: COMMAND ; COMMAND", which compress and decompress. No shell sees them.
In each word, these are replaced:
  {input} {compressed} {output}   the files
  {abs} {rel}                     the bound
  {type} {t}                      f32 or f64; f or d
  {rank} {count}                  the number of axes, and of values
  {threads}                       the cores to use
  {shape} {shape-fastest}         the extents joined by x: slowest first; fastest first
  {dims} {dims-fastest}           the same as separate words`

const benchExamples = `  gosz bench fields/ --rel 1e-2,1e-3,1e-4 --html report.html
  gosz bench t.npy -c cuszp,lorenzo+rle+huffman --set mode=plain,outlier --device cpu,gpu --csv results.csv
  gosz bench t.npy -c lpi,sz3,sperr,zfp --psnr 60,80 --threads 1 --plots figures
  gosz bench t.npy -c cuszp --filter 'h5zfp: 32013,3,0,{abs-low},{abs-high}'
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
		"the `names` of codecs or chains, each with any :key=value settings, or the peers zfp, sz3, sperr, bitcomp "+
			"and bitcomp-sparse (default all that are installed)")
	addBoundFlags(cmd, &b.config.Bounds, codec.Absolute, codec.Relative, codec.Pointwise, codec.PeakSNR)
	flags.Lookup("rel").Usage += "; a list for several (default 1e-3)"
	flags.Var(appended(&b.devices, "names", parseDevices), "device",
		"any of auto, cpu, gpu, gpu:N and gpu:all (default auto)")
	flags.IntVar(&b.config.Threads, "threads", 0,
		"the `cores` for each codec and peer on the CPU (default 1 if a peer runs there, or else all)")
	flags.StringArrayVar(&b.config.Filters, "filter", nil, "also run an HDF5 filter `plug-in`; repeat for more")
	flags.StringArrayVar(&b.config.Externals, "external", nil,
		"also run an outside compressor's `commands`; repeat for more")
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
	bar := newProgress(cmd.ErrOrStderr())
	b.config.Progress = bar.show
	results, err := bench.Run(cmd.Context(), b.config)
	bar.close()
	if err != nil {
		return err
	}
	results.Machine.Command = b.commandLine
	for _, omission := range results.Omissions {
		note(cmd, "%s", omission)
	}
	return cmp.Or(b.reports.write(cmd, results), judge(results.Rows))
}

// judge returns an error if any run failed or missed its bound. A peer's or a baseline's faults are only shown.
func judge(rows []bench.Row) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row bench.Row) bool { return row.Source != "" })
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
	config.Baselines = map[string]string{}
	for _, path := range b.baselines {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		config.Baselines[labelOf(path, b.baselines, filepath.Base)] = string(text)
	}
	if len(files) > 0 {
		config.Fields, err = b.fileFields(cmd, files)
		return err
	}
	hasGPU := slices.ContainsFunc(config.Devices, func(device *gpu.Device) bool { return device != nil })
	config.Fields = bench.Synthetic(hasGPU)
	return nil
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
