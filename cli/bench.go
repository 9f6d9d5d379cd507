package cli

import (
	"cmp"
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
)

const benchHelp = `Compare codecs on files and folders, or on built-in fields.

--external takes "NAME: COMMAND ; COMMAND", which compress and decompress. No shell sees them. In each word, these are replaced:
  {input} {compressed} {output}   the files
  {abs} {rel}                     the bound
  {type} {t}                      f32 or f64; f or d
  {rank} {count}                  the number of axes, and of values
  {shape} {shape-fastest}         the extents joined by x: slowest first; fastest first
  {dims} {dims-fastest}           the same as separate words`

// A comparison is what the flags ask of one.
type comparison struct {
	config    bench.Config
	input     inputFlags
	devices   []gosz.Device
	baselines []string
	reports   reportFlags
}

func benchCommand() *cobra.Command {
	var c comparison
	cmd := &cobra.Command{
		Use:   "bench [FILE|FOLDER...]",
		Short: "Compare codecs on files and folders, or on built-in fields",
		Long:  benchHelp,
		Example: "  gosz bench fields/ --rel 1e-2,1e-3,1e-4 --html report.html\n" +
			"  gosz bench t.npy -c cuszp,lorenzo+rle+huffman --set mode=plain,outlier --device cpu,gpu --csv results.csv\n" +
			"  gosz bench t.npy --external 'zfp: zfp -{t} -{rank} {dims-fastest} -a {abs} -i {input} -z {compressed} ;\n" +
			"                                    zfp -{t} -{rank} {dims-fastest} -a {abs} -z {compressed} -o {output}'",
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&c.config.Codecs, "codecs", "c", nil, "the `names` of codecs or chains, each with any :key=value settings (default all codecs)")
	(*boundFlags)(&c.config.Bounds).add(cmd, codec.Absolute, codec.Relative, codec.Pointwise)
	flags.Lookup("rel").Usage += "; a list for several (default 1e-3)"
	flags.Var(parsed[[]gosz.Device]{&c.devices, "names", func(list string) ([]gosz.Device, error) {
		devices := c.devices
		for name := range strings.SplitSeq(beforeName.ReplaceAllString(list, ";$1"), ";") {
			device, err := gosz.ParseDevice(name)
			if devices = append(devices, device); err != nil {
				return nil, err
			}
		}
		return devices, nil
	}}, "device", "any of auto, cpu, gpu, gpu:N and gpu:all (default auto)")
	flags.Var(parsed[[]bench.External]{&c.config.Externals, "commands", func(text string) ([]bench.External, error) {
		external, err := bench.ParseExternal(text)
		return append(c.config.Externals, external), err
	}}, "external", "also run an outside compressor; repeat for more")
	flags.StringArrayVar(&c.baselines, "baseline", nil, "a CSV `file` of results measured elsewhere, to show beside these")
	c.reports.add(cmd)
	c.input.add(cmd)
	flags.Lookup("set").Usage = "values to try for an option, as `key=a,b`, in each codec that has it"
	return cmd
}

// beforeName finds the commas between devices, and not those in gpu:0,1.
var beforeName = regexp.MustCompile(`,\s*([A-Za-z])`)

func (c *comparison) run(cmd *cobra.Command, paths []string) error {
	baseline, err := c.prepare(paths)
	if err != nil {
		return err
	}
	bar := newProgress(cmd.ErrOrStderr())
	c.config.Progress = bar.show
	results, err := bench.Run(cmd.Context(), c.config)
	if bar.close(); err != nil {
		return err
	}
	var violations, failures int
	for _, row := range results.Rows {
		if violations += row.Violations; row.Failure != "" {
			failures++
		}
	}
	runs := len(results.Rows)
	if results.Machine.Command = cmd.Root().Annotations[commandLine]; results.AddBaseline(baseline) == 0 && len(c.baselines) > 0 {
		note(cmd, "no row of %s is for these fields and bounds", strings.Join(c.baselines, " or "))
	}
	if err := c.reports.write(cmd, results, paths); err != nil {
		return err
	} else if violations > 0 {
		return fmt.Errorf("%d values missed their bound", violations)
	} else if failures > 0 {
		return fmt.Errorf("%d of %d runs failed", failures, runs)
	}
	return nil
}

// prepare checks all that it can before a long run, and returns the rows of the baselines.
func (c *comparison) prepare(paths []string) (baseline []bench.Row, err error) {
	config := &c.config
	if len(config.Codecs) == 0 {
		config.Codecs = gosz.Names()
	}
	if len(config.Bounds) == 0 {
		config.Bounds = []codec.Bound{codec.Rel(1e-3)}
	}
	config.Options = c.input.options()
	config.Settings, err = c.input.values()
	if err := cmp.Or(err, config.Check()); err != nil {
		return nil, err
	}
	if paths, err = openFolders(paths); err != nil {
		return nil, err
	}
	if err := c.reports.check(slices.Concat(paths, c.baselines)); err != nil {
		return nil, err
	}
	for _, path := range c.baselines {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		rows, err := bench.ReadBaseline(text, filepath.Base(path))
		if baseline = append(baseline, rows...); err != nil {
			return nil, err
		}
	}
	if len(c.devices) == 0 {
		c.devices = []gosz.Device{gosz.Auto()}
	}
	hasGPU := false
	for _, device := range c.devices {
		open, err := device.Open()
		if err != nil {
			return nil, err
		}
		if config.Devices, hasGPU = append(config.Devices, open...), hasGPU || len(open) > 0; len(open) == 0 {
			config.Devices = append(config.Devices, nil)
		}
	}
	if config.Fields = bench.Synthetic(hasGPU); len(paths) > 0 {
		config.Fields, err = fileFields(paths, c.input.hint)
	}
	return baseline, err
}

// openFolders replaces each folder with the files in it whose names say that they hold arrays.
func openFolders(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		before := len(files)
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && !strings.HasPrefix(name, ".") && arrayio.IsArrayName(name) {
				files = append(files, filepath.Join(path, name))
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .f32, .f64, .npy, .nc or .h5 file", path)
		}
	}
	return files, nil
}

// fileFields opens every file now, and fails at once if none can be read. Otherwise such a file gets rows that say why.
func fileFields(paths []string, hint arrayio.Hint) (fields []bench.Field, err error) {
	hint.NoCoordinates = true
	uses, readable := map[string]int{}, false
	var distinct []string
	for _, path := range paths {
		if !slices.Contains(distinct, path) {
			distinct = append(distinct, path)
			uses[arrayio.FieldName(path)]++
		}
	}
	for _, path := range distinct {
		if info, err := os.Stat(path); err != nil {
			return nil, err
		} else if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		field := bench.Field{Name: arrayio.FieldName(path), Load: func() (codec.Array, error) { return arrayio.Read(path, hint) }}
		if uses[field.Name] > 1 {
			field.Name = path
		}
		file, errOpen := arrayio.Open(path, hint)
		if errOpen == nil {
			field.Fills, readable, errOpen = file.Fills, true, file.Close()
		}
		fields, err = append(fields, field), cmp.Or(err, errOpen)
	}
	if !readable {
		return nil, err
	}
	return fields, nil
}
