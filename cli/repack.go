package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/repack"
)

const repackHelp = `Copy a whole NetCDF or HDF5 file, or a folder of them, with its variables compressed.

The bound applies to the variables that the file shows to be fields, and to those that --var selects. Coordinates,
meshes, times, whole numbers and text stay exact. Plain HDF5 does not say what is data, so it needs --var.
Readers need gosz's HDF5 plug-in, unless --portable is given.`

const repackExamples = `  gosz repack ocean.nc small.nc --rel 1e-3
  gosz repack run/ packed/ --rel 1e-3 --var t:abs=0.01 --var q:exact --portable
  gosz repack scan.h5 small.h5 --rel 1e-3 --var 'results/*' --dry-run
  gosz repack small.nc plain.nc --plain`

// A repacking is the flags of one run of repack.
type repacking struct {
	repack.Options
	bounds           []codec.Bound
	plain, force     bool
	noVerify, dryRun bool
	work             workFlags
}

var boundModes = []codec.Mode{codec.Absolute, codec.Relative, codec.Pointwise, codec.PeakSNR}

func repackCommand() *cobra.Command {
	var r repacking
	cmd := &cobra.Command{
		Use:     "repack IN OUT (--abs E | --rel E | --pwrel E | --psnr DB | --ratio R | --size S | --plain)",
		Short:   "Compress a whole NetCDF or HDF5 file, or a folder of them, to standard NetCDF-4 or HDF5",
		Long:    repackHelp,
		Example: repackExamples,
		Args:    operands(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addBoundFlags(cmd, &r.bounds, boundModes...)
	addBudgetFlags(cmd, &r.bounds)
	flags.Lookup("ratio").Usage = "find the tightest relative bound that makes each file this many times smaller"
	flags.Lookup("size").Usage = "find the tightest relative bound at which the copy fits this size, such as 20MB"
	flags.Var(parsedValue{kind: "name[:bound]", set: r.addVariables, repeatable: true}, "var",
		"variables that may lose, by name or pattern, or their own bound, as t:abs=0.01 or 'q*:exact'; repeat for more")
	flags.BoolVar(&r.Portable, "portable", false, "round and deflate the values, so that no reader needs a plug-in")
	flags.BoolVar(&r.plain, "plain", false, "take gosz's filter off again, and lose nothing more")
	flags.StringVarP(&r.Codec, "codec", "c", "", "the codec's `name` (default "+repack.DefaultCodec+")")
	flags.Var(parsed(&r.Chunks, "extents", repack.ParseChunks), "chunks",
		"the data's chunks, as time=1,lat=90 or 1x90x180 (default: time steps of 1 to 4 MiB)")
	flags.BoolVarP(&r.dryRun, "dry-run", "n", false, "print which variables would lose, and write nothing")
	flags.BoolVarP(&r.force, "force", "f", false, "replace outputs that exist")
	flags.BoolVar(&r.noVerify, "no-verify", false, "do not compare each copy with its input before it appears")
	r.work.add(cmd)
	return cmd
}

// variableBound matches the first item of a list such as "t:abs=0.01,u,v:exact".
var variableBound = regexp.MustCompile(`(?i)^(.+?):\s*(?:exact|lossless|(abs|rel|pwrel|psnr)\s*[=:]([^,]*))\s*(?:,|$)`)

// misspeltBound matches what was meant as a bound, and so is no part of a name.
var misspeltBound = regexp.MustCompile(`(?i)=|:\s*(abs|rel|pwrel|psnr|[-+.\d]|$)|^[\d.]+(e-?\d+)?$|^$`)

// addVariables reads a list. Names that no bound follows take the file's.
func (r *repacking) addVariables(list string) error {
	for isMore := true; isMore; isMore = list != "" {
		var v repack.Var
		names := list
		if match := variableBound.FindStringSubmatch(list); match != nil {
			bound, err := parseNamedBound(match[2], match[3])
			if err != nil {
				return err
			}
			names, list, v.Bound, v.Exact = match[1], list[len(match[0]):], bound, bound == codec.Bound{}
		} else {
			list = ""
		}
		for name := range strings.SplitSeq(names, ",") {
			v.Name = strings.TrimSpace(name)
			if !v.Exact && v.Bound == (codec.Bound{}) && misspeltBound.MatchString(v.Name) {
				return errors.New("write NAME, NAME:exact, or NAME:abs=E with any of abs, rel, pwrel and psnr; " +
					"the decimal mark is a point")
			}
			conflicts := func(earlier repack.Var) bool { return earlier.Name == v.Name && earlier != v }
			if slices.ContainsFunc(r.Vars, conflicts) {
				return fmt.Errorf("variable %s already has another bound", v.Name)
			}
			r.Vars = append(r.Vars, v)
		}
	}
	return nil
}

// parseNamedBound returns the zero Bound if no mode is named.
func parseNamedBound(name, value string) (codec.Bound, error) {
	for _, mode := range boundModes {
		if strings.EqualFold(name, mode.String()) {
			bounds, err := parseBounds(mode, value)
			if err != nil {
				return codec.Bound{}, err
			}
			return bounds[0], nil
		}
	}
	return codec.Bound{}, nil
}

// prepare checks the flags, and completes the options.
func (r *repacking) prepare() error {
	hasBound := len(r.bounds)+len(r.Vars) > 0
	bare := slices.IndexFunc(r.Vars, func(v repack.Var) bool { return !v.Exact && v.Bound == codec.Bound{} })
	switch {
	case len(r.bounds) > 1:
		return fmt.Errorf("give one error bound, not %d: %v", len(r.bounds), r.bounds)
	case r.plain && hasBound:
		return errors.New("--plain loses nothing, so it takes no bound: --portable takes one, and needs no plug-in")
	case !r.plain && !hasBound:
		return fmt.Errorf("%w: give --abs E, --rel E, --pwrel E, --psnr DB, --ratio R or --size S, or --plain",
			codec.ErrNoBound)
	case bare >= 0 && len(r.bounds) == 0:
		return fmt.Errorf("%w for --var %s: give the file one, as in --rel 1e-3, or write NAME:abs=E",
			codec.ErrNoBound, r.Vars[bare].Name)
	case r.Codec != "" && (r.plain || r.Portable):
		return errors.New("--portable and --plain use deflate, so they take no codec")
	}
	r.Bound, r.Portable, r.Memory = cmp.Or(r.bounds...), r.Portable || r.plain, r.work.hostMemory()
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
		return r.planFile(cmd, in)
	}
	return r.repackFile(cmd, in, output{path: out, force: r.force}, nil)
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
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %d bytes from %d, ratio %.2f; %s\n",
		printable.String(path), size, file.Size, float64(file.Size)/float64(size), countOutcomes(summary.Variables))
	return cmp.Or(err, printPlan(cmd.OutOrStdout(), summary.Variables))
}
