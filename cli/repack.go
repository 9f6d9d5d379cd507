package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/repack"
)

const repackHelp = `Copy a whole NetCDF or HDF5 file, or a folder of them, with its variables compressed.

The bound applies to the variables that the file shows to be fields, and to those that --var selects. Coordinates,
meshes, times, whole numbers and text stay exact. Plain HDF5 does not say what is data, so it needs --var.
Readers need gosz's HDF5 plug-in, unless --portable is given.`

const repackExamples = `  gosz repack ocean.nc small.nc --rel 1e-3
  gosz repack run/ packed/ --rel 1e-3 --var t:abs=0.01 --var q:exact --portable
  gosz repack scan.h5 small.h5 --rel 1e-3 --var 'results/*' --dry-run
  gosz repack ocean.nc small.nc --bounds bounds.toml
  gosz repack small.nc plain.nc --plain`

// A repacking is the flags of one run of repack.
type repacking struct {
	repack.Options
	bounds           []codec.Bound
	boundsFile       string
	plain, force     bool
	noVerify, dryRun bool
	work             workFlags

	json    bool
	results []repackResult // of the files so far, kept for the JSON
}

func repackCommand() *cobra.Command {
	var r repacking
	cmd := &cobra.Command{
		Use:     "repack IN OUT (--abs E | --rel E | --pwrel E | --psnr DB | --ratio R | --bounds FILE | --plain)",
		Short:   "Compress a whole NetCDF or HDF5 file, or a folder of them, to standard NetCDF-4 or HDF5",
		Long:    repackHelp,
		Example: repackExamples,
		Args:    operands(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addBoundFlags(cmd, &r.bounds, bounds.Modes...)
	addBudgetFlags(cmd, &r.bounds)
	flags.Lookup("ratio").Usage = "find the tightest relative bound that makes each file this many times smaller"
	flags.Lookup("size").Usage = "find the tightest relative bound at which the copy fits this size, such as 20MB"
	flags.StringVar(&r.boundsFile, "bounds", "", "a TOML `file` of variables and bounds, as gosz advise writes it")
	flags.Var(appended(&r.Vars, "name[:bound]", parseVariables), "var",
		"variables that may lose, by name or pattern, or their own bound, as t:abs=0.01 or 'q*:exact'; repeat for more")
	flags.BoolVar(&r.KeepSigns, "keep-signs", false, keepSignsHelp)
	flags.BoolVar(&r.Portable, "portable", false, "round and deflate the values, so that no reader needs a plug-in")
	flags.BoolVar(&r.plain, "plain", false, "take gosz's filter off again, and lose nothing more")
	flags.StringVarP(&r.Codec, "codec", "c", "", "the codec's `name` (default "+repack.DefaultCodec+")")
	flags.Var(parsed(&r.Chunks, "extents", repack.ParseChunks), "chunks",
		"the data's chunks, as time=1,lat=90 or 1x90x180 (default: time steps of 1 to 4 MiB)")
	flags.BoolVarP(&r.dryRun, "dry-run", "n", false, "print which variables would lose, and write nothing")
	flags.BoolVarP(&r.force, "force", "f", false, "replace outputs that exist")
	flags.BoolVar(&r.noVerify, "no-verify", false, "do not compare each copy with its input before it appears")
	flags.BoolVar(&r.json, "json", false, "print the sizes, and what becomes of each variable, as JSON")
	r.work.add(cmd)
	return cmd
}

// prepare checks the flags, and completes the options.
func (r *repacking) prepare() error {
	if err := r.gatherBounds(); err != nil {
		return err
	}
	if r.Codec != "" && (r.plain || r.Portable) {
		return errors.New("--portable and --plain use deflate, so they take no codec")
	}
	r.Portable, r.Memory = r.Portable || r.plain, r.work.hostMemory()
	r.DeviceMemory = cmp.Or(r.work.deviceMemory, gosz.DefaultDeviceMemory)
	_, err := gosz.NewJob(codec.Float64, nil, codec.Abs(1), gosz.WithCodec(cmp.Or(r.Codec, repack.DefaultCodec)))
	if err != nil {
		return err
	}
	if r.work.device.String() == gosz.Auto().String() {
		r.Devices = []gosz.Device{gosz.CPU()} // The cores finish chunks of this size before a GPU has started.
		return nil
	}
	gpus, err := r.work.device.Open()
	for _, device := range gpus {
		r.Devices = append(r.Devices, gosz.On(device))
	}
	if len(gpus) == 0 {
		r.Devices = []gosz.Device{gosz.CPU()}
	}
	return err
}

func (r *repacking) run(cmd *cobra.Command, in, out string) error {
	if err := r.prepare(); err != nil {
		return err
	}
	if in == standard || out == standard {
		return errors.New("repack takes files and folders, and not standard input or output")
	}
	info, err := os.Stat(in)
	if err != nil {
		return err
	}
	if info.IsDir() && r.Bound.Mode == codec.TargetSize {
		return fmt.Errorf("--size is for one file, and %s is a folder: give --ratio", in)
	}
	if info.IsDir() {
		return r.repackFolder(cmd, in, out)
	}
	if isFolder(out) {
		out = filepath.Join(out, filepath.Base(in))
	}
	if err := r.checkNames(in, in); err != nil {
		return err
	}
	if r.dryRun {
		err = r.planFile(cmd, in)
	} else {
		err = r.repackFile(cmd, in, output{path: out, force: r.force}, nil)
	}
	if err != nil || !r.json {
		return err
	}
	return printJSON(cmd, r.results[0])
}

// checkNames fails if a flag names a variable or a dimension that none of the files has.
func (r *repacking) checkNames(in string, paths ...string) error {
	names := repack.NewNames()
	var errOpen error
	anyOpened := false
	for _, path := range paths {
		if names.Check(r.Options) == nil {
			return nil
		}
		file, err := repack.Open(path)
		if err == nil {
			names.Add(file)
			anyOpened, err = true, file.Close()
		}
		errOpen = cmp.Or(errOpen, err)
	}
	if err := names.Check(r.Options); err != nil && anyOpened {
		if r.boundsFile != "" && errors.Is(err, repack.ErrNoVariable) {
			err = fmt.Errorf("%w; if %s serves other files too, start it with allow_absent = true", err, r.boundsFile)
		}
		return fmt.Errorf("%s %w", in, err)
	}
	if anyOpened {
		return nil
	}
	return errOpen
}

// A repackDraft is a draft as package repack takes it.
type repackDraft struct{ draft }

func (d repackDraft) OpenByName(open func(name string) error) error { return d.openByName(open) }

// repackFile shows the complete draft to review, if that is not nil, which may keep it from appearing.
func (r *repacking) repackFile(
	cmd *cobra.Command, in string, out output, review func(*repack.File, draft) error,
) (err error) {
	path := out.path
	if err := out.prepare(cmd, in); err != nil {
		return err
	}
	if out.isStream() {
		return fmt.Errorf("%s is a pipe or a device, and HDF5 can only be written to a file", path)
	}
	file, err := repack.Open(in)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()

	var summary repack.Summary
	var size int64
	options, bar := r.Options, newProgress(cmd.ErrOrStderr())
	options.Progress = func(done, total int) { bar.show(done, total, printable.String(filepath.Base(in))) }
	_, stop := r.work.start(cmd)
	err = out.create(cmd.Context(), func(d draft) (err error) {
		summary, err = file.Repack(cmd.Context(), repackDraft{d}, options)
		if bar.close(); err == nil && !r.noVerify {
			err = r.prove(cmd, in, d)
		}
		if err != nil {
			return fmt.Errorf("cannot repack %s to %s: %w", in, path, err)
		}
		if size, err = d.Seek(0, io.SeekEnd); err != nil || review == nil {
			return err
		}
		return review(file, d)
	})
	stop()
	if err != nil {
		return err
	}
	for _, text := range summary.Notes {
		note(cmd, "%s", text)
	}
	return r.report(cmd, repackResult{in, path, file.Size, int(size), summary.Variables, summary.Notes})
}
