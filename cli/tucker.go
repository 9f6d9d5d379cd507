package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/tucker"
)

// A decomposition is the flags of one run of tucker.
type decomposition struct {
	tucker.Options
	input       string
	folder      output
	order, gpus int
}

func tuckerCommand() *cobra.Command {
	d := decomposition{Options: tucker.Defaults()}
	cmd := &cobra.Command{
		Use:   "tucker -i TENSOR.tns -O FOLDER",
		Short: "Decompose a sparse tensor into a core and one factor for each mode",
		Args:  operands(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return d.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&d.input, "input", "i", "", "the .tns or .tns.gz `file`, or - for standard input")
	flags.StringVarP(&d.folder.path, "output-path", "O", "", "the `folder` for the results, and for spilled entries")
	flags.BoolVarP(&d.folder.force, "force", "f", false, "replace the results that the folder holds")
	flags.IntVarP(&d.order, "order", "o", 0, "the number of modes (default: from the file)")
	flags.VarP(parsed(&d.Ranks, "ranks", parseRanks), "rank", "r", "one rank, or one a mode as in 10,10,4 (default 10)")
	flags.Float64Var(&d.Lambda, "lambda", d.Lambda, "the weight of the factors' squared norms")
	flags.IntVar(&d.Iterations, "iterations", d.Iterations, "the most iterations")
	flags.Float64Var(&d.Tolerance, "tolerance", d.Tolerance, "stop when an iteration moves the fit by less")
	flags.Float64Var(&d.HoldOut, "hold-out", 0, "the `share` of entries to test the model on, and not fit it to")
	flags.Uint64Var(&d.Seed, "seed", d.Seed, "chooses the random start and the entries to hold out")
	flags.BoolVar(&d.FixedCore, "fixed-core", false, "keep the random core, as GSP-Tucker does")
	flags.IntVarP(&d.gpus, "gpus", "g", 0, "use the first so many GPUs; 0 is the CPU (default: one if there is one)")
	flags.Var(parsed(&d.Device, "name", gosz.ParseDevice), "device", "in place of -g: cpu, gpu:N, gpu:0,1 or gpu:all")
	flags.IntVarP(&d.Streams, "cuda-streams", "c", d.Streams, "the streams that copy entries to each GPU")
	flags.VarP(parsed(&d.Memory, "size", parseGibibytes), "host-memory-limit", "H",
		"the most host memory to use, in GiB or with a unit (default 4)")
	flags.Var(parsed(&d.DeviceMemory, "size", parseGibibytes), "device-memory",
		"the most memory to use on each GPU, in GiB or with a unit (default: half of it)")
	flags.BoolP("avg-partition", "a", false, "has no effect, since work is always cut into even parts")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	cmd.MarkFlagsMutuallyExclusive("gpus", "device")
	return cmd
}

func parseRanks(text string) (ranks []int, err error) {
	for field := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(text), "x", ","), ",") {
		rank, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil {
			return nil, errors.New("give one whole number, or one for each mode as in 10,10,4")
		}
		ranks = append(ranks, rank)
	}
	return ranks, nil
}

// parseGibibytes takes a bare number as GSP-Tucker does.
func parseGibibytes(text string) (int, error) {
	if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		text += "GiB"
	}
	return parseSize(text)
}

func (d *decomposition) run(cmd *cobra.Command) (err error) {
	if d.input == "" || d.folder.path == "" || d.folder.path == standard {
		return errors.New("give the tensor and a folder for the results: gosz " + cmd.Use)
	}
	if cmd.Flags().Changed("gpus") {
		if d.Device, err = firstGPUs(d.gpus); err != nil {
			return err
		}
	}
	if err := cmp.Or(d.Check(), d.folder.protect(cmd, d.input)); err != nil {
		return err
	}
	if _, err := os.Stat(d.folder.path); errors.Is(err, fs.ErrNotExist) {
		// A failed run leaves no folder. One that holds results is not empty, and stays.
		defer func() { _ = os.Remove(d.folder.path) }()
	}
	if err := d.folder.makeFolder(); err != nil {
		return d.folder.cannotWrite(err)
	}
	for number := range tucker.MaxOrder + 1 {
		if err := d.file(number).check(); err != nil {
			return err
		}
	}
	result, err := d.decompose(cmd)
	if err != nil {
		return err
	}
	if err := d.save(cmd, &result.Model); err != nil {
		return err
	}
	if !result.Converged && d.Tolerance > 0 {
		note(cmd, "the fit was still moving after %d iteration(s): --iterations allows more", d.Iterations)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: a core of %v for a tensor of %v, on %s\n",
		d.folder.path, codec.Shape(result.Ranks), codec.Shape(result.Shape), strings.Join(result.Devices, " and "))
	return err
}

func firstGPUs(count int) (gosz.Device, error) {
	const most = 1024
	if count < 0 || count > most {
		return gosz.Device{}, fmt.Errorf("--gpus must be from 0 to %d, not %d", most, count)
	}
	if count == 0 {
		return gosz.CPU(), nil
	}
	var more []int
	for ordinal := 1; ordinal < count; ordinal++ {
		more = append(more, ordinal)
	}
	return gosz.GPU(0, more...), nil
}

// file returns the output of the core, which is number 0, or of a factor.
func (d *decomposition) file(number int) *output {
	name := "core.npy"
	if number > 0 {
		name = fmt.Sprintf("factor%d.npy", number)
	}
	o := d.folder
	o.path = filepath.Join(o.path, name)
	return &o
}

func (d *decomposition) decompose(cmd *cobra.Command) (*tucker.Result, error) {
	text := &meteredReader{Reader: cmd.InOrStdin(), bar: newProgress(cmd.ErrOrStderr())}
	defer text.bar.close()
	if d.input != standard {
		file, err := os.Open(d.input)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // It was only read.
		if info, err := file.Stat(); err == nil {
			text.total = int(info.Size())
		}
		text.Reader = file
	}
	d.SpillFolder = d.folder.path
	d.Notice = func(text string) { note(cmd, "%s", text) }
	d.Progress = func(it tucker.Iteration) {
		text.bar.close()
		line := fmt.Sprintf("iteration %2d  fit %.9f  RMSE %.6g", it.Number, it.Training.Fit, it.Training.RMSE)
		if it.HeldOut.Entries > 0 {
			line += fmt.Sprintf("  held-out fit %.9f  RMSE %.6g", it.HeldOut.Fit, it.HeldOut.RMSE)
		}
		// A report that cannot be shown is no reason to lose the work.
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s  %.3f s\n", line, it.Time.Seconds())
	}
	// The collector would otherwise let the heap grow to twice what is live. Below the floor it would never rest.
	const leastHeap = 16 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(max(d.Memory/4*3, leastHeap))))
	return tucker.Decompose(cmd.Context(), tucker.Text(text, d.order), d.Options)
}

// A meteredReader shows how much of a file has been read.
type meteredReader struct {
	io.Reader
	bar         *progress
	done, total int
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.done += n
	r.bar.show(r.done, r.total, "read")
	return n, err
}

// save drafts every file before it publishes any, so that a full disk leaves an earlier model whole.
func (d *decomposition) save(cmd *cobra.Command, m *tucker.Model) error {
	arrays, shapes := slices.Concat([][]float64{m.Core}, m.Factors), []codec.Shape{m.Ranks}
	for mode, rows := range m.Shape {
		shapes = append(shapes, codec.Shape{rows, m.Ranks[mode]})
	}
	var saveFrom func(number int) error
	saveFrom = func(number int) error {
		if number == len(arrays) {
			return nil
		}
		return d.file(number).create(cmd.Context(), func(file draft) error {
			_, errHeader := file.Write(arrayio.NumPyHeader(codec.Float64, shapes[number], false))
			_, errValues := file.Write(raw.View[byte](arrays[number]))
			if err := cmp.Or(errHeader, errValues, file.Sync()); err != nil {
				return err
			}
			return saveFrom(number + 1)
		})
	}
	if err := saveFrom(0); err != nil {
		return err
	}
	// The factors of an earlier model of higher order would pass for this one's.
	for number := len(arrays); number <= tucker.MaxOrder && d.folder.force; number++ {
		if err := os.Remove(d.file(number).path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
